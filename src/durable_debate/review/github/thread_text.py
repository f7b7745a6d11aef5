"""Writes the body of a finding's own comment."""

import hashlib
from dataclasses import dataclass

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.review.github.markers import Marker
from durable_debate.review.github.state import Outcome, ThreadState
from durable_debate.review.reports import github as texts
from durable_debate.review.reports.github_anchors import Anchor

_HOW_TO_DISMISS = (
    "To dismiss this finding, reply `/dismiss` with a reason, and then push or run the review "
    "again. It takes write access."
)
_OUTCOMES: dict[Outcome, str] = {
    "open": "Open",
    "fixed": "Fixed",
    "dismissed": "Dismissed",
    "refuted": "Refuted",
    "dropped": "No longer raised",
}


@dataclass(frozen=True)
class ThreadText:
    id: str
    outcome: Outcome
    finding: Finding | None
    """For one that is fixed or dropped: as it last was, if that is known."""
    anchor: Anchor | None
    """None unless the comment is at the finding's lines. Only then can a fix be a suggestion."""
    record: DebateRecord

    @property
    def is_past(self) -> bool:
        return self.outcome in ("fixed", "dropped")

    @property
    def digest(self) -> str:
        """Hash of the text, without what always varies: checks, runs, age and the review's id."""
        if self.is_past or not self.finding:
            return ""
        proof = self.finding.proof and self.finding.proof.copy_with(runs=[])
        lasting = self.finding.copy_with(checks=[], earlier_id=self.id, proof=proof)
        text = texts.comment_text(lasting, self.record.copy_with(debate_id="ID"), self.anchor)
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

    @property
    def marker(self) -> Marker:
        state = ThreadState(
            debate_id=self.record.debate_id,
            outcome=self.outcome,
            finding=None if self.is_past else self.finding,
            text_digest=self.digest,
        )
        return state.marker(self.id)

    def body(self, edited_at: str | None = None) -> str:
        """Returns the comment. `edited_at`: the reviewed commit, unless the comment is new."""
        marker = self.marker
        parts = [marker.line]
        if edited_at:
            parts.append(f"**{_OUTCOMES[self.outcome]} as of {edited_at}.**")
        if self.finding and self.is_past:
            parts.append(texts.past_comment_text(self.finding))
        elif self.finding:
            parts.append(texts.comment_text(self.finding, self.record, self.anchor, marker.room))
        if self.outcome == "open":
            parts.append(_HOW_TO_DISMISS)
        return "\n\n".join(parts)
