"""The results of the tools. They are short, since a host keeps them in its model's context."""

from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field

from durable_debate.mcp.compact import Reply
from durable_debate.models.ask import Ask
from durable_debate.models.events import Event, InFlight, Preparing, Speaking
from durable_debate.models.frozen import Frozen
from durable_debate.models.proof import ProofStatus
from durable_debate.models.record import (
    DebateRecord,
    DebateSummary,
    FieldVote,
    Outcome,
    Reservation,
    Status,
    StopReason,
)
from durable_debate.models.review import Finding, FindingStatus, Gap, Severity
from durable_debate.reports import words
from durable_debate.reports.clipping import Room
from durable_debate.reports.live import LiveState
from durable_debate.reports.remedies import reworded
from durable_debate.review.reports import proof
from durable_debate.review.reports import words as review_words
from durable_debate.review.reports.scope import team_line

TRANSCRIPT = "debate://transcripts/{debate_id}"

_TOPIC_CHARS, _VERDICT_CHARS, _DISSENT_CHARS = 300, 6_000, 1_500
_FINDINGS, _FINDING_CHARS = 40, 500
_TESTS, _TEST, _OUTPUT = 8, Room(lines=60, chars=2_000), Room(lines=15, chars=800)


class Dissent(Frozen):
    seat: str
    answer: str
    confidence: float | None
    text: str


class BriefProof(Reply):
    status: ProofStatus
    meaning: str
    """What was seen, and what follows from it."""
    fix_works: bool | None
    """Whether the test passes with the finding's `fix`. Null if that was not tried."""
    is_outdated: bool
    command: str | None = None
    """This and the next two are only for the first reproduced findings."""
    files: dict[str, str] = {}
    output: str | None = None
    """The end of one failing run's output."""
    is_cut: bool | None = None
    """The transcript has more of the test or of its output."""


class BriefFinding(Reply):
    id: str
    severity: Severity
    status: FindingStatus
    stands: bool
    """False if it is refuted, unverified or dismissed. It then has only its title and place."""
    title: str
    path: str
    start_line: int | None
    end_line: int | None
    removed: bool
    """The change removes the quoted text. The lines are where it would stand."""
    quote: str
    explanation: str
    fix: str | None
    """Text to put in place of those lines. An empty one deletes them. It is never cut."""
    rule: str | None
    """The team's rule that it rests on, after the name of its file."""
    proof: BriefProof | None
    raised_by: list[str]
    earlier_id: str | None
    dismissed: bool
    dismissed_because: str | None

    def kept_when_empty(self) -> set[str]:
        return set() if self.fix is None else {"fix"}


class Result(Reply):
    """A field that is named as in the record means the same."""

    debate_id: str
    status: Status | Literal["starting"]
    headline: str | None = None
    """The verdict in one sentence."""
    next: str | None = None
    """What to do about a debate that has not ended."""
    progress: str | None = None
    waiting: str | None = None
    topic: str | None = None
    answer: str | None = None
    """Null on a tied vote."""
    settled_answer: str | None = None
    """The answer, if enough seats back it without a condition. Act on this, not on `answer`."""
    winning_side: str | None = None
    final_position: str | None = None
    outcome: Outcome | None = None
    """How far the seats agreed. Null if they had assigned sides."""
    confidence: float | None = None
    """The share of seats behind the answer. Null if they had assigned sides."""
    probability: float | None = None
    """That the answer is right. Null without a calibration."""
    decided_by: str | None = None
    overruled: bool | None = None
    """The answer is not the one that most seats backed."""
    degraded: bool | None = None
    """Some seat had no stance in the last round."""
    votes: dict[str, float] = {}
    dissent: list[Dissent] = []
    amendments: list[Reservation] = []
    """The conditions that seats set on their support."""
    missing: list[Reservation] = []
    """The information that seats said they lack."""
    output: Any = None
    """The object that `output_schema` asked for. Null if a required field is tied."""
    fields: dict[str, FieldVote] = {}
    findings: list[BriefFinding] | None = None
    """Reproduced ones first, then worst first. Null unless this is a review that finished."""
    more_findings: int | None = None
    """How many more the transcript has."""
    fixed: list[BriefFinding] | None = None
    gaps: list[Gap] | None = None
    """What the review did not do. With any, the change may have faults that are not listed."""
    not_reviewed: list[str] | None = None
    """The changed files that no seat saw, and why."""
    team_rules: str | None = None
    """Which of the team's rule files and settings the review used."""
    rounds: int | None = None
    stop_reason: StopReason | None = None
    error_message: str | None = None
    notices: list[str] = []
    total_tokens: int | None = None
    cost_usd: float | None = None
    """Null if it is unknown."""
    transcript: str | None = None
    """The resource that has every turn in full."""
    is_review: bool = Field(default=False, exclude=True)

    def kept_when_empty(self) -> set[str]:
        """Keeps "there are none" apart from "it is not known"."""
        kept = set() if self.next else {"cost_usd"}
        if self.is_review:
            return kept | {"findings", "gaps"}
        if self.status == "completed":
            kept |= {"answer", "settled_answer", "votes", "dissent"}
        return kept if self.output is None else kept | {"output"}


class Answer(Reply):
    """What the moderator said to a question."""

    debate_id: str
    status: Literal["running", "completed"]
    next: str | None = None
    answer: str | None = None
    agent: str | None = None
    truncated: bool | None = None
    """The model's reply was cut at a limit."""
    notices: list[str] = []
    total_tokens: int | None = None
    cost_usd: float | None = None

    def kept_when_empty(self) -> set[str]:
        return set() if self.next else {"cost_usd"}


class DebateList(Reply):
    debates: list[DebateSummary]

    def kept_when_empty(self) -> set[str]:
        return {"debates"}


def answer_of(debate_id: str, ask: Ask) -> Answer:
    ask = reworded(ask, "mcp")
    return Answer(
        debate_id=debate_id,
        status="completed",
        answer=_clipped(words.speech(ask.answer or "", [], ask.citations), _VERDICT_CHARS),
        agent=ask.agent,
        truncated=ask.truncated,
        notices=ask.notices,
        total_tokens=ask.tokens,
        cost_usd=ask.cost_usd,
    )


def transcript_uri(debate_id: str) -> str:
    return TRANSCRIPT.format(debate_id=quote(debate_id, safe=""))


def result_of(record: DebateRecord, progress: str | None = None) -> Result:
    def excerpt(text: str, limit: int) -> str:
        return _clipped(words.speech(text, record.proposals, record.citations), limit)

    record = reworded(record, "mcp")
    of_a_review = {"findings", "fixed", "gaps"}
    shared = Result.model_fields.keys() & DebateRecord.model_fields.keys() - of_a_review
    result = Result.model_construct(**{name: getattr(record, name) for name in shared}).copy_with(
        topic=_clipped(record.topic.title, _TOPIC_CHARS),
        final_position=excerpt(record.final_position, _VERDICT_CHARS),
        dissent=[
            Dissent(**dict(position) | {"text": excerpt(position.text, _DISSENT_CHARS)})
            for position in record.dissent
        ],
        confidence=record.confidence if record.outcome else None,
        transcript=transcript_uri(record.debate_id),
        is_review=record.is_review,
    )
    if record.status != "completed":  # Whoever leads so far has not won.
        result = result.copy_with(answer=None, final_position=None, confidence=None, dissent=[])
    if record.is_review:
        result = _with_findings(result, record)
    if not record.is_open:
        return result
    advice = "Call wait_for_debate again."
    if record.waiting in ("paused", "review"):
        advice = f"It waits for a person to run `debate resume {record.debate_id}`."
    progress = progress or f"Turns finished: {len(record.turns)}."
    return result.copy_with(next=advice, progress=progress)


def _with_findings(result: Result, record: DebateRecord) -> Result:
    from durable_debate.snapshots.walk import describe_left_out

    if record.status != "completed":
        ended = f"The review did not finish ({record.status}), so the change may have faults."
        return result.copy_with(headline=None if record.is_open else ended)
    scope = record.config.review_scope
    return result.copy_with(
        headline=review_words.headline(record),
        final_position=None,  # It lists the findings again.
        gaps=record.gaps[:_FINDINGS],
        findings=[
            _brief(finding, finding.stands, has_room_for_a_test=place < _TESTS)
            for place, finding in enumerate(record.findings[:_FINDINGS])
        ],
        more_findings=len(record.findings[_FINDINGS:]) or None,
        fixed=[_brief(finding, stands=False) for finding in record.fixed[:_FINDINGS]],
        not_reviewed=describe_left_out(scope.skipped if scope else {}),
        team_rules=team_line(scope) if scope else None,
    )


def _brief(finding: Finding, stands: bool, has_room_for_a_test: bool = False) -> BriefFinding:
    texts = {
        name: _clipped(getattr(finding, name), _FINDING_CHARS) if stands else ""
        for name in ("quote", "explanation")
    }
    shared = finding.model_dump(include=set(BriefFinding.model_fields))
    rule = finding.rule and _clipped(f"{finding.rule.path}: {finding.rule.quote}", _FINDING_CHARS)
    proved = _brief_proof(finding, has_room_for_a_test) if stands else None
    brief = BriefFinding(**shared | texts | {"rule": rule, "proof": proved}, stands=stands)
    return brief if stands else brief.copy_with(fix=None)


def _brief_proof(finding: Finding, has_room_for_a_test: bool) -> BriefProof | None:
    if not (whole := finding.proof):
        return None
    brief = BriefProof(
        status=whole.status,
        meaning=proof.meaning(whole),
        fix_works=whole.fix_works if finding.fix is not None else None,
        is_outdated=whole.is_outdated,
    )
    if not finding.is_reproduced:
        return brief
    if not has_room_for_a_test:
        return brief.copy_with(is_cut=True)
    return brief.copy_with(**vars(proof.Brief.of(whole, _TEST, _OUTPUT)))


def _clipped(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[{len(text) - limit:,} more characters are in the transcript]"


class StatusLine:
    """What a debate is doing, in one line."""

    def __init__(self) -> None:
        self._state, self._now = LiveState(), ""

    def __str__(self) -> str:
        state = self._state
        stage = state.title or "seating the agents"
        where = f"Stage: {stage}. Turns finished: {len(state.finished)}."
        limits = [f"{s} is rate-limited until {e.until}." for s, e in state.rate_limits.items()]
        held = f"The debate is {words.WAITS[state.hold]}." if state.hold else ""
        return " ".join(filter(None, [where, self._now, *limits, held]))

    def notice(self, notice: str | Preparing) -> None:
        self._now = notice if isinstance(notice, str) else words.preparing(notice)

    def apply(self, event: Event) -> None:
        self._state.apply(event)
        match event:
            case InFlight(work=[Preparing() as preparing, *_]):
                self.notice(preparing)
            case InFlight(work=work):
                seats = [one.seat for one in work if isinstance(one, Speaking)]
                self._now = f"Speaking: {', '.join(seats)}." if seats else ""
