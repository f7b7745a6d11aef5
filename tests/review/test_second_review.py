"""A second review reads what has changed, and misses nothing that the first did not cover."""

import asyncio
import random

import pytest

from durable_debate import ReviewRequest
from durable_debate.models.errors import BadInputError
from durable_debate.reports.export import document
from durable_debate.review.change.differences import what_is_new
from durable_debate.review.change.diffs import parse_diff
from durable_debate.testing import scripted_debates
from support.reviewing import NOTHING, checks, finding

BUG, FIX = "share = total / people", "share = total / max(people, 1)"


def module(name, lines=200, **replaced):
    return "".join(f"{replaced.get(f'at_{n}', f'{name}_{n} = {n}')}\n" for n in range(1, lines + 1))


def quiet(call):
    return None


def finds_the_bug(call):
    return {"findings": [finding("a.py", BUG)]} if call.stage == "find" else None


def prompts(review, stage):
    return "\n".join(call.prompt for call in review.calls if call.stage == stage)


@pytest.fixture
def change(repo):
    repo.commit({"README": "Shop\n"})
    repo.write({"a.py": module("a", at_100=BUG), "b.py": module("b")})


async def test_only_the_edit_and_the_open_finding_are_shown(change, repo, reviews):
    first = await reviews(finds_the_bug)
    repo.write({"b.py": module("b", at_50="leak(secret)")})
    leak = {"findings": [finding("b.py", "leak(secret)", "Leaks")]}

    second = await reviews(lambda call: leak if call.stage == "find" else None, *first.since)

    assert second.standing == [("F1", "a.py", 100), ("F2", "b.py", 50)]
    shown, checked = prompts(second, "find"), prompts(second, "check")
    assert ("+b_49 =" in shown, "+b_100 =" in shown, "+a_99 =" in shown) == (True, False, False)
    assert ("+a_99 =" in checked, "+leak(" in checked, "+a_1 =" in checked) == (True, True, False)
    assert (await reviews.fork(second)).calls == []


async def test_a_fix_is_seen_and_an_unchanged_change_then_costs_nothing(change, repo, reviews):
    first = await reviews(finds_the_bug)
    repo.write({"a.py": module("a", at_100=FIX)})

    second = await reviews(
        lambda c: checks(c, "fixed") if c.stage == "check" else None, *first.since
    )
    third = await reviews(quiet, *second.since)

    assert ([f.id for f in second.record.fixed], second.code) == (["F1"], 0)
    assert (FIX in prompts(second, "find"), BUG in prompts(second, "find")) == (True, False)
    assert (third.calls, third.code, third.record.headline) == ([], 0, "No findings.")


async def test_an_open_finding_still_fails_the_gate_when_nothing_is_new(change, reviews):
    first = await reviews(finds_the_bug)

    second = await reviews(quiet, *first.since)

    assert ({call.stage for call in second.calls}, second.code) == ({"check"}, 4)


async def test_lines_and_files_that_left_the_change_are_shown(change, repo, reviews):
    repo.write({"guard.py": "require_login()\n"})
    first = await reviews(quiet)
    (repo.path / "guard.py").unlink()
    repo.write({"b.py": module("b").replace("b_7 = 7\n", "")})

    shown = prompts(await reviews(quiet, *first.since), "find")

    assert ("line 1: +require_login()" in shown, "line 7: +b_7 = 7" in shown) == (True, True)


async def test_what_was_a_gap_is_read_now(change, repo, reviews):
    def one_seat_fails(call):
        return RuntimeError("down") if call.seat == "safety" else None

    first = await reviews(one_seat_fails)
    second = await reviews(quiet, *first.since)
    repo.write({"a.py": module("a", at_100=FIX)})
    third = await reviews(one_seat_fails, *second.since)
    fourth = await reviews(quiet, *third.since)

    assert [review.code for review in (first, second, third, fourth)] == [3, 0, 3, 0]
    assert "+b_1 =" in prompts(second, "find")
    assert (FIX in prompts(fourth, "find"), "+b_1 =" in prompts(fourth, "find")) == (True, False)


@pytest.mark.parametrize("flags", [("--whole",), ("--description", "Look at the names")])
async def test_all_is_read_again_when_the_seats_are_asked_something_else(change, reviews, flags):
    first = await reviews(quiet)

    assert "+b_1 =" in prompts(await reviews(quiet, *first.since, *flags), "find")


async def test_an_export_can_stand_for_the_record_and_a_reason_reaches_the_seats(
    change, repo, reviews, tmp_path
):
    first = await reviews(finds_the_bug)
    (export := tmp_path / "first.JSON").write_text(document(first.record, "json"), "utf-16")
    repo.write({"b.py": module("b", at_50="edited()")})

    second = await reviews(quiet, "--since", str(export), "--dismiss", "f1: People is never 0")

    (kept,) = second.record.findings
    assert (second.code, kept.dismissed, kept.dismissed_because) == (0, True, "People is never 0")
    assert "People is never 0" in prompts(second, "find")
    assert "+b_1 =" not in prompts(second, "find")
    for entry in ("F1 F2", "the first", "F1-F3", "F12"):
        with pytest.raises(BadInputError, match="dismiss"):
            await reviews(quiet, *first.since, "--dismiss", entry)
    export.write_text(document(first.record, "sarif"))
    with pytest.raises(BadInputError, match="format json"):
        await reviews(quiet, "--since", str(export))


def says_fixed(call):
    return checks(call, "fixed") if call.stage == "check" else None


async def test_a_fault_that_returns_after_a_review_with_a_gap_is_read(change, repo, reviews):
    first = await reviews(finds_the_bug)
    repo.write({"a.py": module("a", at_100=FIX)})
    second = await reviews(
        lambda call: RuntimeError("down") if call.seat == "safety" else says_fixed(call),
        *first.since,
    )
    repo.write({"a.py": module("a", at_100=BUG)})

    third = await reviews(finds_the_bug, *second.since)

    assert (second.code, len(second.record.fixed), third.code) == (3, 1, 4)


async def test_nothing_is_fixed_while_the_repository_is_as_it_was(change, repo, reviews):
    first = await reviews(finds_the_bug)

    again = await reviews(says_fixed, *first.since)
    repo.write({"callers.py": "assert people\n"})
    later = await reviews(says_fixed, *again.since)

    assert (again.code, later.code) == (4, 0)


async def test_a_rewritten_line_is_followed_and_not_taken_for_one_like_it(change, repo, reviews):
    twin = BUG.replace("people", "peoples")[1:]
    repo.write({"a.py": module("a", at_100=BUG, at_180=twin)})
    first = await reviews(finds_the_bug)
    repo.write({"a.py": "import math\n" + module("a", at_100="share = split(bill)", at_180=twin)})

    assert (await reviews(quiet, *first.since)).standing == [("F1", "a.py", 101)]


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ({"at_100": BUG, "at_99": "edited()", "at_1": "two\nlines"}, 0),
        ({"at_100": f"{BUG} if calm else total / 0"}, 4),
        ({"at_20": BUG}, 4),
    ],
)
async def test_a_dismissal_lasts_only_while_its_code_does(change, repo, reviews, lines, code):
    first = await reviews(finds_the_bug)
    repo.write({"a.py": module("a", **lines)})

    second = await reviews(finds_the_bug, *first.since, "--dismiss", "F1")

    assert second.code == code


async def test_the_same_edit_at_another_place_is_new(repo, reviews):
    body = "    a()\n    b()\n    c()\n{}    d()\n    e()\n    f()\n"
    guarded, bare = body.format("    check(user)\n"), body.format("")
    text = "def preview():\n{}def delete_all():\n{}".format
    repo.commit({"a.py": text(guarded, guarded)})
    repo.write({"a.py": text(bare, guarded)})
    first = await reviews(quiet)
    repo.write({"a.py": text(guarded, bare)})

    assert "-    check(user)" in prompts(await reviews(quiet, *first.since), "find")


async def test_a_document_beside_the_change_does_not_take_its_place(change, repo, reviews):
    (plan := repo.path.with_name("plan.md")).write_text("Split the bill.\n")
    first = await reviews(quiet, "--base", "HEAD", "-f", str(plan))
    repo.write({"b.py": module("b", at_50="edited()")})

    assert "+edited()" in prompts(await reviews(quiet, *first.since, "-f", str(plan)), "find")


async def test_it_follows_its_base_branch_and_stays_on_its_own(repo, reviews):
    repo.commit({"README": "Shop\n"})
    repo.git("switch", "-qc", "work")
    repo.commit({"a.py": module("a", at_100=BUG)})
    first = await reviews(finds_the_bug)
    repo.git("switch", "-q", "main")
    repo.commit({".debate.toml": '[review]\nfail_on = "high"\n', "theirs.py": "theirs = 1\n"})

    with pytest.raises(BadInputError, match="not on this branch"):
        await reviews(quiet, *first.since)
    repo.git("switch", "-q", "work")
    second = await reviews(quiet, *first.since, fail_on=None)
    repo.git("rebase", "-q", "main")
    third = await reviews(quiet, *second.since, fail_on=None)

    assert (second.code, third.code, "theirs = 1" in third.sent) == (4, 4, False)
    assert "The base has moved" in document(third.record, "markdown")


async def test_work_that_is_committed_to_the_base_does_not_set_its_own_rules(change, repo, reviews):
    first = await reviews(finds_the_bug)
    repo.commit({".debate.toml": '[review]\nexclude = ["*.py"]\n', "c.py": "added()\n"})

    assert "+added()" in prompts(await reviews(quiet, *first.since), "find")


def test_every_new_line_is_in_the_excerpts_under_its_number(repo):
    rng = random.Random(0)

    def edited(lines):
        lines = list(lines)
        for _ in range(rng.randint(1, 5)):
            at, new = rng.randrange(len(lines)), [f"{rng.random()}\n", "}\n"][: rng.randint(0, 2)]
            lines[at : at + rng.randint(0, 3)] = new
        return lines

    base = [rng.choice(["}\n", "\n", f"line {n}\n"]) for n in range(300)]
    versions = {f"{n}.txt": (first := edited(base), edited(first)) for n in range(60)}
    repo.commit(dict.fromkeys(versions, "".join(base)))
    diffs = []
    for step in (0, 1):
        repo.write({name: "".join(texts[step]) for name, texts in versions.items()})
        diffs.append(parse_diff(repo.git("diff", "-U0") + "\n"))

    excerpts = {each.path: each.diff for each in what_is_new(diffs[1], diffs[0], {})}

    for name, (first, second) in versions.items():
        shown = parse_diff(excerpts[name].text)[0].new_lines if excerpts.get(name) else {}
        assert all(second[number - 1] == f"{text}\n" for number, text in shown.items())
        assert set(second) - set(first) <= {f"{text}\n" for text in shown.values()}


async def test_the_parts_of_a_long_change_are_read_at_the_same_time(temporal):
    documents = [{"name": f"{n}.txt", "text": f"Line of {n}.\n" * 12_000} for n in range(3)]
    everyone = asyncio.Barrier(9)

    async def reply(call):
        await asyncio.wait_for(everyone.wait(), 60)
        return NOTHING

    async with scripted_debates(reply, client=temporal) as env:
        config = await env.debates.review_config(ReviewRequest(documents=documents))
        record = await env.debates.run(config)

    assert (record.status, record.gaps, len(env.calls)) == ("completed", [], 9)
