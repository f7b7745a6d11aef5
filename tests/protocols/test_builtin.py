"""For each protocol: the order of its calls, and what each prompt does and does not hold."""

import re
from itertools import groupby

import pytest

from durable_debate import DebateClient, DebateConfig
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.protocol import BUILT_IN_REVIEW
from durable_debate.planning.draft import draft_plan
from durable_debate.protocols import catalog
from durable_debate.reports import export
from durable_debate.settings import Settings
from support.homes import ROOT, says

YES_NO = ["yes", "no"]
MARK = "said-{seat}-{stage}-{round}"
PARTS = (
    "CLAIM",
    "GROUNDS",
    "RISK",
    "STAKES",
    "ASSUMPTIONS",
    "TERMS",
    "AGREEMENTS",
    "DISAGREEMENTS",
)
PARTS += ("RECOMMENDATION", "POINT", "COST", "STEELMAN", "REPLY", "BLIND SPOT")
WHOLE = "\n".join([MARK, *(f"{label}: some words here" for label in PARTS)])
SCORES = "SCORE: D1 = 7 | Fine.\nSCORE: D2 = 7 | Fine.\nSCORE: D3 = 7 | Fine."
EVERYONE = {"*/judging/*": SCORES, "*": says("yes", WHOLE)}
FRAMEWORKS = [
    *("utilitarian", "virtue_ethics", "deontological", "pragmatic", "libertarian"),
    *("communitarian", "cosmopolitan", "precautionary", "autonomy_centered", "care_ethics"),
]
TONES = ["respectful", "spirited", "heated"]


@pytest.fixture
def hold(shared_home):
    """Runs a protocol on one scripted agent, in the seats that the protocol gives it."""

    async def run(protocol, steps=(), **options):
        script = shared_home.script(
            dict(steps) | {k: v for k, v in EVERYONE.items() if k not in steps}
        )
        options = {"agents": [script.agent], "topic": "Ship?", **options}
        return await DebateClient().run(DebateConfig(protocol=protocol, **options)), script

    return run


def phases(script):
    return [(stage, len(list(calls))) for stage, calls in groupby(c.stage for c in script.calls())]


def heard(script, **which):
    """What a call's prompt quotes."""
    return re.findall(r"said-(\S+)", script.calls(**which)[0].prompt)


async def test_classic_is_for_then_against_then_synthesis_each_on_its_own_agent(shared_home):
    scripts = [shared_home.script(EVERYONE) for _ in range(3)]
    agents = [word for script in scripts for word in ("-a", script.agent)]
    record = shared_home.json(
        "Ship?", "--description", "On Friday.", "--protocol", "classic", *agents
    )

    assert [[call.seat for call in script.calls()] for script in scripts] == [
        ["FOR"],
        ["AGAINST"],
        ["SYNTHESIS"],
    ]
    assert [heard(script) for script in scripts] == [
        [],
        ["FOR-for-0"],
        ["FOR-for-0", "AGAINST-against-0"],
    ]
    assert "strengths and the weaknesses of each side" in scripts[2].calls()[0].prompt
    assert (record["outcome"], record["votes"], record["decided_by"]) == (None, {}, "synthesis")
    view = shared_home.debate("view", record["debate_id"]).out
    assert view.startswith("Ship?\n  On Friday.\n")
    for number, (seat, script) in enumerate(
        zip(("FOR", "AGAINST", "SYNTHESIS"), scripts, strict=True), 1
    ):
        assert re.search(rf"^{number}\. {seat} · {script.agent} · [\d.]+ s$", view, re.M)
    assert re.search(rf"SUMMARY\n.* s\n- {record['debate_id']}, \d{{4}}-", view)


@pytest.mark.parametrize(
    ("protocol", "seat"),
    [("classic", "AGAINST"), ("classic", "SYNTHESIS"), ("duel", "utilitarian")],
)
async def test_a_seat_with_a_side_cannot_be_spared(hold, protocol, seat):
    record, _ = await hold(protocol, {f"{seat}/*": {"exit": 2, "stderr": "no login"}})

    assert (record.status, record.outcome, record.stop_reason) == ("failed", None, "error")
    assert "no login" in record.error_message
    assert any(turn.success for turn in record.turns)


async def test_panel_drafts_criticises_revises_judges_and_merges_the_best(hold):
    favours = {"rate": {"said-skeptical": 9, "said-practical": 6, "said-optimistic": 2}}
    record, script = await hold("panel", {"*/judging/*": favours})

    assert phases(script) == [
        ("draft", 3),
        ("critique", 3),
        ("revision", 3),
        ("judging", 3),
        ("synthesis", 1),
    ]
    seats = ["optimistic", "skeptical", "practical"]
    assert heard(script, stage="draft") == []
    assert heard(script, stage="critique", seat="optimistic") == [f"{s}-draft-0" for s in seats]
    assert {f"{s}-critique-0" for s in seats} < set(heard(script, stage="revision"))
    assert "You are Author B." in script.calls(stage="revision", seat="skeptical")[0].prompt
    orders = [heard(script, seat=judge) for judge in ("fact-checker", "practitioner", "editor")]
    assert [order[0] for order in orders] == orders[0] == [f"{s}-revision-1" for s in seats]
    for call in script.calls(stage="judging"):
        assert "rubric" in call.prompt
        assert f"Your persona is {call.seat}" in call.prompt
        assert not re.search(
            "|".join([*seats, "Author", "scripted"]), re.sub(r"said-\S+", "", call.prompt)
        )
    assert heard(script, stage="synthesis") == ["skeptical-revision-1", "practical-revision-1"]
    assert (
        record.judging.borda
        == record.judging.condorcet
        == [["skeptical"], ["practical"], ["optimistic"]]
    )
    marks = [mark for turn in record.turns for mark in turn.scores or []]
    assert {(m.draft, m.score, m.rationale) for m in marks if m.score == 9} == {
        ("skeptical", 9, "Worth 9.")
    }


async def test_a_lone_judge_on_another_agent_is_asked_both_ways_and_a_flip_is_undecided(
    hold, shared_home
):
    judge = shared_home.script({"*": "SCORE: D1 = 9 | First.\nSCORE: D2 = 4 | Second."})
    record, script = await hold("panel", debaters=2, judges=[judge.agent], top_k=1)

    first, second = (re.findall(r"said-(\S+)", call.prompt) for call in judge.calls())
    assert first == second[::-1]
    assert not script.calls(stage="judging")
    assert (record.judging.winner, record.judging.flipped) == (None, ["fact-checker"])
    assert record.judging.chosen == ["optimistic", "skeptical"]
    assert "Best draft: undecided" in shared_home.debate("view", record.debate_id).out


async def test_parliament_goes_through_three_stages_under_one_charter_and_votes(hold, shared_home):
    record, script = await hold(
        "parliament", {"skeptical/explore/*": says("no", WHOLE)}, choices=YES_NO
    )

    assert phases(script) == [("explore", 3), ("rebuttal", 3), ("converge", 3)]
    for call in script.calls():
        assert "keep this charter" in call.prompt
        assert re.search(r"^CLAIM: <.*\nGROUNDS: <.*\nRISK: <", call.prompt, re.M)
        own = {"explore": "Explore.", "rebuttal": "Rebut.", "converge": "Converge."}
        assert [stage for stage, word in own.items() if word in call.prompt] == [call.stage]
    assert heard(script, stage="explore") == []
    assert (record.decided_by, record.votes) == ("voting", {"yes": 3})
    page = shared_home.debate("export", record.debate_id).out
    headings = re.findall(r"^## (.*)", page, re.M)
    assert headings[:4] == ["Verdict", "Dissent", "Changes of position", "Votes"]
    assert headings[-3:] == ["Explore", "Rebuttal", "Converge"]
    assert "- skeptical (rebuttal): from “no” to “yes”" in page


async def test_council_frames_the_question_first_and_every_later_call_hears_that(hold):
    record, script = await hold("council", {"ethical/*": says("no", WHOLE)}, choices=YES_NO)

    assert phases(script) == [("framing", 1), ("opening", 4), ("rebuttal", 8), ("synthesis", 1)]
    assert [p.seat for p in record.positions] == ["optimistic", "skeptical", "pragmatic", "ethical"]
    assert "ANSWER" not in script.calls(stage="framing")[0].prompt
    assert heard(script, stage="opening") == ["moderator-framing-0"]
    assert all("said-moderator-framing-0" in call.prompt for call in script.calls()[1:])
    assert record.framing.text.startswith("said-moderator-framing-0")
    assert set(record.turns[-1].parts) == {"AGREEMENTS", "DISAGREEMENTS", "RECOMMENDATION"}


async def test_duel_chairs_know_each_other_speak_in_turn_and_remember(hold):
    record, script = await hold(
        "duel", perspectives=["care_ethics", "Virtue Ethics"], tone="heated"
    )
    care, virtue = "care_ethics", "Virtue Ethics"

    assert phases(script) == [("opening", 2), ("exchange", 4), ("conclusion", 1)]
    assert [call.seat for call in script.calls(stage="exchange")] == [care, virtue] * 2
    opening = script.calls(stage="opening", seat=care)[0].prompt
    assert "Your opponents: Virtue Ethics (Virtue ethics)." in opening
    assert all(
        words in opening for words in ("200 to 350 words", "admit one limit", "Speak for listeners")
    )
    assert "said-" not in opening
    assert "ANSWER" not in opening
    last = script.calls(seat=virtue, round=2)[0].prompt
    assert re.findall(r"said-\D+-(\w+-\d)", last) == ["opening-0", "exchange-1", "exchange-2"]
    assert re.search(r"150 to 300 words.*STEELMAN: <.*REPLY: <.*BLIND SPOT: <", last, re.S)
    assert (record.outcome, record.rounds, record.answer) == (None, 2, "yes")


async def test_a_missed_duty_gets_one_repair_and_the_record_shows_who_met_it(hold, shared_home):
    steps = {
        "utilitarian/exchange/*": "**Steelman:** they do care\n\n## Reply\nbut not enough",
        "utilitarian/repair/*": "BLIND SPOT: I count too much",
        "deontological/exchange/*": "STEELMAN: <case>\nREPLY: you are wrong\nBLIND SPOT: none",
        "deontological/repair/*": "I refuse.",
    }
    record, script = await hold("duel", steps, rounds=1)

    first, second = (turn.parts for turn in record.turns if turn.stage == "exchange")
    assert first == {"STEELMAN": "met", "REPLY": "met", "BLIND SPOT": "repaired"}
    assert second == {"STEELMAN": "missed", "REPLY": "met", "BLIND SPOT": "missed"}
    assert "> BLIND SPOT: I count too much" in script.calls(stage="exchange")[1].prompt
    repairs = script.calls(stage="repair")
    assert [re.findall(r"^([A-Z ]+): <", call.prompt, re.M) for call in repairs] == [
        ["BLIND SPOT"],
        ["STEELMAN", "BLIND SPOT"],
    ]
    assert re.search(
        r"deontological +0 of 1 +1 of 1 +0 of 1", shared_home.debate("view", record.debate_id).out
    )


async def test_challenges_and_interruptions_are_answered_at_once_and_are_bounded(hold):
    pushy = f"{WHOLE}\nCHALLENGE: virtue ethics: who pays for it?"
    pushy += "\nINTERRUPT: Deontological, that is false"
    record, script = await hold("duel", {"utilitarian/exchange/*": pushy}, debaters=3, rounds=4)

    asides = [(t.round, t.stage, t.seat, t.to) for t in record.turns if t.aside]
    assert asides == [
        (1, "challenge", "utilitarian", "virtue_ethics"),
        (1, "challenge_answer", "virtue_ethics", "utilitarian"),
        (1, "interrupt", "utilitarian", "deontological"),
        (1, "interrupt_answer", "deontological", "utilitarian"),
        (2, "challenge", "utilitarian", "virtue_ethics"),
        (2, "challenge_answer", "virtue_ethics", "utilitarian"),
    ]
    assert re.search(
        r"who pays for it\?\n\nThe question again:\n> .*\n\n"
        r"You have been challenged.*\nUse 100 to 200 words",
        script.calls(stage="challenge_answer")[0].prompt,
    )
    assert "virtue_ethics-challenge_answer-1" in heard(script, stage="conclusion")
    assert "Use 50 to 150 words" in script.calls(stage="interrupt_answer")[0].prompt
    assert "CHALLENGE: <" not in script.calls(seat="utilitarian", round=3)[0].prompt
    assert "virtue_ethics-challenge_answer-1" in heard(
        script, seat="virtue_ethics", stage="exchange"
    )


@pytest.mark.parametrize("tone", TONES)
@pytest.mark.parametrize("frameworks", [FRAMEWORKS[:5], FRAMEWORKS[5:]], ids=["first", "last"])
async def test_every_framework_in_every_tone(hold, frameworks, tone):
    _, script = await hold("duel", debaters=5, perspectives=frameworks, tone=tone, rounds=0)

    known = catalog.perspectives()
    for name in frameworks:
        prompt, own = script.calls(seat=name)[0].prompt, known[name]
        texts = [own.name, own.description, own.core_question, own.opening_hook]
        assert all(text and text in prompt for text in (*texts, *own.strengths, *own.blind_spots))
        assert [other for other in FRAMEWORKS if known[other].core_question in prompt] == [name]
        assert re.findall(r"Your tone is (\w+)", prompt) == [tone]


async def test_frameworks_and_tones_serve_in_any_protocol(hold):
    _, script = await hold("rounds", perspectives=["precautionary"], tone="spirited")

    assert "could we undo it?" in script.calls(seat="precautionary")[0].prompt
    assert all(
        ("Your tone" in call.prompt) == (call.seat != "moderator") for call in script.calls()
    )


async def test_the_red_team_example_needs_no_python(hold):
    record, script = await hold(str(ROOT / "examples" / "red-blue.toml"))

    assert [call.seat for call in script.calls()] == [
        "blue",
        "red",
        "blue",
        "red",
        "blue",
        "referee",
    ]
    assert heard(script, seat="red") == ["blue-plan-0"]
    assert (record.status, record.config.protocol.name, record.rounds) == (
        "completed",
        "red-blue",
        2,
    )


@pytest.mark.parametrize("protocol", ["classic", "panel", "parliament", "council", "duel"])
async def test_retries_the_budget_patterns_and_exports_work_for_each(
    shared_home, temporal, protocol
):
    long = says("yes", WHOLE + " word" * 300)
    first = {
        f"{key}/0": [{"exit": 1}, long]
        for key in ("FOR/*", "optimistic/*", "utilitarian/*", "*/framing")
    }
    script = shared_home.script({"*/judging/*": SCORES, **first, "*": long})
    config = {"protocol": protocol, "agents": [script.agent]}
    budget = 2_000 if protocol == "classic" else 6_000

    result = await temporal.execute_workflow(
        "Pattern",
        {"query": "Q?", "config": config, "budget_max": budget},
        id=script.agent,
        task_queue="debates",
    )

    record = await DebateClient().get(result["metadata"]["debate_id"])
    assert (record.status, record.stop_reason, record.turns[0].attempts) == (
        "completed",
        "budget",
        2,
    )
    assert budget / 3 < result["tokens_used"] <= budget
    for format in ("markdown", "html", "text"):
        document = export.document(record, format)
        assert document.lower().index("verdict") < document.rindex(record.turns[0].text.split()[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "duel", "debaters": 7}, "duel has 2 to 6 seats, not 7"),
        ({"protocol": "duel", "perspectives": ["skeptical"]}, "Known: autonomy_centered"),
        ({"protocol": "classic", "agents": ["claude"] * 4}, "classic has 3 seats, not 4"),
        ({"protocol": "classic", "resolution": "voting"}, "do not vote"),
        ({"protocol": "parliament", "resolution": "moderator"}, "no conclude stage"),
        ({"perspectives": ["utilitarain"]}, "Did you mean 'utilitarian'"),
    ],
)
def test_what_a_protocol_cannot_do_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        draft_plan("id", DebateConfig(topic="Q?", **options), AgentRegistry(Settings()), ["claude"])


async def test_a_chair_that_is_lost_while_answering_a_challenge_fails_the_duel(hold):
    steps = {
        "*/exchange/*": f"{WHOLE}\nCHALLENGE: who pays for it?",
        "*/challenge_answer/*": {"exit": 2},
    }
    record, script = await hold("duel", steps)

    assert (record.status, script.calls()[-1].stage) == ("failed", "challenge_answer")


async def test_a_perspective_colours_a_side_and_does_not_move_it(hold):
    _, script = await hold("classic", perspectives=["utilitarian"])

    first, second, _ = script.calls()
    assert (first.seat, second.seat) == ("FOR", "AGAINST")
    assert "Utilitarianism" in first.prompt
    assert "You argue against the motion" in second.prompt


@pytest.mark.parametrize(("resolution", "by"), [("voting", "voting"), ("synthesis", "fallback")])
async def test_without_a_synthesis_the_judges_decide_and_not_the_head_count(hold, resolution, by):
    steps = {
        "*/judging/*": {"rate": {"said-practical": 9, "said-": 3}},
        "*/synthesis/*": {"exit": 2},
        "practical/*": says("no", MARK),
    }
    record, _ = await hold("panel", steps, choices=YES_NO, resolution=resolution)

    assert (record.answer, record.decided_by, record.overruled) == ("no", by, True)


async def test_a_conclusion_with_no_words_and_no_answer_still_leaves_a_record(hold):
    empty = "CONFIDENCE: 0.5"
    record, _ = await hold("classic", {"*/synthesis/*": empty, "*/repair/*": empty})

    assert (record.status, record.answer, record.final_position) == ("completed", None, "")


@pytest.mark.parametrize("name", [*catalog.built_in_files(), BUILT_IN_REVIEW])
def test_a_name_is_taken_for_a_review_only_if_its_stages_are_those_of_one(name):
    by_name = DebateConfig(topic="Q?", protocol=name)
    renamed = DebateConfig(topic="Q?", protocol=catalog.resolve(name).copy_with(name="other"))
    assert by_name.is_review == renamed.is_review == (name == "review")
