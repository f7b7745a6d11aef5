"""A fork pays for no turn of the debate that it continues."""

import asyncio
import shutil

import pytest

from durable_debate import DebateClient, ForkOptions
from support.homes import says
from support.records import ended

YES_NO = ["yes", "no"]
TWO_TO_ONE = {"*/ballot/*": {"rank": "shown"}, "a/*": says("no"), "*": says("yes")}


async def fork(record, script, **options):
    """The fork's record, and the calls that it made, which must be within its estimate."""
    estimate = await DebateClient().estimate_fork(record.debate_id, ForkOptions(**options))
    debate_id = await DebateClient().fork(record.debate_id, ForkOptions(**options))
    calls = lambda: [c for c in script.calls() if c.env["DEBATE_ID"] == debate_id]  # noqa: E731
    forked = await ended(debate_id)
    # A conclusion is counted even where it turns out that the old one can be reused.
    made = sum(t.attempts > 0 or (t.role == "moderator" and not t.aside) for t in forked.turns)
    assert made - sum(call.stage == "repair" for call in calls()) <= estimate.most.calls
    assert made >= estimate.least.calls or forked.stop_reason in ("budget", "error")
    return forked, sorted(calls(), key=lambda call: call.key)


def keys(calls):
    return [call.key for call in calls]


def said(record):
    return [(t.seat, t.stage, t.round, t.text) for t in record.turns if t.success]


async def test_more_rounds_build_on_the_old_turns_even_after_a_consensus(debate):
    steps = {"*/opening/*": says("yes", "{seat} began."), "*": says("yes")}
    first, script = await debate(steps, choices=YES_NO, resolution="moderator")

    record, calls = await fork(first, script, rounds=2)

    assert keys(calls) == ["a/rebuttal/1", "b/rebuttal/1", "c/rebuttal/1", "moderator/conclusion/1"]
    assert "b began." in calls[0].prompt
    assert [turn.reused for turn in record.turns] == [True] * 3 + [False] * 4
    assert record.total_tokens == sum(turn.tokens for turn in record.turns[3:])
    assert (record.forked_from, record.opening_votes) == (first.debate_id, first.opening_votes)
    assert await DebateClient().get(first.debate_id) == first
    assert record.notices == [record.shared_models[0].notice]


async def test_a_dry_run_counts_only_the_calls_that_are_not_reused(debate, shared_home):
    first, script = await debate(TWO_TO_ONE, choices=YES_NO, rounds=1, vote_rule="borda")
    before = len(script.calls())
    (more := script.folder / "more.txt").write_text("More.")
    ballots = len(script.calls(stage="ballot"))

    def calls(*flags):
        estimate = shared_home.json("fork", first.debate_id, *flags, "--dry-run")
        return estimate["least"]["calls"], estimate["most"]["calls"]

    assert calls("--rounds", "2") == (3 + ballots, 6 + ballots)
    assert calls("--resolution", "moderator") == (1, 1)
    assert calls("--vote-rule", "condorcet") == (0, 0)
    assert calls("--rounds", "0", "-f", more) == (ballots, ballots)
    assert calls("And then?", "--choices", "a,b", "--resolution", "moderator") == (4, 7)
    assert len(script.calls()) == before
    assert shared_home.json("list", "--limit", "1")[0]["debate_id"] == first.debate_id


async def test_an_estimate_says_why_a_seat_that_failed_for_good_is_left_out(debate):
    first, _ = await debate({"b/*": {"exit": 2}, "*": says("yes")}, choices=YES_NO)

    estimate = await DebateClient().estimate_fork(first.debate_id, ForkOptions())

    assert [seat.name for seat in estimate.seats] == ["a", "c"]
    assert any("--replace b=AGENT" in notice for notice in estimate.notices)


async def test_another_resolution_pays_only_for_that_and_ballots_serve_another_rule(debate):
    first, script = await debate(TWO_TO_ONE, choices=YES_NO, rounds=1)

    ruled, calls = await fork(first, script, resolution="moderator")
    assert (ruled.decided_by, keys(calls)) == ("moderator", ["moderator/conclusion/1"])

    borda, calls = await fork(ruled, script, vote_rule="borda")
    assert {call.stage for call in calls} == {"ballot"}

    condorcet, calls = await fork(borda, script, vote_rule="condorcet")
    assert (calls, condorcet.total_tokens, condorcet.cost_usd) == ([], 0, 0)
    assert (condorcet.decided_by, said(condorcet)) == ("voting", said(borda))

    files = [{"name": "new.txt", "text": "New evidence."}]
    informed, calls = await fork(condorcet, script, resolution="voting", files=files)
    assert informed.config.vote_rule == "condorcet"
    assert [call.stage for call in calls if "New evidence." in call.prompt] == ["ballot"] * 6


async def test_a_new_judges_scores_get_a_new_conclusion_and_the_same_scores_do_not(
    debate, shared_home
):
    def judge(favourite):
        return shared_home.script({"*": {"rate": {f"{favourite} wrote": 9, ">": 1}}}).agent

    steps = {"moderator/*": says("a"), "*": says("{seat}", "{seat} wrote this.")}
    first, script = await debate(
        steps,
        protocol="panel",
        judges=[judge("a")],
        top_k=1,
        resolution="moderator",
        choices=list("abc"),
    )

    _, calls = await fork(first, script, replace={"fact-checker": judge("a")})
    assert calls == []
    record, calls = await fork(first, script, replace={"fact-checker": judge("c")})
    assert (record.judging.winner, "c wrote this." in calls[0].prompt) == ("c", True)


async def test_a_word_that_came_too_late_is_heard_in_a_fork_and_stays_private(begin, shared_home):
    steps = {"*/synthesis/*": {"gate": "go", "text": says("yes")}, "*": says("yes")}
    own = shared_home.script(steps)
    debate_id, _ = await begin({}, agents=[own.agent], protocol="classic")
    await own.reached(stage="synthesis")
    assert "too late" in await DebateClient().pause(debate_id)
    await DebateClient().say(debate_id, "A secret.", to="FOR")
    own.open_gate("go")
    first = await ended(debate_id)

    record, calls = await fork(first, own)
    assert (keys(calls), "A secret." in calls[0].prompt, record.notices) == (
        ["SYNTHESIS/synthesis/0"],
        True,
        [record.shared_models[0].notice],
    )
    _, calls = await fork(first, own, topic="And then?")
    assert [call.seat for call in calls if "A secret." in call.prompt] == ["FOR", "SYNTHESIS"]


async def test_a_fork_goes_on_under_the_budget_that_stopped_its_parent_or_says_that_it_cannot(
    debate,
):
    first, script = await debate(TWO_TO_ONE, choices=YES_NO, rounds=9, budget_tokens=3_000)

    record, calls = await fork(first, script)
    assert (first.stop_reason, record.rounds > first.rounds) == ("budget", True)
    starved, calls = await fork(first, script, budget_tokens=10)
    assert (starved.status, starved.stop_reason, calls) == ("failed", "budget", [])
    _, calls = await fork(first, script, moderator=script.agent)
    assert [call.stage for call in calls] == ["conclusion"]
    assert (await fork(first, script, budget_tokens=0))[0].rounds == 9


async def test_a_failed_debate_goes_on_with_a_replaced_agent_from_the_seats_that_failed(
    debate, shared_home
):
    first, script = await debate({"a/*": says("yes"), "*": {"exit": 2}}, choices=YES_NO)
    other = shared_home.script({"*": says("yes")})

    record, calls = await fork(first, script, replace={"b": other.agent, "c": other.agent})

    assert (first.status, record.outcome, calls) == ("failed", "consensus", [])
    assert other.keys() == ["b/opening/0", "c/opening/0"]


async def test_a_cancelled_debate_goes_on_in_mid_round_with_what_was_said_to_it(begin):
    steps = {
        "c/opening/0": {"gate": "go", "text": says("yes")},
        "c/rebuttal/1": [{"gate": "never"}, says("yes")],
    }
    debate_id, script = await begin(steps | TWO_TO_ONE, choices=YES_NO)
    client = DebateClient()
    await script.reached(3)
    await client.say(debate_id, "Mind the gap.")
    script.open_gate("go")
    async for event in client.watch(debate_id):
        if event.type == "turn.finished" and len((await client.get(debate_id)).turns) == 6:
            break
    await script.reached(seat="c", round=1)

    record, calls = await fork(await client.cancel(debate_id), script)

    assert keys(calls) == ["a/rebuttal/2", "b/rebuttal/2", "c/rebuttal/1", "c/rebuttal/2"]
    assert all("Mind the gap." in call.prompt for call in calls)
    assert (record.status, record.degraded, len(record.turns)) == ("completed", False, 10)


async def test_a_round_that_later_ones_rest_on_stays_as_it_was(debate):
    steps = {"c/opening/*": {"exit": 2}, "a/opening/*": "No idea.", "a/repair/*": says("Redis")}
    steps |= {"a/*": says("Redis"), "b/*": says("Kafka"), "*/conclusion/*": says("P1")}
    first, script = await debate(steps, rounds=1)

    record, calls = await fork(first, script)

    assert keys(calls) == ["a/rebuttal/2", "b/rebuttal/2", "moderator/conclusion/2"]
    assert record.standings[:2] == [
        s.copy_with(last_turn=n.last_turn)
        for s, n in zip(first.standings, record.standings, strict=False)
    ]
    assert {"repair", "grouping"} <= {turn.stage for turn in record.turns if turn.reused}


async def test_a_follow_up_opens_anew_and_is_shown_how_the_debate_ended(debate):
    first, script = await debate({"*": says("yes", "Only {seat} knew.")}, choices=YES_NO)

    record, calls = await fork(first, script, topic="And then?")

    assert (record.topic.title, record.config.choices) == ("And then?", None)
    assert all(text in calls[0].prompt for text in ("Which one?", "Only c knew.", "verdict: yes"))
    assert not any(turn.reused for turn in record.turns)


@pytest.mark.parametrize("protocol", ["classic", "panel", "parliament", "council", "duel"])
async def test_every_protocol_stopped_by_its_budget_is_finished_with_no_call_twice(
    debate, shared_home, protocol
):
    reply = says(
        "yes", "CHALLENGE: deontological: What would you do then?\n\n" + "Plain words. " * 60
    )
    script = shared_home.script({"*/judging/*": {"rate": {">": 7}}, "*": reply})
    options = {"agents": [script.agent], "protocol": protocol, "consensus": "off"}
    whole, _ = await debate({}, **options)
    cut, _ = await debate({}, **options, budget_tokens=max(whole.total_tokens // 2, 1_500))

    record, calls = await fork(cut, script, budget_tokens=10**6)

    assert (cut.stop_reason, record.stop_reason) == ("budget", whole.stop_reason)
    spoken = {
        f"{t.seat}/{t.stage}/{t.round}" for t in cut.turns if t.role == "debater" and not t.aside
    }
    assert spoken
    assert not spoken & set(keys(calls))
    speeches = [
        sorted(s for s, t in zip(said(r), r.turns, strict=True) if not t.aside)
        for r in (record, whole)
    ]
    assert speeches[0] == speeches[1]


async def test_a_fork_needs_only_the_record_however_long_its_texts(debate, shared_home):
    steps = {"*": {"pad": 100_000, "text": says("yes")}}
    files = [{"name": "big.txt", "text": "A needle. " * 30_000}]
    first, script = await debate(steps, choices=YES_NO, files=files)
    stored = shared_home.path / "debates" / f"{first.debate_id}.json"
    kept = stored.read_bytes()
    await DebateClient().delete(first.debate_id)
    shutil.rmtree(shared_home.path / "texts" / first.debate_id, ignore_errors=True)
    stored.write_bytes(kept)

    record = shared_home.json("fork", first.debate_id, "--rounds", "1")

    assert [turn["text"] for turn in record["turns"][:3]] == [turn.text for turn in first.turns]
    assert all("A needle." in call.prompt for call in script.calls(round=1))
    assert len(script.calls()) == 6


async def test_a_fork_that_cannot_be_is_refused(debate, begin):
    first, script = await debate({"*": says("yes")}, choices=YES_NO, protocol="parliament")
    for options, message in [
        ({"rounds": 1}, "no rounds to add"),
        ({"replace": {"z": "claude"}}, "unknown seat or agent 'z'"),
        ({"choices": ["a", "b"]}, "follow-up"),
        ({"resolution": "synthesis"}, "no conclude stage"),
    ]:
        with pytest.raises(ValueError, match=message):
            await fork(first, script, **options)
    running, _ = await begin({"*": {"gate": "never"}})
    with pytest.raises(ValueError, match="still running"):
        await DebateClient().fork(running)
    await DebateClient().cancel(running)


PARTS = "CLAIM: It will do.\nGROUNDS: The tests all pass.\nRISK: Load may be high."


def speaking(words):
    return {"*/judging/*": {"rate": {">": 7}}, "*": says("yes", f"{words}\n{PARTS}")}


@pytest.mark.parametrize(
    ("protocol", "seat", "spoken", "repeated"),
    [
        ("classic", "a", "a/for/0", {"against"}),
        ("classic", "b", "b/against/0", set()),
        ("parliament", "b", "b/converge/2", set()),
        ("panel", "b", "b/revision/1", {"judging"}),
        ("reflection", "b", "b/critique/0", set()),
        ("rounds", "b", "b/opening/0", set()),
    ],
)
async def test_a_replaced_seat_speaks_though_no_round_is_left(
    debate, shared_home, protocol, seat, spoken, repeated
):
    topic = {"title": "Ship?", "description": "The result: ship it."}
    moderator = shared_home.script(speaking("In sum."))
    first, old = await debate(
        speaking("An old voice."),
        "ab" if protocol == "classic" else "abc",
        topic=topic,
        protocol=protocol,
        moderator=moderator.agent,
    )
    new = shared_home.script(speaking("A new voice."))
    no_rounds = {"rounds": 0} if protocol == "rounds" else {}

    record, calls = await fork(first, old, replace={seat: new.agent}, **no_rounds)

    assert (record.status, new.keys()) == ("completed", [spoken])
    assert {call.stage for call in calls} == repeated
    assert "A new voice." in next(p.text for p in record.positions if p.seat == seat)
    closing = [] if protocol == "parliament" else moderator.calls()[-1:]
    assert all("A new voice." in call.prompt for call in [*calls, *closing])


async def test_the_synthesis_of_classic_is_replaced_by_its_name(debate, shared_home):
    first, old = await debate(speaking("Old."), "ab", protocol="classic")
    new = shared_home.script(speaking("New."))

    _, calls = await fork(first, old, replace={"SYNTHESIS": new.agent})

    assert (calls, new.keys()) == ([], ["SYNTHESIS/synthesis/0"])


async def test_a_replaced_seat_that_was_spared_is_asked(debate, shared_home):
    first, old = await debate({"*": says("yes")}, choices=YES_NO, escalate=True)
    new = shared_home.script({"*": says("yes")})

    _, calls = await fork(first, old, replace={"c": new.agent})

    assert (calls, new.keys()) == ([], ["c/opening/0"])


async def refused(record, **options):
    """A fork that the worker turns down, as `claude` is not installed. Nobody watches it."""
    client = DebateClient()
    debate_id = await client.fork(record.debate_id, ForkOptions(replace={"b": "claude"}, **options))
    while (refusal := await client.get(debate_id)).is_open:
        await asyncio.sleep(0.05)
    assert (refusal.status, refusal.turns) == ("failed", [])
    return refusal


async def test_a_fork_of_refused_forks_does_what_they_were_to_do_and_no_more(debate):
    first, script = await debate(TWO_TO_ONE, choices=YES_NO, rounds=1)
    files = [{"name": "new.txt", "text": "New evidence."}]
    twice = await refused(await refused(first, rounds=2, files=files))

    record, calls = await fork(twice, script, replace={"b": script.agent})

    assert keys(calls) == [f"{seat}/rebuttal/{round}" for seat in "abc" for round in (2, 3)]
    assert all("New evidence." in call.prompt for call in calls)
    assert said(record)[:6] == said(first)


async def test_a_fork_of_one_that_had_no_budget_holds_the_round_that_was_asked_for(debate):
    first, script = await debate({"*": says("yes")}, choices=YES_NO)
    starved, _ = await fork(first, script, budget_tokens=10)

    _, calls = await fork(starved, script, budget_tokens=0)

    assert keys(calls) == ["a/rebuttal/1", "b/rebuttal/1", "c/rebuttal/1"]


async def test_a_refused_follow_up_takes_no_turn_on_the_old_question(debate):
    first, script = await debate({"*": says("yes")}, choices=YES_NO)
    follow_up = await refused(first, topic="And then?", choices=YES_NO)

    record, calls = await fork(follow_up, script, replace={"b": script.agent})

    assert (record.topic.title, len(calls)) == ("And then?", 3)
    assert not any(turn.reused for turn in record.turns)


async def test_a_refused_fork_whose_parent_is_deleted_says_so_and_begins_anew(debate):
    first, script = await debate({"*": says("yes")}, choices=YES_NO)
    orphan, notices = await refused(first), []
    client = DebateClient(on_notice=notices.append)
    await client.delete(first.debate_id)

    options = ForkOptions(replace={"b": script.agent})
    record = await ended(await client.fork(orphan.debate_id, options))

    assert (record.status, len(script.calls())) == ("completed", 6)
    assert f"{first.debate_id} is gone, so its turns cannot be reused." in notices
