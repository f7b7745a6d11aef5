"""Builds the moderator's request from a closed debate's record and a person's question."""

import json
from collections.abc import Iterator
from functools import reduce

from durable_debate.engine import context
from durable_debate.engine.repair import with_added_parts
from durable_debate.engine.transcript import Transcript
from durable_debate.models.config import DebateConfig, SeatConfig
from durable_debate.models.errors import BadInputError, OpenDebateError
from durable_debate.models.messages import coded
from durable_debate.models.plan import Plan
from durable_debate.models.record import DebateRecord
from durable_debate.models.steering import Note
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn_request import DebateFormat, PriorTurn, Proposal, TurnRequest
from durable_debate.planning.kind import planning_for
from durable_debate.planning.reuse import agents_calls
from durable_debate.protocols import catalog

_PERSON = "The person who asked"
_LEAST_DEADLINE_SECONDS = 3600
_INSTRUCTION = """\
{% if small %}
Answer that person's question from what was said in the debate.
{% else %}
The debate is over, and its verdict stands. That person now has a question about it, quoted last
above. Answer that question, and begin with the answer. Go by what the debate and its material
show, and name the seats that you rely on. Where they do not settle it, say so, and mark what is
your own view. Use no labels for proposals, and no more words than the question needs.
{% endif %}
"""


def check_askable(record: DebateRecord) -> None:
    if record.is_open:
        raise OpenDebateError(
            "the debate is still running, so there is no verdict to ask about. Wait with "
            + coded("watch", f"`debate watch {record.debate_id}`", debate_id=record.debate_id)
            + ", or tell the seats with "
            + coded("say", "`debate say`")
            + "."
        )
    if not any(turn.success and turn.role == "debater" for turn in record.turns):
        raise BadInputError("no seat spoke in this debate, so there is nothing to ask about.")


def ask_config(record: DebateRecord, moderator: SeatConfig) -> DebateConfig:
    """Returns the config with the moderator's agent in every seat, so that no other is needed."""
    config = record.config

    def reseated(seat: SeatConfig) -> SeatConfig:
        return moderator.copy_with(name=seat.name, perspective=seat.perspective)

    protocol = catalog.resolve(config.protocol)
    if protocol.needs_material:  # A debate that was held can be asked about, whatever it was given.
        config = config.copy_with(protocol=protocol.copy_with(needs_material=None))
    left_out = {*record.unset_options, "budget_tokens", "budget_usd", "perspectives", "run_code"}
    timeout = moderator.timeout_seconds or config.timeout
    config = config.copy_with(
        agents=list(map(reseated, config.agents)),
        judges=list(map(reseated, config.judges)),
        moderator=moderator,
        standby=None,
        deadline=max(_LEAST_DEADLINE_SECONDS, timeout),
    )
    return DebateConfig(**{key: value for key, value in config if key not in left_out})


def ask_request(record: DebateRecord, plan: Plan, question: str) -> TurnRequest:
    """Returns the moderator's turn. The question is a note, as a note is never shortened."""
    quotes = [*_debate(record, plan), *_verdict(record), *_earlier_asks(record)]
    request = TurnRequest(
        debate_id=record.debate_id,
        stage="ask",
        round=record.rounds,
        title="ask",
        seat=plan.moderator,
        question=plan.question,
        material=plan.material,
        snapshot=plan.snapshot.hash if plan.snapshot else None,
        may_read=bool(plan.snapshot),
        notes=[Note(text=question)],
        quotes=quotes,
        proposals=[proposal for proposal in record.proposals if not proposal.same_as],
        instruction=_INSTRUCTION,
        expects="speech",
        format=DebateFormat(
            sides=plan.sides, rounds=record.rounds, resolution=str(plan.options.resolution)
        ),
    )
    if not plan.moderator.small:
        return request
    # A small model answers whichever question its prompt ends with.
    topic = PriorTurn(speaker=_PERSON, title="what was debated", **dict(plan.question))
    return request.copy_with(question=StoredText(text=question), quotes=[topic, *quotes])


def _debate(record: DebateRecord, plan: Plan) -> Iterator[PriorTurn]:
    """Yields the turns that a concluding moderator is shown, under the names that people know."""
    labelled = {proposal.label: proposal for proposal in record.proposals}
    by_text = {p.text: labelled[p.same_as or p.label] for p in record.proposals}

    def as_recorded(proposal: Proposal | None) -> Proposal | None:
        return proposal and by_text.get(proposal.text, proposal)

    for quote in context.for_moderator(_transcript(record, plan), "named"):
        yield quote.copy_with(proposal=as_recorded(quote.proposal))
    for turn in record.turns:
        if turn.role == "person":
            yield PriorTurn(speaker=_PERSON, title="during the debate", text=turn.text)


def _transcript(record: DebateRecord, plan: Plan) -> Transcript:
    stages = {stage.name: stage for stage in plan.protocol.stages}
    turns = [reduce(with_added_parts, call) for call in agents_calls(record)]
    transcript = Transcript.of(plan)
    transcript.judging = record.judging
    for turn in sorted(turns, key=lambda turn: turn.number):
        stage = stages.get(turn.stage)
        if stage and plan.protocol.is_a_round(stage):
            transcript.proposals.add([turn])
            transcript.close_round(turn.round, [turn])
        elif stage.kind == "speak" if stage else turn.role == "debater":
            transcript.take([turn], as_positions=False)
    return transcript


def _verdict(record: DebateRecord) -> Iterator[PriorTurn]:
    for position in record.dissent:
        whole = position.model_dump(include=set(StoredText.model_fields))
        yield PriorTurn(speaker=position.seat, title="in dissent at the end", **whole)
    yield from planning_for(record.config).results_for_ask(record)
    if record.status != "completed":
        text = f"There is no verdict. The debate's status is: {record.status}."
        yield PriorTurn(speaker="The record", title="how it ended", text=text)
        return
    facts = [
        record.headline,
        f"The answer: {record.answer or 'none won'}. Decided by: {record.decided_by}.",
        record.output is not None and f"The object: {json.dumps(record.output)}",
        *(
            f"“{answer}” was last backed by {', '.join(seats)}."
            for last in record.standings[-1:]
            for answer, seats in last.backers.items()
        ),
        *(f"An amendment by {each.seat}: {each.text}" for each in record.amendments),
        *(f"Missing, says {each.seat}: {each.text}" for each in record.missing),
    ]
    text = "\n".join(fact for fact in facts if fact)
    yield PriorTurn(speaker="The verdict", title="in short", text=text)
    yield PriorTurn(
        speaker="The verdict",
        title="in full",
        text=record.final_position,
        text_ref=record.final_position_ref,
    )


def _earlier_asks(record: DebateRecord) -> Iterator[PriorTurn]:
    for ask in record.asks:
        if ask.answer:
            yield PriorTurn(speaker=_PERSON, title="an earlier question", text=ask.question)
            yield PriorTurn(speaker="You", title="your answer to it", text=ask.answer)
