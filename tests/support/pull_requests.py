"""The real `gh`, and a pull request on the loopback GitHub for it to read."""

import asyncio
from functools import cache

from durable_debate.system.programs import Program
from support import homes
from support.loopback_github import HOST, NUMBER, REPOSITORY

GH = Program("gh", "gh 2.*", pinned=True)


@cache
def fetched(program):
    """Returns our own copy of a program. It is never the user's, which may be logged in."""
    return asyncio.run(program.get(None, {}, homes.CACHE, lambda progress: None))


def push(repo, github, files=None):
    """Commits to the pull request, as from a fork. Returns the new head."""
    if files:
        repo.commit(files)
    repo.git("push", "-qf", str(github.path), "main", f"HEAD:refs/pull/{NUMBER}/head")
    return github.head


def checkout(repo, github, folder, *options):
    """Returns a new clone of the base branch, whose remote is the loopback GitHub."""
    clone = type(repo)(folder, repo.program)
    clone.git("clone", "-q", *options, github.path.as_uri(), ".")
    clone.git("remote", "set-url", "origin", f"https://{HOST}/{REPOSITORY}.git")
    return clone
