"""Reviews among scripted seats."""

import json

import pytest

from durable_debate import DebateClient, ForkOptions
from support.records import ended, event_of

DIFF = """\
diff --git a/pay.py b/pay.py
--- a/pay.py
+++ b/pay.py
@@ -10,4 +10,5 @@
 def share(total, people):
-    assert people
     if total is None:
         return 0
+    log(total)
+    return total / people
"""
DIVISION, GUARD = "return total / people", "if total is None:"


def finds(*findings):
    keys = ("title", "severity", "quote")
    entries = [dict(zip(keys, f, strict=True), path="pay.py", explanation="Why.") for f in findings]
    return f"Here they are.\n```json\n{json.dumps({'findings': entries})}\n```"


def checks(**verdicts):
    entries = [
        {"id": id, "verdict": verdict, "path": "pay.py", "quote": quote, "explanation": "Look."}
        for id, (verdict, quote) in verdicts.items()
    ]
    return json.dumps({"checks": entries})


@pytest.fixture
def review(debate):
    def run(steps, diff=DIFF, **options):
        files = [{"name": "change.diff", "text": diff}]
        return debate(
            steps | {"*/find/*": steps.get("*/find/*", finds())},
            **options,
            protocol="review",
            files=files,
        )

    return run


def summary(record):
    return [(f.title, f.status, f.raised_by) for f in record.findings]


async def test_wordings_merge_a_lone_true_finding_stands_and_a_false_one_falls(review):
    steps = {
        "a/find/0": finds(
            ("Divides by zero", "medium", DIVISION), ("None crashes", "high", DIVISION)
        ),
        "b/find/0": finds(
            ("No people", "high", f"+    {DIVISION}"), ("Made up", "critical", "eval(x)")
        ),
        "c/find/0": finds(
            ("Logs money", "low", "log(total)"), ("Lost check", "low", "assert people")
        ),
        "*/repair/*": finds(),
        "*/grouping/*": "SAME: F1 = F3",
        "a/check/1": checks(F5=("refute", "redact(total)"), F6=("confirm", "")),
        "*/check/1": checks(F1=("confirm", DIVISION), F2=("refute", GUARD), F5=("unsure", "")),
    }
    record, script = await review(steps)

    assert summary(record) == [
        ("Divides by zero", "confirmed", ["a", "b"]),
        ("Lost check", "confirmed", ["c"]),
        ("Logs money", "unchecked", ["c"]),
        ("Made up", "unverified", ["b"]),
        ("None crashes", "refuted", ["a"]),
    ]
    worst, removed = record.findings[:2]
    assert (worst.severity, worst.start_line, worst.duplicates[0].title) == (
        "high",
        14,
        "No people",
    )
    assert (removed.removed, removed.start_line) == (True, 11)
    assert record.headline == "3 findings: 1 high, 2 low. Raised, but not found in the source: 1."
    assert "F1: Divides" not in script.calls(key="a/check/1")[0].prompt
    assert "Divides" not in script.calls(key="c/find/0")[0].prompt


async def test_further_rounds_are_on_disputes_alone_and_a_fork_pays_only_for_them(review):
    steps = {
        "a/find/0": finds(("None crashes", "high", DIVISION), ("Zero", "high", "total / peple")),
        "a/repair/0": finds(("Zero", "high", DIVISION)),
        "b/check/1": checks(F1=("refute", GUARD), F2=("confirm", "")),
        "*/check/1": checks(),
        "*/check/2": checks(F1=("refute", GUARD)),
    }
    record, script = await review(steps)
    paid = len(script.calls())

    fork = await ended(await DebateClient().fork(record.debate_id, ForkOptions(rounds=3)))

    assert [f.status for f in record.findings] == ["confirmed", "disputed"]
    assert [f.status for f in fork.findings] == ["confirmed", "refuted"]
    assert sorted(c.key for c in script.calls()[paid:]) == [f"{s}/check/2" for s in "abc"]
    assert "F2" not in script.calls()[-1].prompt


async def test_no_findings_is_a_verdict_and_no_quorum_is_none(review):
    clean, script = await review({})
    broken, _ = await review({"a/*": finds(), "*": "Looks good to me."})
    empty, idle = await review({}, diff="")

    assert (clean.status, clean.headline, len(script.calls())) == ("completed", "No findings.", 3)
    assert (broken.status, broken.headline) == ("failed", None)
    assert "the review did not finish: 1 of 3 seats" in broken.error_message
    assert (empty.headline, idle.calls()) == ("There is nothing to review.", [])


async def test_a_review_that_lost_a_seat_never_stores_no_findings(review):
    record, _ = await review({"c/*": "Looks good to me."})

    assert (record.status, record.degraded, record.answer) == ("completed", True, "Incomplete")
    assert "No findings" not in record.model_dump_json()


async def test_a_finding_in_a_file_that_a_later_review_cannot_see_is_not_fixed(review):
    steps = {"*/check/1": checks()}
    first, _ = await review({"a/find/0": finds(("Zero", "high", DIVISION))} | steps)
    scope = {"since": first.debate_id, "earlier": first.findings}

    second, _ = await review(steps, diff=DIFF.replace("pay.py", "other.py"), review_scope=scope)

    assert ([finding.title for finding in second.findings], second.fixed) == (["Zero"], [])


async def test_a_diff_too_long_for_a_window_is_read_in_parts_with_nothing_left_out(review):
    files = [DIFF.replace("pay.py", f"f{n}.py").replace("log(", f"log{n}(") for n in range(40)]
    record, script = await review({}, diff="".join(files), agent="narrow", seats="ab")

    prompts = [call.prompt for call in script.calls(seat="a")]
    assert (record.status, len(prompts) > 1) == ("completed", True)
    assert all(sum(f"log{n}(" in prompt for prompt in prompts) == 1 for n in range(40))


async def test_a_later_review_says_what_is_fixed_and_raises_nothing_settled_anew(review):
    raised = [("Zero", "high", DIVISION), ("Logs", "low", "log(total)"), ("None", "high", GUARD)]
    steps = {"a/find/0": finds(*raised), "*/check/1": checks(F3=("refute", "return 0"))}
    first, _ = await review(steps)
    scope = {"since": first.debate_id, "earlier": first.findings}

    steps = {"b/find/0": finds(("None again", "high", GUARD))}
    steps["*/check/1"] = checks(F2=("fixed", ""))
    steps["*/grouping/*"] = "SAME: F3 = F4"
    second, _ = await review(steps, diff=DIFF.replace("log(total)", "pass"), review_scope=scope)

    assert [(f.title, f.status, f.earlier_id) for f in second.findings] == [
        ("Zero", "unchecked", "F1"),
        ("None", "refuted", "F3"),
    ]
    assert [finding.title for finding in second.fixed] == ["Logs"]


async def later(review, steps, diff, first_steps, dismissed=False):
    """Returns the second of two reviews, the first of which finds the division."""
    quiet = {"*/check/1": checks(), "*/grouping/*": "none"}
    raised = {"a/find/0": finds(("Nit", "low", "log(total)"), ("Zero", "medium", DIVISION))}
    first, _ = await review(
        raised | first_steps | {k: v for k, v in quiet.items() if k not in first_steps}
    )
    earlier = [finding.copy_with(dismissed=dismissed) for finding in first.findings]
    scope = {"since": first.debate_id, "earlier": earlier}
    return (await review(steps | quiet, diff=diff, review_scope=scope))[0]


def standing(record):
    return [(f.id, f.title, f.path) for f in record.findings if f.stands]


async def test_a_dismissed_finding_does_not_hide_another_fault_on_its_line(review):
    steps = {"b/find/0": finds(("zero", "medium", DIVISION), ("Floats", "high", DIVISION))}
    second = await later(review, steps, DIFF, {}, dismissed=True)

    assert standing(second) == [("F4", "Floats", "pay.py")]


async def test_a_finding_stands_again_once_the_code_that_refuted_it_is_gone(review):
    refuted = {"*/check/1": checks(F2=("refute", GUARD))}
    second = await later(review, {}, DIFF.replace(GUARD, "if False:"), refuted)

    assert standing(second) == [("F2", "Zero", "pay.py"), ("F1", "Nit", "pay.py")]


async def test_findings_keep_their_ids_and_follow_their_code_to_another_file(review):
    second = await later(review, {}, DIFF.replace("pay.py", "money.py"), {})

    assert standing(second) == [("F2", "Zero", "money.py"), ("F1", "Nit", "money.py")]


async def test_the_repair_of_a_reply_that_is_only_json_is_shown_that_reply(review):
    entry = {"title": "Loses money", "severity": "dire", "path": "pay.py", "quote": DIVISION}
    _, script = await review({"a/find/0": json.dumps({"findings": [entry]}), "*/repair/*": finds()})

    assert "Loses money" in script.calls(key="a/repair/0")[0].prompt


async def test_a_cancelled_review_keeps_what_was_found_so_far(begin):
    steps = {"a/find/0": finds(("Divides by zero", "high", DIVISION)), "*": {"gate": "never"}}
    debate_id, _ = await begin(
        steps, protocol="review", files=[{"name": "change.diff", "text": DIFF}]
    )
    await event_of(debate_id, "turn.finished")

    record = await DebateClient().cancel(debate_id)

    assert record.status == "cancelled"
    assert summary(record) == [("Divides by zero", "unchecked", ["a"])]
