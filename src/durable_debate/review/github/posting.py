"""Brings a pull request's comments up to date with a review.

Each attempt reads what is there, and writes only what is missing. The summary comes first: it
holds the findings with their ids, so a run that follows one that was cut off takes over those
ids, and posts only the comments that are lacking.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from durable_debate.models.errors import DebateError
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.models.text import code_span, plural
from durable_debate.review.github.conversation import Conversation, Thread
from durable_debate.review.github.dismissals import HOW_ELSEWHERE, HOW_IN_A_THREAD
from durable_debate.review.github.gh import ATTEMPTS, Gh, GitHubError, OutageError
from durable_debate.review.github.markers import Marker
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.start import Start
from durable_debate.review.github.state import Outcome, ReviewState, ThreadState
from durable_debate.review.reports import github as texts
from durable_debate.review.reports.github_anchors import anchors_of
from durable_debate.review.reports.github_keys import without_keys

_MOST_NOTES = 10
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }"
_UNRESOLVE = _RESOLVE.replace("resolve", "unresolve")
_OUTCOMES: dict[Outcome, str] = {
    "open": "Open",
    "fixed": "Fixed",
    "dismissed": "Dismissed",
    "refuted": "Refuted",
    "dropped": "No longer raised",
}


class Posting:
    def __init__(self, gh: Gh, pull: PullRequest, start: Start, record: DebateRecord) -> None:
        self._gh, self._pull, self._start = gh, pull, start
        self._record = without_keys(record)
        self._is_finished = record.status == "completed"
        if not self._is_finished:  # Its own findings are unchecked, and their ids are not kept.
            self._record = self._record.copy_with(findings=start.state.findings, fixed=[])
        self._marker = start.state.after(self._record).marker()
        self._anchors = anchors_of(self._record) if self._is_finished else {}
        self._refused: set[str] = set()
        """The findings whose comment GitHub would not take."""
        self._may_resolve = True

    def post(self) -> bool:
        """Returns false if it wrote nothing, since a later commit's review is there. It blocks."""
        for attempt in range(ATTEMPTS - 1):
            with suppress(OutageError):
                return self._attempt()
            self._gh.sleep(5 * 2**attempt)
        return self._attempt()

    def _attempt(self) -> bool:
        now = Conversation.read(self._gh, self._pull)
        if now.state not in (None, self._start.posted, self._marker.data(ReviewState)):
            if now.state and now.state.head == now.head != self._pull.head:
                return False
            raise DebateError(
                "another review was posted while this one ran, and has used the same ids. "
                "Review again."
            )
        lacking = [id for id in self._anchors if id not in now.threads and id not in self._refused]
        lacking = lacking[: texts.MOST_COMMENTS]
        inline = {*now.threads, *lacking}
        summary_id = self._write_summary(now.summary_id, inline)
        # One comment that GitHub refuses must not keep those of later reviews out for good.
        findings = [finding for finding in self._record.findings if finding.id in lacking]
        self._comment_on([finding for finding in findings if not finding.earlier_id])
        self._comment_on([finding for finding in findings if finding.earlier_id])
        if inline & self._refused:
            self._write_summary(summary_id, inline - self._refused)
        if self._is_finished:
            for id, thread in now.threads.items():
                self._update(id, thread)
        return True

    def _write_summary(self, id: str | None, inline: set[str]) -> str:
        """Writes the summary, and returns its id. `inline`: the findings with their own comment."""
        standing = [finding for finding in self._record.findings if finding.stands]
        text = texts.summary_text(
            self._record,
            [finding for finding in standing if finding.id not in inline],
            listed=[finding for finding in standing if finding.id in inline],
            notes=self._start.notes[:_MOST_NOTES],
            room=texts.MOST_BYTES - len(self._marker.line),
        )
        how = f" {HOW_ELSEWHERE}" if standing else ""
        body = f"{self._marker.line}\n\n## Review of {self._commit}\n\n{text}{how}"
        if id:
            self._write("PATCH", f"issues/comments/{id}", {"body": body})
            return id
        return str(
            self._write("POST", f"issues/{self._pull.number}/comments", {"body": body})["id"]
        )

    def _comment_on(self, findings: Sequence[Finding]) -> None:
        """Posts comments as one review, which GitHub takes or refuses as a whole."""
        if not findings:
            return
        review = {
            "commit_id": self._pull.head,
            "event": "COMMENT",
            "body": f"{plural(len(findings), 'finding')} in {self._commit}.",
            "comments": [
                {**self._anchors[finding.id].as_fields(), "body": self._new_comment(finding)}
                for finding in findings
            ],
        }
        try:
            self._write("POST", f"pulls/{self._pull.number}/reviews", review)
        except GitHubError as error:
            if error.status != 422:
                raise
            self._refused |= {finding.id for finding in findings}
            what = plural(len(findings), "finding")
            self._gh.notify(f"No inline comment could be made, so the summary has {what}. {error}")

    def _new_comment(self, finding: Finding) -> str:
        marker = self._thread_marker(finding.id, "open", finding)
        room = texts.MOST_BYTES - len(marker.line)
        text = texts.comment_text(finding, self._record, self._anchors[finding.id], room)
        return f"{marker.line}\n\n{text}\n\n{HOW_IN_A_THREAD}"

    def _update(self, id: str, thread: Thread) -> None:
        """Resolves or reopens a thread whose finding's outcome has changed, and says so in it."""
        outcome, finding = self._outcome_of(id)
        before = thread.state.outcome if thread.state else "open"
        if outcome == before or (before, outcome) == ("fixed", "dropped"):
            return
        # The edit comes last, since it tells the next run that this is done.
        if thread.is_resolved != (outcome != "open"):
            self._set_resolved(thread, outcome != "open")
        marker = self._thread_marker(id, outcome, None if outcome == "fixed" else finding)
        parts = [marker.line, f"**{_OUTCOMES[outcome]} as of {self._commit}.**"]
        room = texts.MOST_BYTES - len(marker.line)
        if finding and outcome != "fixed":
            # It gets no suggestion, since the comment's lines may no longer be the quoted ones.
            parts.append(texts.comment_text(finding, self._record, None, room))
        elif past := finding or (thread.state and thread.state.finding):
            parts.append(texts.past_comment_text(past))
        self._write("PATCH", f"pulls/comments/{thread.comment_id}", {"body": "\n\n".join(parts)})

    def _outcome_of(self, id: str) -> tuple[Outcome, Finding | None]:
        for finding in self._record.findings:
            if finding.id == id and finding.dismissed:
                return "dismissed", finding
            if finding.id == id:
                return "refuted" if finding.status == "refuted" else "open", finding
        fixed = next((finding for finding in self._record.fixed if finding.id == id), None)
        return "fixed" if fixed else "dropped", fixed

    def _set_resolved(self, thread: Thread, is_resolved: bool) -> None:
        if not self._may_resolve:
            return
        try:
            self._gh.graphql(_RESOLVE if is_resolved else _UNRESOLVE, id=thread.id)
        except GitHubError as error:
            if error.status != 403:
                raise
            self._may_resolve = False
            self._gh.notify(
                "This login may not resolve threads, which takes `contents: write`. "
                "Each comment says what became of its finding."
            )

    def _write(self, method: str, path: str, body: dict[str, Any]) -> Any:
        return self._gh.rest(method, f"repos/{self._pull.repository}/{path}", body)

    def _thread_marker(self, id: str, outcome: Outcome, finding: Finding | None) -> Marker:
        state = ThreadState(debate_id=self._record.debate_id, outcome=outcome, finding=finding)
        return state.marker(id)

    @property
    def _commit(self) -> str:
        return code_span(self._pull.head[:10])
