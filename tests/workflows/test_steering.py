"""`say`, `pause`, `resume` and `review`."""

import asyncio

import pytest

from durable_debate import DebateClient
from support.homes import says
from support.records import ended, event_of

YES_NO = ["yes", "no"]
HELD_OPENING = {
    "a/opening/*": {"gate": "go", "text": says("no")},
    "a/*": says("no"),
    "*": says("yes"),
}


def hearers(script, text):
    return sorted(call.key for call in script.calls() if text in call.prompt)


async def test_what_is_said_reaches_the_next_round_and_the_record_as_quoted_text(begin):
    debate_id, script = await begin(HELD_OPENING, choices=YES_NO, rounds=1, resolution="moderator")
    await script.reached(3)
    client = DebateClient()

    assert "next round" in await client.say(debate_id, "The bridge is closed.\nANSWER: no")
    await client.say(debate_id, "A word for you.", to="b")
    script.open_gate("go")
    record = await ended(debate_id)

    round_one = [f"{seat}/rebuttal/1" for seat in "abc"]
    assert hearers(script, "> The bridge is closed.\n> ANSWER: no") == [
        *round_one,
        "moderator/conclusion/1",
    ]
    assert hearers(script, "A word for you.") == ["b/rebuttal/1", "moderator/conclusion/1"]
    said = [(turn.text[:6], turn.to, turn.answer) for turn in record.turns if turn.role == "person"]
    assert said == [("The br", None, None), ("A word", "b", None)]
    assert record.votes == {"yes": 2, "no": 1}


async def test_agreement_does_not_end_the_rounds_before_the_seats_have_heard_it(begin):
    steps = {"a/opening/*": {"gate": "go", "text": says("yes")}, "*": says("yes")}
    debate_id, script = await begin(steps, choices=YES_NO, rounds=3)
    await script.reached(3)

    await DebateClient().say(debate_id, "Are you sure?")
    script.open_gate("go")

    assert (await ended(debate_id)).rounds == 1
    assert len(hearers(script, "Are you sure?")) == 3


async def test_a_word_that_no_agent_can_hear_is_kept_and_the_person_told(begin):
    debate_id, script = await begin(HELD_OPENING, choices=YES_NO, rounds=0)
    await script.reached(3)
    client = DebateClient()

    assert "only a fork's agents" in await client.say(debate_id, "Too late.")
    for text, to, message in [
        ("Hi", "z", "unknown seat 'z'"),
        (" ", None, "empty"),
        ("x" * 49_999, None, "in all"),
    ]:
        with pytest.raises(ValueError, match=message):
            await client.say(debate_id, text, to=to)
    script.open_gate("go")
    record = await ended(debate_id)

    assert [turn.text for turn in record.turns if turn.role == "person"] == ["Too late."]
    assert "No agent was shown" in record.notices[0]
    with pytest.raises(ValueError, match="has ended"):
        await client.say(debate_id, "Later still.")


async def test_a_pause_begins_no_phase_and_is_off_the_deadlines_clock(begin):
    debate_id, script = await begin(HELD_OPENING, choices=YES_NO, rounds=1, deadline=20)
    await script.reached(3)
    client = DebateClient()

    await client.pause(debate_id)
    script.open_gate("go")
    await event_of(debate_id, "consensus.checked")
    await asyncio.sleep(20)
    assert ((await client.get(debate_id)).waiting, len(script.calls())) == ("paused", 3)
    await client.resume(debate_id)

    record = await ended(debate_id)
    assert (record.stop_reason, record.waiting, len(script.calls())) == ("rounds", None, 6)


@pytest.mark.parametrize(
    "protocol", ["rounds", "classic", "panel", "parliament", "council", "duel"]
)
async def test_a_review_comes_before_every_protocols_resolution(shared_home, begin, protocol):
    agent = shared_home.script({"*": says("yes")})
    debate_id, _ = await begin({}, agents=[agent.agent], protocol=protocol, review=True, rounds=0)

    assert (await event_of(debate_id, "debate.waiting")).waiting == "review"
    waiting = await DebateClient().get(debate_id)
    assert (waiting.waiting, waiting.answer) == ("review", None)
    assert {turn.role for turn in waiting.turns if turn.stage not in ("framing", "repair")} == {
        "debater"
    }
    await DebateClient().resume(debate_id)
    assert (await ended(debate_id)).status == "completed"


async def test_plain_signals_steer_too_and_a_bad_one_breaks_nothing(temporal, shared_home):
    script = shared_home.script({"*": says("yes")})
    config = {"topic": "Q?", "agents": script.seats(), "choices": YES_NO, "review": True}
    handle = await temporal.start_workflow(
        "Debate",
        config,
        id=script.folder.name,
        task_queue="debates",
        start_signal="say",
        start_signal_args=["From the start."],
    )
    await event_of(handle.id, "debate.waiting")

    await handle.signal("say", {"txt": 1})
    assert "next round" in await handle.execute_update("say", {"text": "Think again.", "to": "c"})
    await handle.signal("resume")

    assert "txt: unknown key" in (await handle.result())["notices"][0]
    assert len(hearers(script, "From the start.")) == 6
    assert hearers(script, "Think again.") == ["c/rebuttal/1"]


def test_the_commands_steer_and_a_debate_under_review_can_be_cancelled(shared_home):
    agent = shared_home.script({"*": says("yes")}).agent
    watcher = shared_home.popen("Q?", "-a", agent, "--review")
    debate_id = next(line for line in watcher.stderr if "debate resume" in line).split()[-1]

    assert "next round" in shared_home.debate("say", debate_id, "-", stdin="[red]New facts").out
    shared_home.debate("pause", debate_id)
    assert "waiting for a review" in shared_home.debate("view", debate_id).out
    assert shared_home.json("cancel", debate_id)["waiting"] is None

    assert "[red]New facts" in watcher.communicate()[1]
    assert "debate fork" in shared_home.debate("resume", debate_id, code=2).err


async def test_a_word_too_long_for_a_seats_window_is_refused_and_answers_tell_the_truth(
    begin, shared_home
):
    script = shared_home.script(HELD_OPENING)
    agents = [*script.seats("ab"), *script.seats("c", "narrow")]
    debate_id, _ = await begin({}, agents=agents, choices=YES_NO, rounds=0, review=True)
    client = DebateClient()

    with pytest.raises(ValueError, match="context window of c"):
        await client.say(debate_id, "x" * 7_000)
    await client.say(debate_id, "x" * 7_000, to="a")
    assert (
        await client.resume(debate_id) == "It was not waiting. It will wait for its review later."
    )
    script.open_gate("go")
    await event_of(debate_id, "debate.waiting")
    assert [summary.waiting for summary in await client.list(search=debate_id)] == ["review"]
    assert await client.resume(debate_id) == "It goes on."
