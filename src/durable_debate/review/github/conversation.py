"""Reads a pull request's comments, and tells ours from those of others.

It uses GraphQL, which alone says who last edited a comment, and who we are under an Actions
token: `GET /user` refuses such a token.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from durable_debate.models.review import Finding
from durable_debate.review.github.gh import Gh
from durable_debate.review.github.markers import SUMMARY, Marker
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.state import Outcome, ReviewState, ThreadState
from durable_debate.review.reports.github_anchors import Anchor

_PAGE = "pageInfo { hasNextPage endCursor }"
_ACCOUNT = "{ __typename login }"
_COMMENT = f"fullDatabaseId body lastEditedAt author {_ACCOUNT} editor {_ACCOUNT}"
_COMMENTS = f"{_PAGE} nodes {{ {_COMMENT} }}"
_THREAD = "id isResolved isOutdated path startLine line"
_THREADS = f"{_PAGE} nodes {{ {_THREAD} comments(first: 20) {{ {_COMMENTS} }} }}"
_FIRST_PAGES = f"""query($id: ID!) {{
  viewer {{ login }}
  node(id: $id) {{ ... on PullRequest {{
    headRefOid
    comments(first: 100) {{ {_COMMENTS} }}
    reviewThreads(first: 100) {{ {_THREADS} }}
  }} }}
}}"""


def _next_page(kind: str, connection: str, fields: str) -> str:
    page = f"page: {connection}(first: 100, after: $after) {{ {fields} }}"
    return f"query($id: ID!, $after: String) {{ node(id: $id) {{ ... on {kind} {{ {page} }} }} }}"


_MORE_COMMENTS = _next_page("PullRequest", "comments", _COMMENTS)
_MORE_THREADS = _next_page("PullRequest", "reviewThreads", _THREADS)
_MORE_REPLIES = _next_page("PullRequestReviewThread", "comments", _COMMENTS)


@dataclass(frozen=True)
class Comment:
    id: str
    """Its id in the REST API."""
    body: str
    author: str | None
    """An app's name ends in `[bot]`, which no user's can. None for a deleted account."""
    is_in_authors_words: bool
    """Nobody but its author has edited it last. Whoever has write access can edit any comment."""

    @classmethod
    def of(cls, node: Any) -> "Comment":
        author, editor = _login(node["author"]), _login(node["editor"])
        is_unedited = not (editor or node["lastEditedAt"])
        return cls(
            str(node["fullDatabaseId"]), node["body"], author, is_unedited or editor == author
        )

    def marker_by(self, account: str) -> Marker | None:
        return Marker.at_start_of(self.body) if self.author == account else None


@dataclass(frozen=True)
class Thread:
    """A finding's own comment, with the replies to it."""

    id: str
    comment_id: str
    is_resolved: bool
    state: ThreadState | None
    """None if it cannot be trusted or read."""
    replies: list[Comment]
    path: str
    lines: tuple[int, int] | None
    """Its first and last line in the pull request's last commit. None if they have changed."""

    @property
    def finding(self) -> Finding | None:
        return self.state.finding if self.state else None

    @property
    def outcome(self) -> Outcome:
        return self.state.outcome if self.state else "open"

    def is_at(self, anchor: Anchor) -> bool:
        return (self.path, self.lines) == (anchor.path, (anchor.first, anchor.last))


@dataclass(frozen=True)
class Conversation:
    head: str
    """The pull request's last commit, when this was read."""
    summary_id: str | None
    state: ReviewState | None
    """None without a summary, or if that cannot be trusted or read."""
    threads: dict[str, Thread]
    """Ours, by the id of the finding."""
    comments: list[Comment]
    """All those outside threads."""

    @classmethod
    def read(cls, gh: Gh, pull: PullRequest) -> "Conversation":
        first = gh.graphql(_FIRST_PAGES, id=pull.id)
        account, node = first["viewer"]["login"], first["node"]
        comments = list(map(Comment.of, gh.nodes(node["comments"], _MORE_COMMENTS, pull.id)))
        threads = _ours(gh, gh.nodes(node["reviewThreads"], _MORE_THREADS, pull.id), account)
        summary_id = state = None
        for comment in comments:
            if (marker := comment.marker_by(account)) and marker.subject == SUMMARY:
                summary_id = comment.id
                state = marker.data(ReviewState) if comment.is_in_authors_words else None
                break
        return cls(node["headRefOid"], summary_id, state, threads, comments)


def _ours(gh: Gh, nodes: Iterable[Any], account: str) -> dict[str, Thread]:
    threads: dict[str, Thread] = {}
    for node in nodes:
        comments = map(Comment.of, gh.nodes(node["comments"], _MORE_REPLIES, node["id"]))
        if not ((first := next(comments, None)) and (marker := first.marker_by(account))):
            continue
        if marker.subject == SUMMARY or marker.subject in threads:
            continue
        replies = list(comments)
        state = marker.data(ThreadState) if first.is_in_authors_words else None
        threads[marker.subject] = Thread(
            node["id"], first.id, node["isResolved"], state, replies, node["path"], _lines(node)
        )
    return threads


def _lines(thread: Any) -> tuple[int, int] | None:
    if thread["isOutdated"] or not thread["line"]:
        return None
    return thread["startLine"] or thread["line"], thread["line"]


def _login(account: Any) -> str | None:
    """Returns a name as `viewer` gives it. As an author, an app comes without its `[bot]`."""
    if not account:
        return None
    login: str = account["login"]
    return f"{login.removesuffix('[bot]')}[bot]" if account["__typename"] == "Bot" else login
