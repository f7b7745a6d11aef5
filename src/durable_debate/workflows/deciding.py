"""The stages that lead to the verdict: `ballot` and `conclude`."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from durable_debate.models.plan import Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.turn import Expects, Proposal, Turn, TurnRequest
from durable_debate.rules import sight
from durable_debate.rules.judging import judging_of
from durable_debate.rules.transcript import rotated
from durable_debate.workflows.sitting import CannotGoOnError, Sitting

T = TypeVar("T")

_UPHOLDS = (
    "The last of these proposals was written to conclude a debate among the others. If it upholds "
    "one of them, though with more detail or with conditions, group it with that one."
)


async def ballot(sitting: Sitting, stage: Stage) -> None:
    await sitting.between_phases()
    await (_score_drafts if stage.of == "drafts" else _rank_proposals)(sitting, stage)


async def conclude(sitting: Sitting, stage: Stage) -> None:
    await sitting.between_phases()
    if sitting.options.resolution == "voting":
        return
    transcript, moderator = sitting.transcript, sitting.moderator
    table = sight.on_the_table(transcript)
    ruling = sitting.options.resolution == "moderator" and not sitting.plan.sides
    quotes = sight.for_moderator(transcript, stage.peers)
    expects: Expects = "ruling" if ruling else "stance"
    request = sitting.request(moderator, stage, expects, proposals=table, quotes=quotes)
    if not stage.stance:
        request = request.but(expects="speech", proposals=[])
    if moderator.name in transcript.retired:
        sitting.shortfall = transcript.retired[moderator.name]
    elif ruling and not table:
        sitting.shortfall = "No seat stated an answer to rule on."
    elif not (granted := sitting.floor.grant([request])):
        sitting.shortfall = f"The {sitting.run_out()} left no room for the {stage.name}."
    else:
        sitting.begin(stage, transcript.last_round)
        closing = await sitting.floor.hear(granted[0], dispensable=lambda: False)
        if closing.answer:
            await sitting.group(transcript.proposals.add([closing.answer]), stage, _UPHOLDS)
        elif stage.stance or not closing.success:
            sitting.shortfall = closing.error_message or "The moderator stated no answer."
            if sitting.floor.seconds_left <= 0:
                sitting.run_out()
            elif not closing.success and sitting.plan.protocol.seats.moderator:
                raise CannotGoOnError(f"{moderator.name} cannot be spared: {sitting.shortfall}")
        transcript.conclusion = closing


async def _rank_proposals(sitting: Sitting, stage: Stage) -> None:
    transcript = sitting.transcript
    table, voters = sight.on_the_table(transcript), transcript.active
    if not sitting.options.has_ballots or len(table) < 2:
        return

    def ask(voter: Seat, order: list[Proposal]) -> TurnRequest:
        quotes = sight.for_ballot(transcript, order)
        return sitting.request(voter, stage, "ranking", proposals=order, quotes=quotes)

    transcript.ballots = cast = await _cast_fairly(sitting, stage, voters, table, ask)
    if len(cast) < sitting.options.quorum:
        too_few = f"Too few seats cast a readable ballot: {len(cast)} of {len(voters)}."
        no_room = f"The {sitting.stop_reason} left no room for the {stage.name}."
        sitting.shortfall = no_room if sitting.ran_out else too_few


async def _score_drafts(sitting: Sitting, stage: Stage) -> None:
    transcript, judges = sitting.transcript, sitting.plan.judges
    drafts = [turn for seat in sitting.plan.seats for turn in transcript.spoken_by(seat.name)[-1:]]

    def ask(judge: Seat, order: list[Turn]) -> TurnRequest:
        """Labels go by place, so that they tell nothing of who wrote what."""
        labelled = {f"D{place}": draft for place, draft in enumerate(order, start=1)}
        quotes = [sight.quote(transcript, draft, label) for label, draft in labelled.items()]
        return sitting.request(
            judge,
            stage,
            "scores",
            proposals=[Proposal(label=label, text=draft.seat) for label, draft in labelled.items()],
            quotes=[quote.but(title="a draft") for quote in quotes],
        )

    if not drafts:
        return
    cast = await _cast_fairly(sitting, stage, judges, drafts, ask)
    if cast:
        names = [draft.seat for draft in drafts]
        transcript.judging = judging_of(cast, names, sitting.options.top_k)
    if len(cast) < len(judges):
        sitting.notices.append(f"The scores of {len(cast)} of {len(judges)} judges could be used.")


async def _cast_fairly(
    sitting: Sitting,
    stage: Stage,
    voters: Sequence[Seat],
    items: Sequence[T],
    ask: Callable[[Seat, list[T]], TurnRequest],
) -> list[list[Turn]]:
    """Each voter's ballots, in orders that favour no item.

    The order is rotated for each voter. Unless every item then came first equally often among the
    ballots that could be read, each voter is asked in reverse too.
    """

    async def cast(requests: list[TurnRequest], *, begin: bool) -> dict[str, Turn]:
        if (granted := sitting.floor.grant(requests)) is None:
            sitting.run_out()
            return {}
        if begin:
            sitting.begin(stage, sitting.transcript.last_round)
        return {t.seat: t for t in await sitting.floor.hear_all(granted) if t.ranking or t.scores}

    orders = [(voter, rotated(items, place)) for place, voter in enumerate(voters)]
    first = await cast([ask(voter, order) for voter, order in orders], begin=True)
    leads = Counter(place % len(items) for place, voter in enumerate(voters) if voter.name in first)
    if len({leads[place] for place in range(len(items))}) == 1:
        return [[turn] for turn in first.values()]
    again = [ask(voter, order[::-1]) for voter, order in orders if voter.name in first]
    return [[first[name], turn] for name, turn in (await cast(again, begin=False)).items()]
