"""Acts on the comments by which people with write access dismiss findings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

from durable_debate.masking.texts import mask_keys
from durable_debate.models.text import shorten
from durable_debate.review.github.conversation import Comment, Conversation
from durable_debate.review.github.gh import Gh, GitHubError
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.state import ReviewState

HOW_IN_A_THREAD = "To dismiss this finding, reply `/dismiss` with a reason. It takes write access."
HOW_ELSEWHERE = (
    "To dismiss a finding, comment `/dismiss` with its id and a reason, and run the review again. "
    "It takes write access."
)

_COMMAND = re.compile(r"\s*/dismiss(?![\w-])[\s:]*(?:(F[0-9]{1,6})\b[\s:,.]*)?(.*)", re.I | re.S)
_MOST_REASON_CHARS = 500


@dataclass(frozen=True)
class _Request:
    key: str
    """The comment's id. Replies are numbered apart from other comments, so theirs has a prefix."""
    comment: Comment
    finding: str | None
    reason: str


def with_dismissals(
    state: ReviewState, conversation: Conversation, gh: Gh, pull: PullRequest
) -> tuple[ReviewState, list[str]]:
    """Returns the state with its findings dismissed, and why some requests were not followed.

    A comment is acted on once, so that it cannot dismiss a finding again whose code has changed.
    Deleting the comment takes the dismissal back.
    """
    requests = {request.key: request for request in _requests(conversation)}
    done = {
        comment: id
        for comment, id in state.dismissals.items()
        if comment in requests and requests[comment].finding == id
    }
    findings = {finding.id: finding for finding in state.findings}
    for id in (set(state.dismissals.values()) - set(done.values())) & findings.keys():
        findings[id] = findings[id].copy_with(
            dismissed=False, dismissed_because=None, dismissed_by=None
        )
    lacks_access = cache(lambda login: _why_no_access(gh, pull, login))
    refusals = []
    for request in requests.values():
        who, named = request.comment.author, request.finding
        is_past = named and named not in findings and int(named[1:]) <= state.last_number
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
            why = f"there is no finding {named}"
        refusals.append(f"The /dismiss by {who} was not followed: {why}.")
    state = state.copy_with(findings=list(findings.values()), dismissals=done)
    return state, list(dict.fromkeys(refusals))


def _requests(conversation: Conversation) -> Iterator[_Request]:
    places: list[tuple[str | None, list[Comment]]] = [(None, conversation.comments)]
    places += [(id, thread.replies) for id, thread in conversation.threads.items()]
    for thread_of, comments in places:
        for comment in comments:
            if not (command := _COMMAND.match(comment.body)):
                continue
            named, reason = command[1] and command[1].upper(), command[2].strip()
            if thread_of and named and named != thread_of:  # As in "/dismiss F1 covers this".
                reason = comment.body[command.start(1) :].strip()
            key = f"r{comment.id}" if thread_of else comment.id
            yield _Request(key, comment, thread_of or named, reason)


def _why_invalid(request: _Request) -> str | None:
    if not request.finding:
        return "it names no finding"
    if not re.search(r"\w", request.reason):
        return "it gives no reason"
    return None if request.comment.is_as_written else "someone else has edited it"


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
