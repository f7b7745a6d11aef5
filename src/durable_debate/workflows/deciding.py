"""The stages that lead to the verdict: `ballot` and `conclude`."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from temporalio import workflow

from durable_debate.engine import context
from durable_debate.engine.judging import judging_of
from durable_debate.engine.transcript import rotated
from durable_debate.models.messages import join
from durable_debate.models.plan import Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.schema import NO_VALID_OBJECT, ObjectRequest
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import Proposal, TurnRequest
from durable_debate.workflows.state import CannotGoOnError, DebateState

T = TypeVar("T")

_UPHOLDS = (
    "The last of these proposals was written to conclude a debate among the others. If it upholds "
    "one of them, though with more detail or with conditions, group it with that one."
)


def require_a_valid_object(debate: DebateState) -> None:
    """Fails a typed debate whose last round has no valid object, and so nothing to decide on."""
    tally = debate.transcript.field_tally
    if tally and not tally.has_objects and workflow.patched("no-valid-object-fails"):
        faults = [
            f"{turn.seat} ({turn.title}): " + fault
            for turn in tally.turns
            if (fault := turn.unread_because or turn.error_message)
        ]
        raise CannotGoOnError(join("\n", [NO_VALID_OBJECT, *faults]))


async def ballot(debate: DebateState, stage: Stage) -> None:
    await debate.between_phases()
    await (_score_drafts if stage.of == "drafts" else _rank_proposals)(debate, stage)


async def conclude(debate: DebateState, stage: Stage) -> None:
    await debate.between_phases()
    transcript, moderator, tally = (
        debate.transcript,
        debate.moderator,
        debate.transcript.field_tally,
    )
    if not (debate.schedule.times(stage) or (tally and tally.needs_a_writer)):
        return
    if tally and not tally.is_decided:  # A tie is a tie, so there is nothing to write.
        return
    proposals = context.current_proposals(transcript) if stage.stance else []
    quotes = context.for_moderator(transcript, stage.peers)
    request = debate.request(moderator, stage, proposals=proposals, quotes=quotes)
    if tally:
        request = request.copy_with(object=ObjectRequest(spec=tally.spec, fixed=tally.winners))
    ruling = debate.options.resolution == "moderator" and not debate.plan.sides
    if moderator.name in transcript.retired:
        debate.shortfall = transcript.retired[moderator.name]
    elif ruling and not context.current_proposals(transcript):
        debate.shortfall = "No seat stated an answer to rule on."
    elif not (closing := await debate.moderate(request, begins=stage, can_skip=False)):
        debate.shortfall = f"The {debate.run_out()} left no room for the {stage.name}."
    else:
        if closing.answer:
            await debate.group(transcript.proposals.add([closing]), stage, _UPHOLDS)
        elif stage.stance or not closing.success:
            debate.shortfall = closing.error_message or "The moderator stated no answer."
            if debate.scheduler.seconds_left <= 0:
                debate.run_out()
            elif not closing.success and debate.plan.protocol.seats.moderator:
                raise CannotGoOnError(
                    f"{moderator.name} did not reply, and the verdict needs it: "
                    + str(debate.shortfall)
                )
        transcript.conclusion = closing


async def _rank_proposals(debate: DebateState, stage: Stage) -> None:
    transcript = debate.transcript
    proposals, voters = context.current_proposals(transcript), transcript.active
    if not debate.schedule.times(stage) or len(proposals) < 2:
        return

    def ask(voter: Seat, order: list[Proposal]) -> TurnRequest:
        quotes = context.for_ballot(transcript, order)
        return debate.request(voter, stage, proposals=order, quotes=quotes)

    transcript.ballots = cast = await _cast_fairly(debate, stage, voters, proposals, ask)
    if len(cast) < debate.options.quorum:
        too_few = f"Too few seats cast a readable ballot: {len(cast)} of {len(voters)}."
        no_room = f"The {debate.stop_reason} left no room for the {stage.name}."
        debate.shortfall = no_room if debate.ran_out else too_few


async def _score_drafts(debate: DebateState, stage: Stage) -> None:
    transcript, judges = debate.transcript, debate.plan.judges
    drafts = [turn for seat in debate.plan.seats for turn in transcript.spoken_by(seat.name)[-1:]]

    def ask(judge: Seat, order: list[Turn]) -> TurnRequest:
        # Labels go by place, so that they tell nothing of who wrote what.
        labelled = {f"D{place}": draft for place, draft in enumerate(order, start=1)}
        quotes = [
            quote
            for label, draft in labelled.items()
            for quote in context.with_runs(transcript, draft, label)
        ]
        return debate.request(
            judge,
            stage,
            proposals=[Proposal(label=label, text=draft.seat) for label, draft in labelled.items()],
            quotes=[quote.copy_with(title="a draft") for quote in quotes],
        )

    if not drafts:
        return
    cast = await _cast_fairly(debate, stage, judges, drafts, ask)
    if cast:
        names = [draft.seat for draft in drafts]
        transcript.judging = judging_of(cast, names, debate.options.top_k)
    if len(cast) < len(judges):
        debate.notices.append(f"The scores of {len(cast)} of {len(judges)} judges could be used.")


async def _cast_fairly(
    debate: DebateState,
    stage: Stage,
    voters: Sequence[Seat],
    items: Sequence[T],
    ask: Callable[[Seat, list[T]], TurnRequest],
) -> list[list[Turn]]:
    """Collects each voter's ballots, in orders that favour no item.

    The order is rotated for each voter. Unless every item then came first equally often among the
    ballots that could be read, each voter is asked in reverse too.
    """

    async def cast(requests: list[TurnRequest], *, begin: bool) -> dict[str, Turn]:
        if (reserved := debate.scheduler.reserve(requests)) is None:
            debate.run_out()
            return {}
        if begin:
            debate.begin(stage, debate.transcript.last_round)
        return {
            t.seat: t for t in await debate.scheduler.run_turns(reserved) if t.ranking or t.scores
        }

    orders = [(voter, rotated(items, place)) for place, voter in enumerate(voters)]
    first = await cast([ask(voter, order) for voter, order in orders], begin=True)
    leads = Counter(place % len(items) for place, voter in enumerate(voters) if voter.name in first)
    if len({leads[place] for place in range(len(items))}) == 1:
        return [[turn] for turn in first.values()]
    again = [ask(voter, order[::-1]) for voter, order in orders if voter.name in first]
    return [[first[name], turn] for name, turn in (await cast(again, begin=False)).items()]
