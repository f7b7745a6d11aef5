"""Acts on the comments by which people with write access dismiss findings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

from durable_debate.masking.texts import mask_keys
from durable_debate.models.text import shorten
from durable_debate.review.github.conversation import Comment, Conversation
from durable_debate.review.github.dismiss_commands import DismissCommands
from durable_debate.review.github.gh import Gh, GitHubError
from durable_debate.review.github.markers import Marker
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.state import ReviewState
from durable_debate.review.planning.since.dismissals import ids_and_reason

_MOST_REASON_CHARS = 500


@dataclass(frozen=True)
class _Request:
    comment: Comment
    is_a_reply: bool
    finding: str | None
    reason: str
    is_misplaced: bool = False

    @property
    def key(self) -> str:
        """Replies are numbered apart from other comments, so their key has a prefix."""
        return f"{'r' if self.is_a_reply else ''}{self.comment.id} {self.finding}"


def with_dismissals(
    state: ReviewState, conversation: Conversation, gh: Gh, pull: PullRequest
) -> tuple[ReviewState, list[str]]:
    """Returns the state with its findings dismissed, and why some requests were not followed.

    A comment is acted on once, so that it cannot dismiss a finding again whose code has changed.
    Deleting the comment takes the dismissal back.
    """
    requests = {request.key: request for request in _requests(conversation)}
    done = {
        key: id
        for key, id in state.dismissals.items()
        if key in requests and not _why_invalid(requests[key])
    }
    lost = dict(state.left_out)
    findings = {finding.id: finding for finding in state.findings}
    for id in (set(state.dismissals.values()) - set(done.values())) & findings.keys():
        findings[id] = findings[id].copy_with(
            dismissed=False, dismissed_because=None, dismissed_by=None
        )
    lacks_access = cache(lambda login: _why_no_access(gh, pull, login))
    refusals = []
    for request in requests.values():
        who, named = request.comment.author, request.finding
        is_past = named and named not in (*findings, *lost) and int(named[1:]) <= state.last_number
        if request.key in done or is_past or not who:
            continue
        if not (why := _why_invalid(request) or lacks_access(who)) and named:
            done[request.key] = named  # Also a mistyped id, which a later finding may get.
            if named in findings:
                reason = shorten(mask_keys(request.reason), _MOST_REASON_CHARS)
                findings[named] = findings[named].copy_with(
                    dismissed=True, dismissed_because=reason, dismissed_by=who
                )
                continue
            if lost.pop(named, None):
                continue
            why = f"there is no finding {named}"
        refusals.append(f"The /dismiss by {who} was not followed: {why}.")
    state = state.copy_with(findings=list(findings.values()), left_out=lost, dismissals=done)
    return state, list(dict.fromkeys(refusals))


def _requests(conversation: Conversation) -> Iterator[_Request]:
    places: list[tuple[str | None, list[Comment]]] = [(None, conversation.comments)]
    places += [(id, thread.replies) for id, thread in conversation.threads.items()]
    for thread_of, comments in places:
        for comment in comments:
            if not Marker.at_start_of(comment.body):  # A review's own text is that of models.
                yield from _requests_in(comment, thread_of)


def _requests_in(comment: Comment, thread_of: str | None) -> Iterator[_Request]:
    """`thread_of`: the id of the finding that the comment replies to."""
    commands, is_a_reply = DismissCommands.in_text(comment.body), thread_of is not None
    if commands.is_misplaced:
        yield _Request(comment, is_a_reply, thread_of, "", is_misplaced=True)
    for arguments in commands.arguments:
        ids, reason = ids_and_reason(arguments)
        if thread_of and thread_of not in ids:  # Also in "/dismiss F1 covers this".
            ids, reason = [thread_of], arguments
        if not ids:
            yield _Request(comment, is_a_reply, None, reason)
        yield from (_Request(comment, is_a_reply, id, reason) for id in ids)


def _why_invalid(request: _Request) -> str | None:
    if request.is_misplaced:
        return "it must start a line, outside a block of code"
    if not request.finding:
        return "it must name findings, as in F2 or F2, F3"
    if not re.search(r"\w", request.reason):
        return "it gives no reason"
    return None if request.comment.is_in_authors_words else "someone else has edited it"


def _why_no_access(gh: Gh, pull: PullRequest, login: str) -> str | None:
    """Asks for the account's role. A comment's `author_association` would include readers."""
    if login.endswith("[bot]"):  # An app may repeat anyone's words.
        return "it takes a person"
    try:
        role = gh.rest("GET", f"repos/{pull.repository}/collaborators/{quote(login)}/permission")
    except GitHubError as error:
        if error.status == 403:
            return "this login may not ask who has write access"
        if error.status != 404:
            raise
        return "it takes write access"
    return None if role["permission"] in ("admin", "write") else "it takes write access"
