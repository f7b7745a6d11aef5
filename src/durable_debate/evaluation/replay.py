"""Recorded replies, put through a debate's own reader, stopping rule and vote."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, ValidationError

from durable_debate.batch.rows import Question
from durable_debate.engine.transcript import FIRST_ASKED, Transcript
from durable_debate.engine.verdict import verdict_of
from durable_debate.evaluation.metrics import Trial
from durable_debate.models.batch import RowResult
from durable_debate.models.config import DebateOptions
from durable_debate.models.errors import BadInputError, explain, unknown
from durable_debate.models.frozen import Frozen
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import StanceReply, Turn
from durable_debate.parsing.stance import Stance, read_stance
from durable_debate.protocols import catalog


class RecordedReply(Frozen):
    agent: str
    text: str
    model: str | None = None
    source_answer: str | int | float | None = None
    """The answer, where it was recorded apart from the text."""


class Recording(Frozen):
    answer_type: Literal["choice", "number", "math", "text"] = "text"
    rounds: list[list[RecordedReply]] = Field(min_length=1)

    @classmethod
    def of(cls, question: Question) -> "Recording":
        if "rounds" not in question.entry.cells:
            raise BadInputError("it has no recorded `rounds` to replay.")
        try:
            recording = cls.model_validate(question.entry.cells)
        except ValidationError as error:
            raise BadInputError(explain(error)) from None
        if any(not some or len({r.agent for r in some}) < len(some) for some in recording.rounds):
            raise BadInputError("rounds: each needs replies, and at most one from an agent.")
        if recording.answer_type == "choice" and not question.choices:
            raise BadInputError("it has no `choices`, and its question lists no (A), (B), ...")
        return recording

    def stance(self, reply: RecordedReply, choices: Sequence[str] | None) -> Stance:
        """Prose does not show an open answer, so only there a recorded one stands in."""
        text = reply.text
        if self.answer_type == "text" and not choices and reply.source_answer is not None:
            text += f"\n\nANSWER: {' '.join(str(reply.source_answer).split())}"
        stance = read_stance(text, choices=choices, numeric=self.answer_type == "number")
        if stance.answer is None and self.answer_type == "math":
            return read_stance(text, numeric=True)
        return stance


def replay(question: Question, options: DebateOptions, agents: Sequence[str] = ()) -> Trial:
    """Returns the trial of one recording, or raises `BadInputError` for a bad row.

    `agents` are the recorded ones to seat, in order.
    """
    recording = Recording.of(question)
    recorded = list(dict.fromkeys(r.agent for replies in recording.rounds for r in replies))
    if missing := [name for name in agents if name not in recorded]:
        raise BadInputError(unknown("agent", missing[0], recorded))
    choices = question.choices or options.choices
    options = options.copy_with(choices=choices, resolution="voting")
    plan = _plan(question, options, list(agents or recorded))
    rounds = _turns(recording, plan)
    limit = options.rounds + 1 if "rounds" in options.model_fields_set else None
    everything = plan.copy_with(options=options.copy_with(consensus="off", escalate=False))
    return Trial(
        question,
        _held(question.number, plan, rounds[:limit]),
        whole_recording=_held(question.number, everything, rounds),
    )


def _plan(question: Question, options: DebateOptions, agents: list[str]) -> Plan:
    seats = [
        Seat(name=name, agent=name, temperature=0, max_tokens=0, timeout_seconds=0)
        for name in agents
    ]
    return Plan(
        debate_id=question.id,
        options=options,
        protocol=catalog.resolve("rounds"),
        question=StoredText(text=question.text),
        seats=seats,
        moderator=seats[0],
    )


def _turns(recording: Recording, plan: Plan) -> list[list[Turn]]:
    """Returns the turns by round, in the order of the seats."""
    rounds: list[list[Turn]] = []
    for round, replies in enumerate(recording.rounds):
        by_agent = {reply.agent: reply for reply in replies}
        turns: list[Turn] = []
        for seat in (seat for seat in plan.seats if seat.name in by_agent):
            stance = recording.stance(by_agent[seat.name], plan.options.choices)
            turns.append(
                Turn(
                    number=sum(map(len, rounds)) + len(turns) + 1,
                    stage="rebuttal" if round else "opening",
                    round=round,
                    title=f"round {round}",
                    seat=seat.name,
                    role="debater",
                    perspective=None,
                    agent=seat.agent,
                    model=by_agent[seat.name].model,
                    stance=StanceReply(answer=stance.answer, confidence=stance.confidence),
                    attempts=1,
                    cost_usd=None,
                )
            )
        if not turns:
            break
        rounds.append(turns)
    if not rounds:
        raise BadInputError("none of the agents that were named spoke in its opening.")
    return rounds


def _held(number: int, plan: Plan, rounds: Sequence[list[Turn]]) -> RowResult:
    transcript = Transcript.of(plan)
    for round, turns in enumerate(rounds):
        first = FIRST_ASKED if plan.options.escalate and round == 0 else len(turns)
        transcript.take(turns[:first], as_positions=True)
        if turns[first:] and not transcript.spare_the_rest():
            transcript.take(turns[first:], as_positions=True)
        heard, transcript.pending = transcript.pending, []
        transcript.close_round(round, heard)
        if transcript.agreed():
            break
    heard = [turn for turns in transcript.rounds for turn in turns]
    return RowResult.of(number, verdict_of(transcript), heard, status="completed")
