"""Brings a pull request's comments up to date with a review.

Each attempt reads what is there, and writes only what is missing. The summary comes first: it
holds the findings with their ids, so a run that follows one that was cut off takes over those
ids, and posts only the comments that are lacking. It is written again at the end if a comment
was refused, or if the comments now hold findings that it had no room for.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from durable_debate.models.errors import DebateError
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.models.text import code_span, plural
from durable_debate.review.github import summary_notes
from durable_debate.review.github.conversation import Conversation, Thread
from durable_debate.review.github.gh import ATTEMPTS, Gh, GitHubError, OutageError
from durable_debate.review.github.posted_review import PostedReview
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.state import Outcome, ReviewState, ThreadState, is_open
from durable_debate.review.github.summary_notes import GateResult
from durable_debate.review.github.thread_text import ThreadText
from durable_debate.review.reports import github as texts
from durable_debate.review.reports.github_anchors import anchors_of
from durable_debate.review.reports.github_keys import without_keys

_MOST_NOTES = 10
_MOST_REFUSALS = 16
"""Refused requests count towards GitHub's rate limits. One bad comment in 50 takes 7 to find."""
_COMMIT_IS_GONE = "not part of the pull request"
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }"
_UNRESOLVE = _RESOLVE.replace("resolve", "unresolve")


class Posting:
    def __init__(
        self,
        gh: Gh,
        pull: PullRequest,
        posted: PostedReview,
        record: DebateRecord,
        gate: GateResult | None = None,
    ) -> None:
        self._gh, self._pull, self._posted, self._gate = gh, pull, posted, gate
        self._record = without_keys(record)
        self._is_finished = record.status == "completed"
        if not self._is_finished:  # Its own findings are unchecked, and their ids are not kept.
            earlier = _as_from_earlier(posted.state.findings)
            self._record = self._record.copy_with(findings=earlier, fixed=[])
        self._findings = {finding.id: finding for finding in self._record.findings}
        self._state = posted.state.after(self._record)
        self._summary_needs_room = not self._state.fits_whole
        self._anchors = anchors_of(self._record) if self._is_finished else {}
        self._expected_states = [None, posted.summary_state]
        """What the summary can hold if no other run has posted."""
        self._thread_states: dict[str, ThreadState | None] = {}
        """What each finding's thread holds, with this run's writes."""
        self._refused: set[str] = set()
        """The findings whose comment GitHub refused when it was sent alone."""
        self._refusals_left = _MOST_REFUSALS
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
        if self._another_run_has_posted(now):
            if self._a_later_commit_is_reviewed(now):
                return False
            raise DebateError(
                "another review was posted while this one ran, and has used the same ids. "
                "Review again."
            )
        self._thread_states = {id: thread.state for id, thread in now.threads.items()}
        lacking = self._lacking_comments()
        first_summary = self._summary(about_to_be_inline=lacking)
        summary_id = self._write_summary(now.summary_id, first_summary)
        self._comment_on([id for id in lacking if id not in self._state.refused])
        self._comment_on([id for id in lacking if id in self._state.refused])
        if self._is_finished:
            for id, thread in now.threads.items():
                self._update(id, thread, now.head)
        if (last_summary := self._summary()) != first_summary:
            self._write_summary(summary_id, last_summary)
        return True

    def _another_run_has_posted(self, now: Conversation) -> bool:
        return now.state not in self._expected_states

    def _a_later_commit_is_reviewed(self, now: Conversation) -> bool:
        was_pushed_to = now.head != self._pull.head
        return was_pushed_to and now.state is not None and now.state.head == now.head

    def _lacking_comments(self) -> list[str]:
        """Returns the ids of the findings that this run is to comment on."""
        done = self._thread_states.keys() | self._refused
        lacking = [id for id in self._anchors if id not in done]
        return sorted(lacking, key=lambda id: id in self._state.refused)[: texts.MOST_COMMENTS]

    def _summary(self, about_to_be_inline: Sequence[str] = ()) -> str:
        """Returns the summary's body, and notes its state as one that this run may have written."""
        inline = {*self._thread_states, *about_to_be_inline}
        refused = sorted({*self._state.refused, *self._refused} - self._thread_states.keys())
        stored = set(filter(self._is_stored_in_its_thread, self._findings))
        marker = self._state.copy_with(refused=refused).marker(stored, inline)
        self._expected_states.append(marker.data(ReviewState))
        standing = [finding for finding in self._record.findings if finding.stands]
        text = texts.summary_text(
            self._record,
            [finding for finding in standing if finding.id not in inline],
            listed=[finding for finding in standing if finding.id in inline],
            notes=self._notes(),
            room=marker.room,
        )
        can_dismiss = self._state.left_out or any(map(is_open, self._record.findings))
        how = f" {summary_notes.HOW_TO_DISMISS}" if can_dismiss else ""
        return f"{marker.line}\n\n## Review of {self._commit}\n\n{text}{how}"

    def _notes(self) -> list[str]:
        notes = [self._gate.sentence] if self._gate else []
        notes += summary_notes.gap_remedies(self._record)
        if self._state.left_out:
            notes.append(summary_notes.lost_findings_note(self._state.left_out))
        return [*notes, *self._posted.notes[:_MOST_NOTES]]

    def _is_stored_in_its_thread(self, id: str) -> bool:
        state = self._thread_states.get(id)
        return state is not None and state.holds(self._findings[id])

    def _write_summary(self, id: str | None, body: str) -> str:
        """Writes the summary, and returns its id."""
        if id:
            self._write("PATCH", f"issues/comments/{id}", {"body": body})
            return id
        return str(
            self._write("POST", f"issues/{self._pull.number}/comments", {"body": body})["id"]
        )

    def _comment_on(self, ids: Sequence[str]) -> None:
        """Posts comments as one review. GitHub refuses that as a whole, so then halves are sent."""
        if not ids or not self._refusals_left:
            return
        try:
            self._post_review(ids)
        except GitHubError as error:
            if error.status != 422:
                raise
            self._refusals_left = 0 if _COMMIT_IS_GONE in str(error) else self._refusals_left - 1
            if not self._refusals_left:
                self._gh.notify(f"The remaining findings go in the summary. {error}")
            elif len(ids) == 1:
                self._refused.update(ids)
                self._gh.notify(f"{ids[0]} goes in the summary, without a comment. {error}")
            else:
                self._comment_on(ids[: len(ids) // 2])
                self._comment_on(ids[len(ids) // 2 :])

    def _post_review(self, ids: Sequence[str]) -> None:
        new = [
            ThreadText(id, "open", self._findings[id], self._anchors[id], self._record)
            for id in ids
        ]
        review = {
            "commit_id": self._pull.head,
            "event": "COMMENT",
            "body": f"{plural(len(ids), 'finding')} in {self._commit}.",
            "comments": [{**self._anchors[t.id].as_fields(), "body": t.body()} for t in new],
        }
        self._write("POST", f"pulls/{self._pull.number}/reviews", review)
        self._thread_states |= {text.id: text.marker.data(ThreadState) for text in new}

    def _update(self, id: str, thread: Thread, head: str) -> None:
        """Edits a comment that is out of date. If its outcome changed, resolves or reopens it."""
        if id in self._state.left_out:  # It is lost, so nothing is known of its outcome.
            return
        text = self._text_for(id, thread, head)
        if self._is_up_to_date(thread, text):
            return
        # The edit comes last, since it tells the next run that this is done.
        if text.outcome != thread.outcome and thread.is_resolved != (text.outcome != "open"):
            self._set_resolved(thread, text.outcome != "open")
        body = text.body(edited_at=self._commit)
        self._write("PATCH", f"pulls/comments/{thread.comment_id}", {"body": body})
        self._thread_states[id] = text.marker.data(ThreadState)

    def _is_up_to_date(self, thread: Thread, text: ThreadText) -> bool:
        if text.is_past:
            return thread.outcome in (text.outcome, "fixed")
        if self._summary_needs_room and not self._is_stored_in_its_thread(text.id):
            return False
        return thread.state is not None and thread.state.text_digest == text.digest

    def _text_for(self, id: str, thread: Thread, head: str) -> ThreadText:
        """`head`: the commit for which GitHub gave the thread's lines."""
        if not (finding := self._findings.get(id)):
            outcome: Outcome = "fixed" if id in self._state.fixed else "dropped"
            past = next((fixed for fixed in self._record.fixed if fixed.id == id), thread.finding)
            return ThreadText(id, outcome, past, None, self._record)
        outcome = "open" if is_open(finding) else "dismissed" if finding.dismissed else "refuted"
        anchor = self._anchors.get(id)
        is_at_its_lines = anchor and head == self._pull.head and thread.is_at(anchor)
        return ThreadText(id, outcome, finding, anchor if is_at_its_lines else None, self._record)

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

    @property
    def _commit(self) -> str:
        return code_span(self._pull.head[:10])


def _as_from_earlier(findings: Sequence[Finding]) -> list[Finding]:
    """Returns an earlier review's findings with their proofs outdated, reproduced ones first."""
    return [
        finding.copy_with(proof=finding.proof and finding.proof.copy_with(is_outdated=True))
        for finding in sorted(findings, key=lambda finding: not finding.is_reproduced)
    ]
