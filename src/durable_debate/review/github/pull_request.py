"""Looks up a pull request."""

import re
from dataclasses import dataclass

from durable_debate.models.errors import BadInputError
from durable_debate.review.github.gh import Gh, GitHubError, OutageError

_FIELDS = "id,url,state,title,body,baseRefName,headRefOid"
_ADDRESS = re.compile(r"(?P<site>https?://(?P<host>[^/]+))/(?P<repository>[^/]+/[^/]+)/pull/\d+")


@dataclass(frozen=True)
class PullRequest:
    id: str
    """Its id in the GraphQL API."""
    number: int
    url: str
    repository: str
    """The owner and name of the repository that it asks to change, also if it is from a fork."""
    git_url: str
    base_branch: str
    head: str
    intent: str
    """Its title and text."""

    @classmethod
    def find(cls, gh: Gh, number: int) -> "PullRequest":
        """Returns an open pull request, and points `gh` at its host."""
        try:
            found = gh.command("pr", "view", str(number), "--json", _FIELDS)
        except GitHubError as error:
            if isinstance(error, OutageError) or error.status:
                raise
            if "Could not resolve to a PullRequest" in str(error):
                raise BadInputError(
                    f"this repository has no pull request {number}. See `gh pr list`."
                ) from None
            raise BadInputError(
                f"pull request {number} cannot be read. {str(error).rstrip('.')}. "
                "Run this in a clone of its repository, or set GH_REPO to OWNER/NAME."
            ) from None
        if found["state"] != "OPEN":
            raise BadInputError(
                f"pull request {number} is {found['state'].lower()}. Only an open one can be "
                "reviewed. For one commit, use --commit."
            )
        if not (address := _ADDRESS.fullmatch(found["url"])):
            raise GitHubError(f"{found['url']} is not the address of a pull request.")
        gh.host = address["host"]
        return cls(
            id=found["id"],
            number=number,
            url=found["url"],
            repository=address["repository"],
            git_url=f"{address['site']}/{address['repository']}.git",
            base_branch=found["baseRefName"],
            head=found["headRefOid"],
            intent=f"{found['title']}\n\n{found['body']}".replace("\r\n", "\n").strip(),
        )
