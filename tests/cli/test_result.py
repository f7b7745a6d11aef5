"""The terminal shows progress, and then says the result once."""

import json

import pytest

from durable_debate.reports.export import document
from support.homes import says

PLAN, OTHER = "Keep the monolith, and split out billing first", "Move everything to services now"
REASONS = "".join(
    f"- Reason {n} is that a small team cannot run many services well.\n" for n in range(9)
)
RULING = f"{PLAN}.\n\nOn-call load decided it. {OTHER} fails on cost."
STEPS = {
    "moderator/conclusion/*": says(PLAN, RULING),
    "practical/*": says(OTHER, REASONS.replace("cannot", "can")),
    "*/grouping/*": "SAME: none",
    "*": says(PLAN, REASONS),
}


def test_the_winning_sentence_is_printed_once_on_about_a_screen(shared_home):
    run = shared_home.debate("Split it?", "-a", shared_home.script(STEPS).agent)

    assert [(run.out + run.err).count(text) for text in (PLAN, "On-call load")] == [1, 1]
    assert f"DISSENT\npractical: {OTHER}" in run.out
    assert "Standings: majority (optimistic, skeptical against practical)" in run.err
    assert len(run.out.splitlines()) <= 24


def test_a_flag_and_the_advised_command_give_the_transcript(shared_home):
    run = shared_home.debate("Split it?", "-a", shared_home.script(STEPS).agent, "--transcript")
    command = run.out.partition("The transcript: debate ")[2].split()[:2]

    assert run.err.count("Reason 8") == 9
    assert shared_home.debate(*command).out.count("Reason 8") >= 9


def test_a_review_prints_each_finding_once_with_any_objection(shared_home):
    def raises(title):
        entry = {"title": title, "severity": "high", "path": "a.py", "quote": "x = 1 / n"}
        return json.dumps({"findings": [entry | {"explanation": f"{title}, if n is 0."}]})

    objection = {"id": "F1", "verdict": "refute", "quote": "n = 2", "explanation": "It is two."}
    steps = {"correctness/find/*": raises("Crashes"), "safety/find/*": raises("Divides")}
    steps |= {"*/grouping/*": "SAME: F1 = F2", "*/check/*": json.dumps({"checks": [objection]})}
    agent = shared_home.script(steps | {"*": '{"findings": []}'}).agent
    diff = "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1,2 @@\n+n = 2\n+x = 1 / n\n"

    run = shared_home.debate("review", "--diff", "-", "-a", agent, stdin=diff)

    said = run.out + run.err
    assert [said.count(text) for text in ("if n is 0", "x = 1 / n", "It is two.")] == [1, 1, 1]
    assert "Raised by correctness, safety." in said


@pytest.mark.parametrize(
    ("protocol", "closing", "side"),
    [
        ("classic", "WINNING SIDE: AGAINST\nANSWER: no", "b"),
        ("classic", "**Winning side:** the FOR side\nANSWER: yes", "a"),
        ("classic", "ANSWER: AGAINST", "b"),
        ("classic", "WINNING SIDE: none\nANSWER: for now, wait", None),
        ("duel", "WINNING SIDE: Deontological\nANSWER: no", "b"),
    ],
)
async def test_assigned_sides_have_a_winner(debate, protocol, closing, side):
    steps = {"*/synthesis/*": f"It is close.\n{closing}", "*": "A case."}
    steps = {"*/conclusion/*": steps["*/synthesis/*"]} | steps

    record, script = await debate(steps, "ab", protocol=protocol, rounds=0)

    said = f"The winning side: {side}." if side else "No side was named the winner."
    assert (record.winning_side, record.final_position) == (side, "It is close.")
    assert all(said in document(record, format) for format in ("text", "html", "decision"))
    assert "WINNING SIDE:" in script.calls()[-1].prompt


async def test_a_decision_record_says_why_each_option_lost(debate):
    steps = {
        "a/opening/*": says("Redis", "It is fast."),
        "c/*": says("Kafka", "It scales."),
        "a/*": says("Postgres", "Losing jobs in a restart is too costly."),
        "*": says("Postgres", "We run it already. Kafka needs a team of its own."),
    }
    choices = ["Postgres", "Redis", "Kafka", "SQS"]
    record, _ = await debate(steps, choices=choices, rounds=1)

    lost = document(record, "decision").partition("Why the others lost:")[2].partition("##")[0]

    assert lost.strip().splitlines() == [
        "- “Kafka” ended with 1 of 3 seats. b: Kafka needs a team of its own.",
        "- “Redis” lost all its backers. a gave it up (round 1): Losing jobs in a restart "
        "is too costly.",
        "- No seat backed “SQS”. What prevailed over it: Losing jobs in a restart is too costly.",
    ]
