"""A verdict says what each speaker said, and no more."""

import pytest

from durable_debate import DebateClient, DebateConfig
from durable_debate.reports.export import document
from support.homes import says


@pytest.mark.parametrize(
    ("answers", "closed"),
    [(["$5", "£5", "€5"], False), (["$5", "£5", "€5"], True), (["BB", "Bb", "bb"], True)],
)
async def test_answers_that_differ_in_a_currency_or_in_case_stay_apart(debate, answers, closed):
    steps = {f"{seat}/opening/0": says(answer) for seat, answer in zip("abc", answers, strict=True)}
    choices = answers if closed else None
    record, _ = await debate(steps, rounds=0, resolution="voting", choices=choices)

    assert (record.outcome, list(record.votes)) == ("split", answers)


async def test_grouped_seats_keep_their_words_and_the_headline_is_the_moderators(debate):
    steps = {
        "a/*": says("Soon, after one fix"),
        "b/*": says("Hold the release"),
        "c/*": says("Wait for the fix"),
        "*/grouping/*": "SAME: P1 = P2 = P3",
        "*": says("P1", "Keep the release back until the fix is in. The tests fail."),
    }
    record, _ = await debate(steps)

    assert record.headline == "Keep the release back until the fix is in."
    assert [position.answer for position in record.positions] == [
        *("Soon, after one fix", "Hold the release", "Wait for the fix")
    ]
    assert (record.outcome, record.dissent) == ("consensus", [])
    assert "b (as “Hold the release”)" in document(record, "text")


async def test_support_with_an_amendment_is_no_dissent_and_the_verdict_lists_it(debate):
    steps = {
        "c/opening/0": says("Use a file"),
        "c/rebuttal/*": says("P1, with a nightly backup"),
        "b/rebuttal/*": f"{says('P1')}\nMISSING: the expected load",
        "*/grouping/*": "none",
        "*": says("Use a database"),
    }
    record, _ = await debate(steps, resolution="voting")

    assert (record.outcome, record.dissent) == ("consensus", [])
    assert [(a.seat, a.text) for a in record.amendments] == [("c", "with a nightly backup")]
    assert [(m.seat, m.text) for m in record.missing] == [("b", "the expected load")]
    assert "AMENDMENTS\n- c: with a nightly backup" in document(record, "text")


async def test_two_models_that_each_favour_their_own_draft_tie(shared_home):
    def favouring(own):
        rate = {"rate": {own: 9, ">": 3}}
        return shared_home.script({"*/judging/*": rate, "*": says(own, f"Use {own} here.")}).agent

    agents = [favouring("Redis"), favouring("SQLite")]
    config = DebateConfig(topic="Q?", agents=agents, protocol="panel", resolution="voting")
    record = await DebateClient().run(config)

    assert (record.answer, record.judging.winner) == (None, None)


async def test_prompts_share_their_start_and_put_the_question_around_long_material(debate):
    files = [{"name": "design.md", "text": "A long design. " * 300}]
    _, script = await debate({"*": says("yes")}, files=files, protocol="council")

    prompts = [call.prompt for call in script.calls(stage="framing") + script.calls(round=0)]
    shared = {prompt.rpartition("A long design.")[0] for prompt in prompts if "design" in prompt}
    last = script.calls(seat="b")[0].prompt
    assert len(shared) == 1
    assert last.count("> Which one?") == 2
    assert last.rindex("> Which one?") > last.rindex("A long design.")
    assert "Use at most 800 words." in last
