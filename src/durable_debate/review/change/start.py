"""Finds the commit that a change starts from."""

from typing import NamedTuple

from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.snapshots.git_command import Git
from durable_debate.snapshots.walk import printable

_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
_SHALLOW = (
    "This clone is shallow. "
    "Run `git fetch --unshallow`, or check out with `fetch-depth: 0` in GitHub Actions."
)


class Start(NamedTuple):
    commit: str
    """What the diff starts from: the merge base, or the empty tree before the first commit."""
    base_tip: str
    """The newest commit of the base. The team's rules are read there, as a branch may be old."""
    words: str
    base_branch: str | None = None
    """The full name of the base, if that is a branch."""


def start_of(git: Git, base: str | None, *, staged: bool = False, end: str = "HEAD") -> Start:
    """Returns where the change from `base` to `end` starts. Default: the default branch."""
    head = git.commit(end)
    if base == git.empty_tree or (base is None and not head):
        return _from_nothing(git)
    if base is None:
        base = "HEAD" if staged else _default_branch(git)
    if base is None:
        if git.is_shallow or git.line("remote"):  # Else committed work would pass unseen.
            advice = f" {_SHALLOW}" if git.is_shallow else ""
            unknown = "the default branch is not known. Name it with "
            raise BadInputError(unknown + flag("base") + f".{advice}")
        words = f"HEAD ({str(head)[:10]}), as there is no default branch"
        return Start(str(head), str(head), words)
    tip = require_commit(git, base, f"the base {printable(base)!r}")
    if not (start := git.optional_line("merge-base", tip, end)):
        advice = _SHALLOW if git.is_shallow else "Name another with " + flag("base") + "."
        raise BadInputError(f"{printable(base)} and {end[:10]} have no commit in common. " + advice)
    if base == start:
        return Start(start, tip, f"commit {start[:10]}")
    name = printable(base).removeprefix("refs/heads/").removeprefix("refs/remotes/")[:200]
    words = f"{name} ({'merge base ' * (start != tip)}{start[:10]})"
    return Start(start, tip, words, git.branch_named(base))


def first_parent_of(git: Git, commit: str) -> Start:
    """Returns where the change of one commit starts."""
    headers = git.line("cat-file", "commit", commit).partition("\n\n")[0].split("\n")
    parents = [line.removeprefix("parent ") for line in headers if line.startswith("parent ")]
    if not parents:
        return _from_nothing(git)
    if not git.commit(f"{commit}^"):
        raise BadInputError(f"the parent of commit {commit[:10]} is not here. {_SHALLOW}")
    which = "its first parent" if len(parents) > 1 else "its parent"
    return Start(parents[0], parents[0], f"{which} ({parents[0][:10]})")


def require_commit(git: Git, name: str, described_as: str) -> str:
    if not (commit := git.commit(name)):
        advice = _SHALLOW if git.is_shallow else "Fetch it, or name another."
        raise BadInputError(f"{described_as} is not a commit here. {advice}")
    return commit


def _from_nothing(git: Git) -> Start:
    return Start(git.empty_tree, git.empty_tree, "an empty repository")


def _default_branch(git: Git) -> str | None:
    """Prefers a remote's, so that on the default branch the commits not yet pushed count."""
    remotes = sorted(git.line("remote").split(), key=lambda name: name != "origin")
    folders = [*(f"refs/remotes/{remote}" for remote in remotes), "refs/heads"]
    names = ["HEAD", *_DEFAULT_BRANCHES, git.optional_line("config", "init.defaultBranch")]
    wanted = [f"{folder}/{name}" for folder in folders for name in names if name]
    listed = git.line("for-each-ref", "--format=%(refname) %(symref)", *wanted).splitlines()
    targets = dict(line.split(" ", 1) for line in listed)
    return next((targets[ref] or ref for ref in wanted if ref in targets), None)
