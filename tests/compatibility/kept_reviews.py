"""Scenarios for keep.py: reviews, with their gaps, fixes, parts and proofs."""

import json

from keeper import scenario

from durable_debate import ReviewRequest
from support.reviewing import finding

CODE = "def share(total, people):\n    log(total)\n    return total / people\n"
DIVISION, LOGGING, GUARDED = "return total / people", "log(total)", "return total / max(people, 1)"


def adding(path, code):
    """Returns the diff of a new file."""
    lines = [f"+{line}" for line in code.splitlines(keepends=True)]
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(lines)


def finds(*findings):
    return json.dumps({"findings": [{"explanation": "It fails."} | each for each in findings]})


def checks(quote=LOGGING, path="pay.py", **verdicts):
    common = {"path": path, "quote": quote, "explanation": "Look."}
    return json.dumps({"checks": [{"id": i, "verdict": v, **common} for i, v in verdicts.items()]})


async def review(keeper, name, steps, agent="scripted", **options):
    seats = keeper.home.script(steps | {"*/find/*": finds()}).seats(agent=agent)
    request = ReviewRequest(**{"diff": adding("pay.py", CODE), "agents": seats, **options})
    record = await keeper.hold(name, await keeper.client.review_config(request))
    assert record.status == "completed", f"{name}: {record.error_message}"
    return record


@scenario
async def reviews(keeper):
    """A review with a fix, and later ones in which a finding is dismissed and another is fixed."""
    steps = {
        "a/find/*": finds(finding("pay.py", DIVISION, fix=GUARDED)),
        "b/find/*": finds(finding("pay.py", DIVISION, "Zero"), finding("pay.py", LOGGING, "Leaks")),
        "*/grouping/*": "SAME: F1 = F2",
        "c/check/*": checks(F1="confirm", F3="refute"),
        "*/check/*": checks(F3="unsure"),
    }
    first = await review(keeper, "review", steps, rounds=1)
    assert [each.status for each in first.findings] == ["confirmed", "disputed"]
    assert first.findings[0].fix

    since = {"since": "review", "dismiss": ["F3: The log is private."]}
    await review(keeper, "review-since", steps, rounds=0, **since)

    mended = adding("pay.py", CODE.replace(DIVISION, GUARDED))
    steps = {"*/check/*": checks(GUARDED, F1="fixed")}
    last = await review(keeper, "review-fixed", steps, diff=mended, **since)
    assert [each.id for each in last.fixed] == ["F1"]


@scenario
async def review_with_gaps(keeper):
    """A seat's reply is lost, and a finding stays without a place after its repair."""
    misquoted = finds(finding("pay.py", "return price * people"))
    steps = {
        "c/*": {"exit": 1},
        "a/find/*": misquoted,
        "a/repair/*": misquoted,
        "b/*/1": checks("return price * people", F1="confirm"),
    }
    record = await review(keeper, "review-gaps", steps)
    assert {"seat", "finding"} <= {gap.kind for gap in record.gaps}, record.gaps


@scenario
async def review_in_parts(keeper):
    code = "".join(f"value_{n} = compute({n})\n" for n in range(100))
    diff = "".join(adding(f"part_{n}.py", code) for n in range(5))
    record = await review(keeper, "review-in-parts", {}, agent="narrow", diff=diff)
    assert len({turn.chunk_index for turn in record.turns}) > 1


@scenario
async def proofs(keeper):
    """A finding is reproduced in the sandbox, and a later review runs its test again."""
    good, bad = "half() { echo $(($1 / 2)); }", "half() { echo $(($1 / 3)); }"
    (repo := keeper.home.user / "proofs").mkdir()

    async def review_of(name, code, steps, **options):
        (repo / "half.sh").write_text(f"{code}\n")
        options |= {
            "diff": adding("half.sh", f"{code}\n"),
            "repo": await keeper.client.freeze(repo),
        }
        return await review(keeper, name, steps, run_code=True, **options)

    test = {
        "id": "F1",
        "files": {"t.sh": '. ./half.sh\n[ "$(half 6)" = 3 ]\n'},
        "command": "sh t.sh",
    }
    steps = {
        "a/find/*": finds(finding("half.sh", bad, "Divides by three", fix=good)),
        "*/check/*": checks(bad, "half.sh", F1="confirm"),
        "*/prove/*": json.dumps({"proofs": [test]}),
    }
    first = await review_of("review-proofs", bad, steps)
    assert first.findings[0].proof.status == "reproduced", first.findings[0].proof

    steps = {"*/check/*": checks(good, "half.sh", F1="fixed")}
    assert (await review_of("review-proofs-since", good, steps, since="review-proofs")).fixed
