from hypothesis import given
from hypothesis import strategies as st

from durable_debate.batch.budget import MOST_FAILURES_IN_A_ROW, counting, share_for
from durable_debate.models.batch import Limits, Progress, RowResult
from durable_debate.models.usage import BatchUsage


def result(tokens=0, usd=0, status="completed"):
    return RowResult(number=1, status=status, usage=BatchUsage(input_tokens=tokens), priced_usd=usd)


@given(st.integers(1, 8), st.integers(1, 200_000), st.floats(0.01, 20), st.randoms())
def test_debates_that_use_up_their_shares_stay_within_the_total(slots, tokens, usd, random):
    progress = Progress(limits=Limits(concurrency=slots, budget_tokens=tokens, budget_usd=usd))
    held = []
    for _ in range(300):
        if share := share_for(progress, held, 3000):
            held.append(share)
        elif held:
            caps = held.pop(random.randrange(len(held))).caps
            wanted = random.choice([900, 2000, 2500, 9000])
            used = min(wanted, caps["budget_tokens"]), min(wanted / 1e4, caps["budget_usd"])
            progress = counting(progress, result(*used))
        assert len(held) <= slots
        assert progress.usage.tokens + sum(s.caps["budget_tokens"] for s in held) <= tokens
        assert progress.priced_usd + sum(s.caps["budget_usd"] for s in held) <= usd + 1e-6


def test_the_first_debate_runs_alone_and_the_others_get_ample_room_or_wait():
    progress = Progress(limits=Limits(concurrency=4, budget_tokens=15_000))
    first = share_for(progress, [], 3000)
    assert share_for(progress, [first], 3000) is None

    progress, held = counting(progress, result(1000)), []
    while share := share_for(progress, held, 3000):
        held.append(share)
    assert [share.caps for share in held] == [{"budget_tokens": 6000}] * 2


def test_only_an_unbroken_run_of_failures_halts_a_batch():
    progress = Progress()
    almost = ["failed"] * (MOST_FAILURES_IN_A_ROW - 1)
    for status in (*almost, "completed", *almost, "refused"):
        progress = counting(progress, result(status=status))

    assert progress.halt is None
    assert counting(progress, result(status="failed")).halt == "failures"
