"""Whatever the seats write within their caps, a budget is never overdrawn."""

from hypothesis import given
from hypothesis import strategies as st

from durable_debate.engine.budget import Budget
from durable_debate.engine.cost import NOTHING, CostEstimate, prompt_tokens
from durable_debate.engine.transcript import Transcript
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.config import DebateOptions
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.models.usage import Price, Usage
from durable_debate.protocols.catalog import resolve

RATES = st.integers(0, 80)
SEATS = st.lists(
    st.builds(
        Seat,
        name=st.uuids().map(str),
        agent=st.just("any"),
        temperature=st.just(1),
        timeout_seconds=st.just(1),
        max_tokens=st.integers(1, 5_000),
        price=st.builds(Price, input=RATES, output=RATES),
    ),
    min_size=2,
    max_size=8,
)
LIMITS = st.fixed_dictionaries(
    {}, optional={"budget_tokens": st.integers(1, 60_000), "budget_usd": st.floats(0.001, 3)}
)


def budget_for(seats, limits):
    options = DebateOptions(resolution="synthesis", **limits)
    plan = Plan(
        debate_id="d",
        options=options,
        protocol=resolve("rounds"),
        question=StoredText(text="Q?"),
        seats=seats,
        moderator=seats[0],
    )
    return Budget(Transcript.of(plan)), CostEstimate.limit_of(options)


def requests_for(seats, first, question_bytes):
    fixed = {
        "debate_id": "d",
        "stage": "s",
        "round": 0,
        "title": "t",
        "instruction": "",
        "expects": "stance",
    }
    fixed |= {
        "rounds": 2,
        "resolution": "synthesis",
        "question": StoredText(text="x" * question_bytes),
    }
    return [TurnRequest(number=first + n, seat=seat, **fixed) for n, seat in enumerate(seats)]


@given(SEATS, LIMITS, st.data())
def test_calls_that_keep_to_their_share_never_overdraw_the_budget(seats, limits, data):
    budget, limit = budget_for(seats, limits)
    spent, in_flight = NOTHING, []
    for phase in range(8):
        asked = requests_for(seats, 10 * phase, data.draw(st.integers(0, 4_000)))
        keep = data.draw(st.sampled_from([NOTHING, budget.for_resolution()]))
        in_flight += budget.reserve(asked, keep) or []
        while in_flight and (phase == 7 or data.draw(st.integers(0, 5))):
            request = in_flight.pop()
            seat, share = request.seat, request.share.allowance or request.seat.max_tokens
            written = data.draw(st.sampled_from([0, seat.max_tokens // 2, seat.max_tokens]))
            wasted = data.draw(st.sampled_from([0, share - written]))  # On calls that failed.
            read = prompt_tokens(request) + wasted
            cost = data.draw(st.sampled_from([None, seat.price.of(read, written)]))
            usage = Usage(input_tokens=read, output_tokens=written, cost_usd=cost)
            budget.charge(
                request, Turn.of(request, AttemptStats(attempts=1 + bool(wasted), usage=usage))
            )
            spent += CostEstimate.of(seat, read, written)

    assert not spent.exceeds(limit + CostEstimate(usd=1e-9))


@given(SEATS, LIMITS)
def test_a_phase_is_refused_only_if_it_does_not_fit_and_no_cap_is_raised(seats, limits):
    budget, limit = budget_for(seats, limits)
    asked, keep = requests_for(seats, 1, 100), budget.for_resolution()
    needed = budget.needs(asked) + keep

    reserved = budget.reserve(asked, keep)

    assert (reserved is None) == needed.exceeds(limit)
    for before, after in zip(asked, reserved or asked, strict=True):
        assert min(before.seat.max_tokens, 400) <= after.seat.max_tokens <= before.seat.max_tokens
