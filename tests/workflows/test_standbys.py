"""A standby takes the seat of an agent that cannot go on, from the turn that failed."""

import json

import pytest

from durable_debate import DebateClient, DebateConfig, ForkOptions
from durable_debate.models.plan import Speaker
from support.homes import says
from support.records import ended, event_of

DEAD = {"exit": 2, "stderr": "Invalid API key"}
LIMITED = "Rate limit reached. Try again in 2h."
UNREADABLE = "Hard to say.\nIt depends."
HEALTHY = {"*/ask/*": "For the locks.", "*/grouping/*": "SAME: none", "*": says("yes")}


@pytest.fixture
def panel(shared_home):
    """Makes a config in which seat `a` follows some steps, `b` and `c` are healthy."""

    def make(steps, spare=HEALTHY, spare_agent="scripted", **options):
        first, others, standby = map(shared_home.script, (steps, HEALTHY, spare))
        config = {
            "topic": "Ship it?",
            "choices": ["yes", "no"],
            "agents": [*first.seats("a"), *others.seats("bc")],
            "standby": [f"{spare_agent}:{standby.folder.name}"],
        }
        return DebateConfig(**config | options), first, standby

    return make


@pytest.fixture
def held(panel):
    async def run(steps, **options):
        config, first, standby = panel(steps, **options)
        return await DebateClient().run(config), first, standby

    return run


def speaker(script, agent="scripted"):
    return Speaker(agent=agent, model=script.folder.name)


def rewrite(script, steps):
    (script.folder / "script.json").write_text(json.dumps(steps))


async def fork_of(record, **options):
    return await ended(await DebateClient().fork(record.debate_id, ForkOptions(**options)))


async def test_a_standby_that_is_not_needed_is_never_called(held):
    record, _, standby = await held(HEALTHY, resolution="synthesis")
    await DebateClient().ask(record.debate_id, "Why?")

    assert (record.outcome, standby.calls()) == ("consensus", [])
    assert record.notices == [shared.notice for shared in record.shared_models]


async def test_the_seat_keeps_its_name_perspective_and_history(held):
    steps = {"*/opening/*": says("no", "The locks are untested."), "*": DEAD}
    record, first, standby = await held(steps, consensus="off")

    assert first.keys() == ["a/opening/0", "a/rebuttal/1"]
    assert standby.keys() == ["a/rebuttal/1", "a/rebuttal/2"]
    assert standby.calls()[0].prompt == first.calls()[1].prompt
    assert "The locks are untested." in standby.calls()[0].prompt
    assert [
        (t.model, t.success, t.handed_to, t.stands_in_for) for t in record.turns if t.seat == "a"
    ] == [
        (first.folder.name, True, None, None),
        (first.folder.name, False, speaker(standby), None),
        (standby.folder.name, True, None, speaker(first)),
        (standby.folder.name, True, None, speaker(first)),
    ]
    assert (record.outcome, record.degraded) == ("consensus", False)
    (notice,) = [notice for notice in record.notices if "took over" in notice]
    assert notice.startswith(f"The standby {standby.agent} took over seat a from {first.agent}: ")
    assert "Invalid API key" in notice


@pytest.mark.parametrize(("failure", "calls"), [({"exit": 1}, 3), (LIMITED, 1), (DEAD, 1)])
async def test_each_kind_of_lasting_failure_is_handed_over(held, failure, calls):
    record, first, standby = await held({"*": failure})

    assert (len(first.calls()), standby.keys()) == (calls, ["a/opening/0"])
    assert record.outcome == "consensus"


@pytest.mark.parametrize("failure", [{"exit": 1}, "Rate limit reached. Try again in 1s."])
async def test_a_failure_that_passes_is_not(held, failure):
    record, _, standby = await held({"*": [failure, says("yes")]})

    assert (record.outcome, standby.calls()) == ("consensus", [])


async def test_an_agent_that_hangs_is_not_tried_again_in_the_standbys_time(panel):
    config, first, standby = panel({"*": {"gate": "never"}}, deadline=14)
    hanging = config.agents[0].copy_with(timeout_seconds=5)
    record = await DebateClient().run(config.copy_with(agents=[hanging, *config.agents[1:]]))

    assert (len(first.calls()), len(standby.calls()), record.outcome) == (1, 1, "consensus")


async def test_a_deadline_or_a_cancel_calls_no_standby(panel, held):
    late, _, standby = await held({"*": {"gate": "never"}}, deadline=4)
    config, first, other = panel({"*": {"gate": "never"}})
    debate_id = await DebateClient().start(config)
    await first.reached()
    await DebateClient().cancel(debate_id)

    assert (late.stop_reason, (await ended(debate_id)).status) == ("deadline", "cancelled")
    assert standby.calls() == other.calls() == []


async def test_a_standby_has_its_own_settings_but_the_stages_temperature(panel):
    config, _, standby = panel(
        {"*/grouping/*": DEAD, "*": says("Wait a week")}, choices=None, rounds=0
    )
    first = config.agents[0].copy_with(temperature=1.0, max_tokens=500)
    own = config.standby[0].copy_with(temperature=0.25, max_tokens=900)
    await DebateClient().run(config.copy_with(agents=[first, *config.agents[1:]], standby=[own]))

    asked = [
        (c.stage, c.env["DEBATE_TEMPERATURE"], c.env["DEBATE_MAX_TOKENS"]) for c in standby.calls()
    ]
    assert [(stage, float(heat), most) for stage, heat, most in asked] == [
        ("grouping", 0, "900"),
        ("conclusion", 0.25, "900"),
    ]


async def test_a_standby_that_fails_gives_way_to_the_next_and_then_the_seat_is_lost(
    shared_home, held
):
    broken, last = shared_home.script({"*": DEAD}), shared_home.script(HEALTHY)
    saved, first, _ = await held({"*": DEAD}, standby=[broken.agent, last.agent])
    lost, _, standby = await held({"*": DEAD}, spare={"*": DEAD}, consensus="off")

    assert (saved.degraded, len(broken.calls()), len(last.calls())) == (False, 1, 1)
    assert saved.turns[-1].stands_in_for == speaker(first)
    assert (lost.status, lost.degraded, standby.keys()) == ("completed", True, ["a/opening/0"])
    (last_failure,) = [turn for turn in lost.turns if not (turn.success or turn.handed_to)]
    assert last_failure.error_message.startswith("No standby is left. ")


async def test_one_standby_takes_every_seat_of_one_agent(shared_home, held):
    down = shared_home.script({"*": DEAD})
    record, _, standby = await held(HEALTHY, agents=down.seats(), resolution="synthesis")

    assert (record.outcome, record.decided_by) == ("consensus", "synthesis")
    assert (len(down.calls()), len(standby.calls())) == (3, 4)


@pytest.mark.parametrize("repair", [DEAD, UNREADABLE])
async def test_a_reply_that_stays_unread_is_asked_of_the_standby_anew(held, repair):
    record, first, standby = await held({"*/opening/*": UNREADABLE, "*": repair})
    fork = await fork_of(record, rounds=0)

    assert (first.keys(), standby.keys()) == (["a/opening/0", "a/repair/0"], ["a/opening/0"])
    assert standby.calls()[0].prompt == first.calls()[0].prompt
    assert [t.model for t in record.turns if t.seat == "a" and t.answer] == [standby.folder.name]
    assert (record.outcome, fork.outcome) == ("consensus", "consensus")


async def test_a_seat_that_abstains_keeps_its_agent(held):
    record, _, standby = await held({"*": "I cannot tell.\nMISSING: the test results"}, rounds=0)

    assert (record.outcome, standby.calls()) == ("majority", [])


async def test_an_unread_reply_still_counts_for_the_quorum_if_the_standby_fails(held):
    record, first, standby = await held({"*": UNREADABLE}, spare={"*": DEAD}, quorum=3, rounds=0)
    fork = await fork_of(record, rounds=0)

    assert (record.status, fork.status) == ("completed", "completed")
    assert (len(first.calls()), len(standby.calls())) == (2, 1)


async def test_a_rate_limited_agent_gets_its_seat_back_when_no_standby_is_left(held):
    record, first, standby = await held({"*": [LIMITED, says("yes")]}, spare={"*": DEAD})

    assert (record.outcome, record.degraded) == ("consensus", False)
    assert (len(first.calls()), len(standby.calls())) == (2, 1)
    assert [t.stands_in_for for t in record.turns if t.seat == "a" and t.success] == [None]
    assert any(f"{first.agent} got seat a back" in notice for notice in record.notices)


async def test_a_seat_goes_back_only_once(held):
    record, first, standby = await held({"*": LIMITED}, spare={"*": LIMITED}, deadline=600)

    assert (record.degraded, len(first.calls()), len(standby.calls())) == (True, 2, 1)


async def test_a_free_standby_is_asked_when_the_budget_has_no_room_for_a_retry(shared_home):
    broken = shared_home.script({"*": {"exit": 1, "fill": True, "stderr": "connection reset"}})
    healthy, standby = shared_home.script(HEALTHY), shared_home.script(HEALTHY)
    config = DebateConfig(
        topic="Ship it?",
        choices=["yes", "no"],
        agents=[*broken.seats("a", "priced"), *healthy.seats("bc", "free")],
        standby=[f"free:{standby.folder.name}"],
        budget_usd=0.05,
    )

    record = await DebateClient().run(config)

    (failed,) = [turn for turn in record.turns if not turn.success]
    assert "no room for another try. It said: connection reset" in failed.error_message
    assert (record.outcome, standby.keys()) == ("consensus", ["a/opening/0"])


@pytest.mark.parametrize(
    "protocol", ["classic", "council", "duel", "panel", "parliament", "reflection"]
)
async def test_every_protocol_goes_on_without_its_agent(shared_home, protocol):
    down = shared_home.script({"*": DEAD})
    standby = shared_home.script({"*/judging/*": {"rate": {"": 5}}, **HEALTHY})
    topic = {"title": "Ship it?", "description": "The plan is to ship on Friday."}
    config = DebateConfig(
        topic=topic, protocol=protocol, agents=[down.agent], standby=[standby.agent]
    )
    record = await DebateClient().run(config)

    assert (record.status, record.error_message, record.degraded) == ("completed", None, False)
    assert all(turn.success or turn.handed_to for turn in record.turns)
    assert len(down.calls()) == len({call.seat for call in down.calls()})
    assert bool(record.judging) == (protocol == "panel")


@pytest.mark.parametrize("failure", [DEAD, LIMITED])
async def test_a_named_moderator_is_replaced_and_the_standby_is_asked(shared_home, held, failure):
    named = shared_home.script({"*": failure})
    record, _, standby = await held(HEALTHY, moderator=named.agent, resolution="synthesis")
    ask = await DebateClient().ask(record.debate_id, "Why?")

    assert (record.decided_by, record.error_message) == ("synthesis", None)
    assert [call.stage for call in standby.calls()] == ["conclusion", "ask"]
    assert (len(named.calls()), ask.model) == (1, standby.folder.name)


async def test_an_ask_goes_to_the_standby_if_the_moderator_has_failed_since(shared_home, held):
    named = shared_home.script(HEALTHY | {"*/ask/*": LIMITED})
    record, _, standby = await held(HEALTHY, moderator=named.agent, resolution="synthesis")

    assert (await DebateClient().ask(record.debate_id, "Why?")).model == standby.folder.name


async def test_after_its_standby_an_unnamed_moderator_goes_to_another_seat(held):
    steps = {"a/*": says("yes"), "*": DEAD}
    record, first, standby = await held(steps, spare={"*": DEAD}, resolution="synthesis")

    assert (record.decided_by, standby.keys()) == ("synthesis", ["moderator/conclusion/0"])
    assert len(first.calls(seat="moderator")) == 1
    assert any("agent of seat b took over" in notice for notice in record.notices)


@pytest.mark.parametrize(
    ("other", "budget_usd", "calls"),
    [("free", 0.03, 1), ("free", 0.002, 0), ("priced", 0.06, 1)],
    ids=["cut to fit", "no room", "room once the others have ended"],
)
async def test_a_budget_holds_at_the_standbys_price(shared_home, other, budget_usd, calls):
    down = shared_home.script({"*": DEAD})
    others = shared_home.script({"*": {"sleep": 1, "text": says("yes")}})
    standby = shared_home.script({"*": {"fill": True, "text": says("yes")}})
    config = DebateConfig(
        topic="Ship it?",
        choices=["yes", "no"],
        agents=[*down.seats("a", "free"), *others.seats("bc", other)],
        standby=[f"priced:{standby.folder.name}"],
        budget_usd=budget_usd,
    )

    record = await DebateClient().run(config)

    assert (len(standby.calls()), record.degraded) == (calls, not calls)
    assert calls * budget_usd / 2 <= record.cost_usd <= budget_usd
    assert ("no room for the standby" in record.turns[0].error_message) == (not calls)


async def test_a_fork_repays_no_call_and_gives_the_first_agent_its_seat_back(held):
    record, first, standby = await held({"*": DEAD}, resolution="synthesis")
    same = await fork_of(record, rounds=0)
    assert all(turn.reused and turn.success for turn in same.turns)
    assert any("took over seat a" in notice for notice in same.notices)

    rewrite(first, HEALTHY)
    await fork_of(record, rounds=1)

    assert standby.keys() == ["a/opening/0", "moderator/conclusion/0"]
    assert first.keys() == ["a/opening/0", "a/rebuttal/1", "moderator/conclusion/1"]


async def test_a_fork_hands_over_again_or_to_the_agent_that_replaces_the_standby(shared_home, held):
    record, _, standby = await held({"*": DEAD}, spare_agent="priced")
    other = shared_home.script(HEALTHY)

    assert not (await fork_of(record)).degraded
    assert not (await fork_of(record, replace={"priced": other.agent})).degraded
    assert (standby.keys(), other.keys()) == (["a/opening/0", "a/rebuttal/1"], ["a/rebuttal/1"])


async def test_a_fork_can_add_a_standby_for_a_lost_seat(held):
    record, _, standby = await held({"*": DEAD}, standby=None)
    fork = await fork_of(record, standby=[standby.agent])

    assert (record.degraded, fork.degraded, standby.keys()) == (True, False, ["a/rebuttal/1"])


async def test_a_new_worker_repeats_no_call_around_a_takeover(home):
    first, others = home.script({"*": DEAD}), home.script(HEALTHY)
    standby = home.script({"*": {"gate": "go", "text": says("yes")}})
    seats = ("-a", first.agent, "-a", others.agent, "--standby", standby.agent)
    debate_id = home.debate("Ship it?", *seats, "--choices", "yes,no", "--detach").out.strip()
    await standby.reached()
    home.debate("pause", debate_id)
    standby.open_gate("go")
    home.debate("down")
    home.debate("resume", debate_id)

    assert home.json("watch", debate_id)["outcome"] == "consensus"
    assert [len(script.calls()) for script in (first, others, standby)] == [1, 1, 1]


async def test_watchers_are_told_of_the_standbys(panel):
    config, _, standby = panel(HEALTHY)
    planned = await event_of(await DebateClient().start(config), "debate.planned")

    assert [seat.speaker for seat in planned.standbys] == [speaker(standby)]
