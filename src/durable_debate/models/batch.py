"""Many debates as one piece of work: the input and the state of the Batch workflow."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from durable_debate.models.calls import calls_of
from durable_debate.models.cap import Budgets
from durable_debate.models.frozen import Frozen, Lenient, Strict, stored_as
from durable_debate.models.record import DebateRecord, Outcome, Verdict
from durable_debate.models.schema import NO_VALID_OBJECT, Json, value_text
from durable_debate.models.shared_models import SharedModel
from durable_debate.models.stored_text import ref_of
from durable_debate.models.turn import Turn, counted_usd, standby_spoke_in
from durable_debate.models.usage import BatchUsage, Usage
from durable_debate.models.values import Tokens

MAX_ROWS = 100_000

ROW_FORMAT = 2

RowStatus = Literal["completed", "failed", "cancelled", "refused", "skipped"]
"""`refused`: turned down before any call. `skipped`: the batch stopped before it came to it."""

Halt = Literal["budget", "cap", "failures", "user"]


class Row(Frozen):
    number: int
    """Its place among the file's questions, from 1."""
    config: dict[str, Any]
    """The keys of a `DebateConfig` that this row sets."""

    @property
    def key(self) -> str:
        """A digest that equal rows share, whatever their numbers."""
        return ref_of(json.dumps(self.config, sort_keys=True))[:32]


class RowId(NamedTuple):
    """The parts of the id of a row's debate."""

    batch_id: str
    start: int
    number: int

    @classmethod
    def parse(cls, debate_id: str) -> Self | None:
        """Returns None for a debate that no batch started."""
        parts = re.fullmatch(r"(batch-[0-9a-f]{12})(?:\.(\d+))?-(\d+)(?:-[0-9a-f]{8})?", debate_id)
        return cls(parts[1], int(parts[2] or 1), int(parts[3])) if parts else None

    @staticmethod
    def is_batch(name: str) -> bool:
        """Returns whether it is the id of a whole batch."""
        return bool(re.fullmatch(r"batch-[0-9a-f]{12}", name))


class Page(Frozen):
    """The rows that the workflow reads from the store in one activity."""

    rows: list[Row]
    next_ref: str | None = None
    cap: Lenient[Budgets] = Budgets()
    """The worker's cap on a batch. The activity sets it, whatever the store has."""


def _usage_of(turns: Sequence[Turn]) -> BatchUsage:
    return BatchUsage(**dict(Usage.total(turns)), calls=sum(turn.attempts for turn in turns))


class Opening(Frozen):
    """What one seat answered before it had seen another, with any repair in its `usage`."""

    seat: str
    agent: str
    model: str | None
    answer: str | None
    usage: Annotated[BatchUsage, stored_as("bill")]
    is_standby: bool = False
    """It is a standby's. The agent that failed before it has an opening of its own."""

    @classmethod
    def among(cls, turns: Sequence[Turn]) -> list[Self]:
        own = [turn for turn in turns if turn.round == 0 and turn.role == "debater"]
        calls = [call for call in calls_of(own) if not call[0].aside]
        handed_over = [call for call in calls if call[0].handed_to]
        first = {call[0].seat: call for call in reversed(calls) if not call[0].handed_to}
        openings = []
        for call in sorted([*handed_over, *first.values()], key=lambda call: call[0].number):
            turn = call[0]
            openings.append(
                cls(
                    **turn.model_dump(include={"seat", "agent", "model"}),
                    answer=next((each.answer for each in call if each.answer), None),
                    usage=_usage_of(call),
                    is_standby=bool(turn.stands_in_for),
                )
            )
        return openings


def _winning_values(verdict: Verdict) -> Json:
    """Returns the value of each voted field that is not tied, as a seat gave it."""
    objects = [position.output for position in verdict.positions if position.output is not None]
    return {
        name: given.get(name)
        for name, vote in verdict.fields.items()
        for given in objects
        if value_text(given.get(name)) == vote.winner
    }


class RowResult(Frozen):
    """What a batch keeps of a debate. The rest is in the debate's record."""

    format_version: int = 1
    """`batch/migration.py` brings a result of an earlier format up to `ROW_FORMAT`."""
    number: int
    status: RowStatus
    debate_id: str | None = None
    error_message: str | None = None
    answer: str | None = None
    settled_answer: str | None = None
    outcome: Outcome | None = None
    confidence: float | None = None
    stop_reason: str | None = None
    rounds: int | None = None
    probability: float | None = None
    headline: str | None = None
    output: dict[str, Any] | None = None
    winning_values: Json = {}
    """For a typed debate that has no `output`: the fields that were decided all the same."""
    votes: dict[str, float] = {}
    opening_votes: dict[str, float] = {}
    opening_outcome: Outcome | None = None
    openings: list[Opening] = []
    shared_models: list[SharedModel] = []
    opening_usage: Annotated[BatchUsage, stored_as("opening_bill")] = BatchUsage()
    """The openings, and the call that compared their wordings."""
    usage: Annotated[BatchUsage, stored_as("bill")] = BatchUsage()
    priced_usd: float = 0
    """What a budget counts: each turn's cost, or where that is unknown, what was assumed."""
    standby_spoke: bool = False

    @classmethod
    def of(cls, number: int, verdict: Verdict, turns: Sequence[Turn], **fields: Any) -> Self:
        openings = Opening.among(turns)
        grouping = _usage_of([t for t in turns if t.round == 0 and t.stage == "grouping"])
        return cls(
            number=number,
            opening_outcome=verdict.standings[0].outcome if verdict.standings else None,
            openings=openings,
            opening_usage=BatchUsage.together([grouping, *(opening.usage for opening in openings)]),
            usage=_usage_of(turns),
            standby_spoke=standby_spoke_in(turns),
            priced_usd=counted_usd(turns),
            winning_values=_winning_values(verdict) if verdict.output is None else {},
            **verdict.model_dump(include=set(cls.model_fields))
            | {"format_version": ROW_FORMAT, **fields},
        )

    @classmethod
    def of_record(cls, number: int, record: DebateRecord, **fields: Any) -> Self:
        result = cls.of(number, record, record.turns, **fields)
        if result.status == "completed" and record.has_no_valid_object:  # As 0.2.0 stored it.
            return result.copy_with(status="failed", error_message=NO_VALID_OBJECT)
        return result


class Limits(Strict):
    concurrency: Annotated[int, Field(ge=1, le=64)] = 4
    """The most debates at once."""
    budget_tokens: Annotated[Tokens, Field(gt=0)] | None = None
    """For all the debates together."""
    budget_usd: Annotated[float, Field(gt=0)] | None = None


class Progress(Frozen):
    """Where a batch stands. It is small however many rows there are."""

    limits: Lenient[Limits] = Limits()
    cap: Lenient[Budgets] = Budgets()
    """The worker's cap, as of the last page. It holds where `limits` are higher, or not set."""
    total: int = 0
    done: int = 0
    failed: int = 0
    """Those of `done` that have no verdict."""
    failures_in_a_row: int = 0
    usage: Annotated[BatchUsage, stored_as("bill")] = BatchUsage()
    """Since the batch was first started, with the debates that were run again."""
    priced_usd: float = 0
    """What a budget in dollars has counted so far."""
    most_tokens: int = 0
    """The most that one completed debate has taken."""
    most_usd: float = 0
    halt: Halt | None = None
    """Why no more debates are started."""

    @model_validator(mode="after")
    def _has_no_credit(self) -> Self:
        """A client sends this, and must not gain room under the cap by it."""
        if not all(spent >= 0 for spent in (self.usage.tokens, self.priced_usd)):
            raise ValueError("what a batch has spent cannot be below zero")
        return self

    @property
    def lowered_by_cap(self) -> dict[str, Any]:
        """The budgets for which the cap holds in place of `limits`."""
        return self.cap.lowering(self.limits.budget_tokens, self.limits.budget_usd)


class Ledger(Frozen):
    """The results so far. A later one for a row replaces an earlier one."""

    refs: list[str] = []
    """Lists of results in the store."""
    recent: list[RowResult] = []


class BatchState(Frozen):
    """The input of each run of the workflow, and what is stored when the batch closes."""

    options: dict[str, Any]
    """The keys of a `DebateConfig` that all rows share."""
    start: int = 1
    """Counts the times that the batch was started, so that its debates get new ids."""
    page_ref: str | None
    offset: int = 0
    """The rows of that page that are already taken."""
    progress: Progress
    ledger: Ledger = Ledger()


class ClosedBatchState(BatchState):
    """The state with which a batch closed, as the store keeps it."""

    run_id: str = ""
    """The run that closed with it. If the batch has had a later run, this state is out of date."""

    def without_run_id(self) -> BatchState:
        return BatchState(**{name: getattr(self, name) for name in BatchState.model_fields})
