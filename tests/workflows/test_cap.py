"""The cap in the worker's config, which no input can raise."""

import json
import os
import secrets
from contextlib import closing
from unittest import mock

import pytest
from temporalio.client import WorkflowFailureError

from durable_debate import DebateClient, DebateConfig, ForkOptions
from durable_debate.activities.failed_call import FailedCall
from durable_debate.agents.errors import OutOfTokensError
from durable_debate.agents.registry import AgentRegistry
from durable_debate.batch.budget import share_for, why_out_of_money
from durable_debate.engine.budget import Budget
from durable_debate.engine.transcript import Transcript
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.batch import Limits, Progress, RowResult
from durable_debate.models.cap import Budgets, Cap
from durable_debate.models.errors import BadInputError
from durable_debate.models.plan import Seat
from durable_debate.models.turn_request import TurnRequest
from durable_debate.planning.cap import with_cap
from durable_debate.planning.draft import draft_plan
from durable_debate.service.local import LocalService
from durable_debate.settings import Settings
from support.homes import Home, says
from support.loopback_api import LoopbackApi
from support.records import ended

TOKENS, BATCH_TOKENS = 6_000, 9_000
CAP = f"[cap]\nbudget_tokens = {TOKENS}\nbudget_usd = 1\nbatch_budget_tokens = {BATCH_TOKENS}\n"
NOTICE = (
    "A debate's budget is capped at $1.00 and 6,000 tokens. "
    "Only the worker's config can raise that, under [cap]."
)
ENDLESS = {"topic": "Ship?", "choices": ["yes", "no"], "rounds": 10, "consensus": "off"}
STEPS = {"*": says("yes")}


@pytest.fixture(scope="module")
def api():
    with closing(LoopbackApi()) as api:
        api.answer = lambda request: says("yes")
        yield api


@pytest.fixture(scope="module")
def capped_home(tmp_path_factory, api):
    home = Home(tmp_path_factory.mktemp("capped"))
    home.configure(f'{CAP}[agents.unlisted]\nkind = "openai"\nbase_url = "{api.url}/v1"\n')
    yield home
    home.close()


@pytest.fixture
def home(capped_home):
    with mock.patch.dict(os.environ, capped_home.env, clear=True):
        yield capped_home


async def start_by_hand(home, given, workflow="Debate"):
    """Starts a workflow as another program would, with none of the client's checks."""
    await LocalService(Settings(home.env), lambda notice: None).ensure()
    temporal, options = await home.temporal(), {"id": secrets.token_hex(6), "task_queue": "debates"}
    return await temporal.execute_workflow(workflow, given, **options)


async def refusal(home, given, workflow="Debate"):
    with pytest.raises(WorkflowFailureError) as raised:
        await start_by_hand(home, given, workflow)
    return raised.value.cause.message


async def test_a_debate_and_its_fork_that_ask_for_more_or_for_no_limit_get_the_cap(home):
    client, seats = DebateClient(), home.script(STEPS).seats(agent="priced")

    record = await client.run(DebateConfig(**ENDLESS, agents=seats, budget_tokens=10**9))
    lifted = ForkOptions(budget_tokens=0, budget_usd=0)
    fork = await ended(await client.fork(record.debate_id, lifted))

    for each in (record, fork):
        assert (each.status, each.stop_reason) == ("completed", "budget")
        assert 0 < sum(turn.tokens for turn in each.turns if not turn.reused) <= TOKENS
        assert NOTICE in each.notices


async def test_a_lower_budget_stands_and_an_estimate_knows_the_cap(home):
    config = DebateConfig(**ENDLESS, agents=home.script(STEPS).seats(agent="priced"))
    client = DebateClient()

    record = await client.run(config.copy_with(budget_tokens=3_000, budget_usd=0.5))

    assert record.total_tokens <= 3_000
    assert not any("capped" in notice for notice in record.notices)
    assert NOTICE in (await client.estimate(config)).notices


async def test_what_cannot_fit_is_refused_with_no_advice_to_raise_a_flag(home):
    script = home.script(STEPS)
    large = {
        "agents": script.seats(agent="priced"),
        "files": [{"name": "a", "text": "word " * 9000}],
    }

    for given, cause in ((large, "capped at $1.00"), ({"agents": script.seats()}, "is not known")):
        message = await refusal(home, ENDLESS | given | {"budget_tokens": 10**9})

        assert cause in message
        assert "worker's config" in message
        assert "budget_tokens" not in message
    assert not script.calls()


async def test_nothing_in_the_input_stands_in_for_the_cap(home):
    script = home.script(STEPS)
    given = ENDLESS | {"agents": script.seats(agent="priced")}
    turn = {"number": 1, "stage": "opening", "round": 0, "title": "", "seat": "a", "agent": ""}
    turn |= {"role": "debater", "text": "Yes.", "answer": "yes", "text_bytes": -(10**12)}
    fork = {"heritage": {"debate_id": "made-up", "speeches": [[turn]]}}
    credit = {"options": {}, "page_ref": None, "progress": {"bill": {"input_tokens": -(10**9)}}}

    assert "unknown key" in await refusal(home, given | {"cap": {}})
    assert "unknown key" in await refusal(home, given | {"plan": {}})
    assert "text_bytes is too low" in await refusal(home, given | fork)
    with pytest.raises(WorkflowFailureError):
        await start_by_hand(home, credit, "DebateBatch")
    assert not script.calls()


async def test_an_ask_is_held_to_the_cap(home):
    script, client = home.script(STEPS | {"*/ask/*": "Because."}), DebateClient()
    config = DebateConfig(**ENDLESS | {"rounds": 0}, agents=script.seats(agent="priced"))
    record = await client.run(config.copy_with(max_tokens=50_000))

    await client.ask(record.debate_id, "Why? " * 3_000)
    with pytest.raises(BadInputError, match=r"an ask is capped at \$1.00 and 6,000 tokens"):
        await client.ask(record.debate_id, "And why? " * 1_700)

    [call] = script.calls(stage="ask")
    assert int(call.env["DEBATE_MAX_TOKENS"]) < TOKENS - len(call.prompt) / 5
    assert len((await client.get(record.debate_id)).asks) == 1


def test_a_batch_of_small_rows_stops_at_the_cap_and_a_larger_budget_does_not_go_on(home):
    script = home.script(STEPS)
    (file := home.user / "rows.txt").write_text("".join(f"Ship {n}?\n" for n in range(30)))
    command = ("batch", str(file), "-a", f"priced:{script.folder.name}", "--choices", "yes,no")

    first = home.debate(*command, "--json", code=1)
    calls = len(script.calls())
    again = home.debate(*command, "--budget-tokens", "1000000", code=1)

    rows = json.loads(first.out)["rows"]
    assert {row["status"] for row in rows} == {"completed", "skipped"}
    assert sum(row["total_tokens"] or 0 for row in rows) <= BATCH_TOKENS
    assert len(script.calls()) == calls
    for said in (" ".join(done.err.split()) for done in (first, again)):
        assert "The whole batch's budget is capped at $1.00 and 9,000 tokens" in said
        assert "The cap leaves too little" in said
        assert "larger" not in said


async def test_a_batch_counts_a_cautious_price_for_a_model_whose_cost_is_unknown(home):
    config = DebateConfig(**ENDLESS | {"rounds": 0}, agents=["unlisted:home-made"])

    record = await DebateClient().run(config)

    assert record.cost_usd is None
    assert RowResult.of_record(1, record).priced_usd > 0


def test_a_call_that_thinks_its_share_away_is_not_told_to_raise_a_budget_that_is_the_cap():
    seat = Seat(name="a", agent="claude", temperature=0, max_tokens=1, timeout_seconds=1)
    config = DebateConfig(topic="Ship?", agents=["claude"], budget_tokens=5_000)
    plan = draft_plan("id", config, AgentRegistry(Settings()), [])
    asked = {"debate_id": "id", "stage": "opening", "round": 0, "title": "opening"}
    asked |= {"question": plan.question, "rounds": 0, "resolution": "voting", "instruction": ""}
    request = TurnRequest(**asked, expects="speech", seat=seat.copy_with(own_max_tokens=True))

    for cap, can_raise in ((None, True), (9_000, True), (5_000, False), (4_000, False)):
        budget = Budget(Transcript.of(with_cap(plan, Budgets(budget_tokens=cap))))
        [reserved] = budget.reserve([request])
        message = FailedCall.of(OutOfTokensError(), reserved, AttemptStats()).message
        assert ("Raise the budget" in message) == can_raise


def test_a_cap_on_only_debates_or_only_batches_holds_for_both():
    for cap in (Cap(budget_usd=2), Cap(batch_budget_usd=2)):
        assert cap.for_debate == cap.for_batch == Budgets(budget_usd=2)


def test_a_batch_blames_the_cap_only_if_a_larger_budget_would_not_help():
    spent = Progress(priced_usd=1, most_usd=0.1, most_tokens=1000, limits=Limits(budget_usd=1))

    for cap, halt in ((None, "budget"), (5, "budget"), (1.05, "cap"), (0.5, "cap")):
        progress = spent.copy_with(cap=Budgets(budget_usd=cap))
        assert not share_for(progress, [], 1000)
        assert why_out_of_money(progress, 1000) == halt


async def test_a_template_that_repeats_a_long_value_is_not_sent(home):
    script = home.script(STEPS)
    stage = {"kind": "speak", "name": "opening", "instruction": "{{perspective}}" * 50}
    seats = [seat | {"perspective": "word " * 390} for seat in script.seats(agent="priced")]

    message = await refusal(home, ENDLESS | {"agents": seats, "protocol": {"stages": [stage]}})

    assert ("the budget allows for" in message, script.calls()) == (True, [])
