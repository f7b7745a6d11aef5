"""Which standby takes a seat, and what is checked of one before the start."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from durable_debate import DebateConfig
from durable_debate.agents.registry import AgentRegistry
from durable_debate.engine.standbys import standby_for, unused_standbys, with_holder
from durable_debate.models.errors import BadInputError
from durable_debate.planning.planner import Planner
from durable_debate.settings import Settings
from support.homes import SCRIPTED

MISSING = '[agents.missing]\nkind = "command"\ncommand = ["no-such-program"]\n'
OTHERS = "".join(SCRIPTED.replace("scripted]", f"{name}]") for name in ("x", "y", "z", "s", "t"))


@pytest.fixture
def planned(home):
    async def plan(settings="", **options):
        home.configure(settings + MISSING + OTHERS)
        settings = Settings(home.env)
        config = settings.complete(DebateConfig(**{"topic": "Q?"} | options))
        return await Planner(AgentRegistry(settings)).plan("", config)

    return plan


def holders(seats):
    return " ".join(str(seat.speaker) for seat in seats)


@pytest.mark.parametrize(
    ("agents", "standby", "after"),
    [
        ("x x x", "s", "s s s"),
        ("x:big x:small y", "s", "s s y"),
        ("x x x", "s t", "s s s"),
        ("x x y", "s t", "s s t"),
        ("x y z", "z s", "s z z"),
        ("x y z", "s", "s y z"),
        ("x y z", "s t", "s t z"),
        ("x y z", "s s", "s s z"),
        ("x y", "x", "x x"),
        ("x:big x:big", "x:small", "x:small x:small"),
    ],
)
async def test_a_standby_stands_in_for_one_agent(planned, agents, standby, after):
    plan = await planned(agents=agents.split(), standby=standby.split())

    for seat in plan.seats:
        if holder := standby_for(plan, seat):
            plan = with_holder(plan, holder)

    assert holders(plan.seats) == after


async def test_judges_change_as_the_seats_did(planned):
    plan = await planned(protocol="panel", agents=["x", "y"], standby=["s", "t"])

    for seat in [*plan.seats, *reversed(plan.judges)]:
        plan = with_holder(plan, standby_for(plan, seat))

    assert {(j.stands_in_for.agent, j.agent) for j in plan.judges} == {("x", "s"), ("y", "t")}


async def test_an_agent_that_is_not_ready_gives_its_seats_away_at_the_start(planned):
    plan = await planned(agents=["missing", "x", "missing"], standby="s")

    assert holders(plan.everyone) == "s x s s"
    assert [seat.name for seat in plan.seats] == ["optimistic", "skeptical", "practical"]
    assert (len(plan.notices), unused_standbys(plan)) == (2, [])
    assert "seat optimistic from missing: missing needs the program" in plan.notices[0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"standby": ["x"]}, "^standby: x already holds every seat"),
        ({"standby": ["nobody"]}, "unknown agent 'nobody'"),
        ({"standby": ["s", "missing"]}, "^standby: missing needs the program"),
        ({"standby": ["narrow"], "topic": "Why? " * 4_000}, "^standby: .* narrow .* has room for"),
        (
            {"standby": ["s"], "agents": ["priced"], "budget_usd": 1},
            "^standby: .*price of s is not",
        ),
        ({"standby": ["s"], "agents": ["priced"], "settings": "[cap]\nbudget_usd = 1\n"}, "caps"),
        ({"standby": [{"agent": "s", "name": "Ops"}]}, "^standby: it gets the name"),
        (
            {"standby": ["s"], "agents": ["missing", "claude"]},
            "No standby is left for seat skeptical",
        ),
    ],
)
async def test_a_standby_that_could_not_serve_is_refused(planned, options, said):
    with pytest.raises(BadInputError, match=said):
        await planned(**{"agents": ["x"]} | options)


@pytest.fixture
def api_that_answers():
    """Makes the config of an agent `api` whose server gives every request one status."""

    class Handler(BaseHTTPRequestHandler):
        status = 0

        def do_GET(self):
            self.send_error(self.status)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()

        def config(status):
            Handler.status = status
            url = f"http://127.0.0.1:{server.server_port}/v1"
            return f'[agents.api]\nkind = "openai"\nbase_url = "{url}"\ncontext_tokens = 8000\n'

        yield config
        server.shutdown()


@pytest.mark.parametrize("status", [429, 503])
async def test_an_outage_at_the_start_stops_no_debate(planned, api_that_answers, status):
    as_standby = await planned(api_that_answers(status), agents=["x"], standby=["api"])
    as_seat = await planned(api_that_answers(status), agents=["api", "x"], standby=["s"])

    assert (holders(as_standby.standbys), holders(as_seat.seats)) == ("api", "s x")
    assert as_standby.notices == [
        "Standby: api could not be checked, and is tried if it is needed: "
        f"it could not list its models (HTTP {status})."
    ]


@pytest.mark.parametrize(
    ("status", "options", "said"),
    [
        (404, {"standby": ["api"]}, "^standby: api has no model"),
        (503, {"standby": ["api"], "topic": "Why? " * 10_000}, "^standby: .* api .* has room for"),
        (503, {"agents": ["api"]}, "^api could not list its models"),
    ],
)
async def test_an_outage_excuses_nothing_else(planned, api_that_answers, status, options, said):
    with pytest.raises(BadInputError, match=said):
        await planned(api_that_answers(status), **{"agents": ["x"]} | options)


async def test_the_default_panel_leaves_out_a_standby_while_two_agents_remain(home):
    three = "".join(SCRIPTED.replace("scripted]", f"{name}]") for name in "xyz")
    (home.path / "config.toml").write_text(three)

    async def seats(*standby):
        settings = Settings(home.env)
        config = settings.complete(DebateConfig(topic="Q?", standby=list(standby)))
        return {s.agent for s in (await Planner(AgentRegistry(settings)).plan("", config)).seats}

    assert await seats("x") == await seats("x", "y") == {"y", "z"}


async def test_a_standby_in_the_defaults_or_a_panel_is_not_called_when_agents_are_named(planned):
    settings = '[defaults]\nagents = ["x"]\nstandby = ["s"]\n[panels.ci]\nstandby = ["t:big"]\n'

    assert holders((await planned(settings)).standbys) == "s"
    assert holders((await planned(settings, panel="ci")).standbys) == "t:big"
    assert (await planned(settings, agents=["x"], panel="ci")).standbys == []


async def test_a_review_is_cut_to_fit_the_standby(planned):
    review = {
        "protocol": "review",
        "agents": ["x"],
        "files": [{"name": "a", "text": "Ab.\n" * 3_000}],
    }

    assert len((await planned(**review)).review.parts) == 1
    assert len((await planned(**review, standby=["narrow"])).review.parts) > 1


def test_a_dry_run_shows_the_standby_and_counts_none_of_its_calls(home):
    flags = ("Q?", "-a", "priced", "--dry-run")

    estimate = home.json(*flags, "--standby", "scripted:spare")

    assert [(seat["agent"], seat["model"]) for seat in estimate["standbys"]] == [
        ("scripted", "spare")
    ]
    assert estimate["most"] == home.json(*flags)["most"]
    assert "standby" in home.debate(*flags, "--standby", "scripted").out
