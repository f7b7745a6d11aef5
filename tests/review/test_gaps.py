"""What a review could not check is a gap, and never a pass."""

import json

import pytest

from durable_debate.reports.export import document
from support.reviewing import NOTHING, checks, finding, ids_in

OLD = "def share(total, people):\n    log(total)\n    check(people)\n    return 0\n"
BUG = "    return total / people"
LOOSE = "def share(total, people):\n    return total / persons"
SEATS = ("correctness", "safety", "integration")


@pytest.fixture(autouse=True)
def _change(repo):
    repo.commit({"pay.py": OLD})
    repo.write({"pay.py": OLD.replace("    return 0", BUG)})


def finds(*findings):
    return {"findings": list(findings)}


def script(**replies):
    """Takes replies under names like `safety_find`, or `check` for every seat."""

    def reply(call):
        said = replies.get(f"{call.seat}_{call.stage}", replies.get(call.stage))
        return said(call) if callable(said) else said

    return reply


async def test_a_seat_that_is_logged_out_is_a_gap_in_every_export(reviews):
    seats = script(safety_find=RuntimeError("not logged in"))

    review = await reviews(seats)
    allowed = await reviews(seats, "--allow-gaps")

    assert (review.code, review.gaps, allowed.code) == (3, [("seat", "safety")], 0)
    (run,) = json.loads(document(review.record, "sarif"))["runs"]
    assert (run["invocations"][0]["executionSuccessful"], run["results"]) == (False, [])
    assert [gap["seat"] for gap in run["properties"]["gaps"]] == ["safety"]
    for format in ("text", "markdown", "html", "sarif", "github"):
        text = document(review.record, format)
        assert ("No usable reply from safety" in text, "No findings" in text) == (True, False)


async def test_a_finding_beats_a_gap(reviews):
    seats = script(safety_find=RuntimeError("down"), find=finds(finding("pay.py", BUG)))

    assert (await reviews(seats)).code == 4
    assert (await reviews(seats, fail_on="critical")).code == 3


@pytest.mark.parametrize(
    ("reply", "repair"),
    [
        ("It divides by zero.", "As I said, it divides by zero."),
        ("It divides by zero.", RuntimeError("down")),
        (finds(finding("pay.py", BUG, severity="dire")), NOTHING),
        ('{"findings": [{"title": "Zero", "severity": <high>}]}\n{"findings": []}', NOTHING),
    ],
)
async def test_a_bug_that_was_reported_but_never_read_is_no_pass(reviews, reply, repair):
    review = await reviews(script(safety_find=reply, repair=repair))

    assert (review.code, review.gaps) == (3, [("seat", "safety")])


async def test_a_repair_adds_the_finding_that_could_not_be_read(reviews):
    nit, bug = finding("pay.py", "log(total)", "Logs", "low"), finding("pay.py", BUG)
    seats = script(safety_find=finds(nit, bug | {"severity": "P0"}), repair=finds(nit, bug))

    review = await reviews(seats)

    assert (review.code, review.gaps, len(review.standing)) == (4, [], 2)


@pytest.mark.parametrize("titles", [("Zero",) * 3, ("Zero", "No people", "Crash")])
async def test_a_bug_that_all_seats_misquote_is_a_gap(reviews, titles):
    def raises(call):
        place = SEATS.index(call.seat)
        return finds(finding("pay.py", f"{LOOSE}{place}", titles[place], "critical"))

    review = await reviews(script(find=raises, repair=raises))

    assert (review.code, {kind for kind, _ in review.gaps}) == (3, {"finding"})
    assert "No findings" not in review.record.model_dump_json()
    assert "Set aside" not in document(review.record, "markdown") + document(
        review.record, "github"
    )


async def test_a_misquoted_finding_goes_to_the_others_whose_true_quote_places_it(reviews):
    seats = script(
        safety_find=finds(finding("pay.py", LOOSE)),
        integration_check=lambda call: checks(call, "confirm", quote=BUG),
    )

    review = await reviews(seats)

    assert (review.code, review.standing, review.gaps) == (4, [("F1", "pay.py", 4)], [])
    assert review.record.findings[0].status == "confirmed"


@pytest.mark.parametrize(
    ("verdict", "quote", "code", "status"),
    [
        ("unsure", "", 0, "unverified"),
        ("refute", "check(people)", 0, "refuted"),
        ("confirm", "", 3, "unverified"),
        ("confirm", LOOSE, 3, "unverified"),
    ],
)
async def test_a_lone_misquoted_finding_is_a_gap_only_if_another_seat_confirms_it(
    reviews, verdict, quote, code, status
):
    seats = script(
        safety_find=finds(finding("pay.py", "eval(x)")),
        check=lambda call: checks(call, verdict, quote=quote),
    )

    review = await reviews(seats)

    assert (review.code, review.record.findings[0].status) == (code, status)
    assert ("No findings" in review.record.headline) == (status == "refuted")


@pytest.mark.parametrize(("id", "code"), [(1, 4), ("F1: Zero", 4), ("the first", 3)])
async def test_a_check_with_an_untidy_id_is_read_or_is_a_gap(reviews, id, code):
    confirms = {"checks": [{"id": id, "verdict": "confirm", "quote": BUG}]}

    def seats(call):
        if '{"checks"' in call.prompt:
            return confirms
        return finds(finding("pay.py", LOOSE)) if call.seat == "safety" else None

    assert (await reviews(seats)).code == code


async def test_seats_that_invent_different_quotes_of_one_file_leave_a_gap(reviews):
    def raises(call):
        return finds(finding("pay.py", f"{call.seat}_code", call.seat))

    assert (await reviews(script(find=raises))).code == 3


async def test_a_confirmation_places_a_finding_before_a_doubt_does(reviews):
    seats = script(
        safety_find=finds(finding("pay.py", LOOSE)),
        correctness_check=lambda call: checks(call, "unsure", quote="log(total)"),
        integration_check=lambda call: checks(call, "confirm", quote=BUG),
    )

    assert (await reviews(seats)).standing == [("F1", "pay.py", 4)]


async def test_a_dismissed_finding_does_not_take_a_worse_one_with_it(reviews):
    first = await reviews(script(safety_find=finds(finding("pay.py", BUG, "Style", "low"))))
    seats = script(
        find=lambda call: finds(finding("pay.py", BUG, call.seat)),
        grouping="SAME: F1 = F2 = F3 = F4",
    )

    second = await reviews(seats, *first.since, "--dismiss", "F1", "--whole")

    assert (second.code, second.standing) == (4, [("F2", "pay.py", 4)])


async def test_an_unplaced_finding_stays_a_gap_in_the_next_review_until_it_is_dismissed(reviews):
    first = await reviews(script(find=finds(finding("pay.py", LOOSE))))

    second = await reviews(script(), *first.since)
    third = await reviews(script(), *second.since, "--dismiss", "F1")

    assert (second.code, second.gaps, third.code) == (3, [("finding", "pay.py")], 0)


async def test_a_repair_that_the_budget_denies_is_a_gap_which_a_fork_closes(reviews):
    long = finding("pay.py", LOOSE, explanation="Think of an empty party. " * 70)
    seats = script(safety_find=finds(long), repair=finds(finding("pay.py", BUG)))

    review = await reviews(seats, "--budget-tokens", "3000")
    fork = await reviews.fork(review, budget_tokens=0)

    assert (review.code, ("repair", "safety") in review.gaps) == (3, True)
    assert (fork.gaps, fork.standing) == ([], [("F1", "pay.py", 4)])
    assert [call.stage for call in fork.calls] == ["repair", "check", "check"]


BROKEN = '{"findings": [{"title": "Zero",\n<quote: """\nreturn total / persons\n""", why: "0"}]'


@pytest.mark.parametrize("reply", [BROKEN, finds(finding("pay.py", LOOSE))])
async def test_a_repair_shows_the_diff_and_the_lines_that_were_probably_meant(reviews, reply):
    review = await reviews(script(safety_find=reply, repair=finds(finding("pay.py", BUG))))

    (prompt,) = [call.prompt for call in review.calls if call.stage == "repair"]
    assert f"> +{BUG}\n" in prompt
    assert f"> 4| {BUG}\n" in prompt.partition("You may have meant these lines of pay.py:")[2]
    assert (review.code, review.standing) == (4, [("F1", "pay.py", 4)])


@pytest.mark.parametrize(("line", "standing"), [(4, [("F1", "pay.py", 4)]), (40, [])])
async def test_a_repair_may_choose_one_of_the_shown_lines_by_its_number(reviews, line, standing):
    repair = finds(finding("/app/pay.py", "the division", line=line))

    review = await reviews(script(safety_find=finds(finding("pay.py", LOOSE)), repair=repair))

    assert review.standing == standing


async def test_a_repair_that_rewords_its_titles_still_places_its_findings(reviews):
    wrong = finding("pay.py", "print(total)", "Logs", "low"), finding("pay.py", f"{BUG}s")
    right = finding("pay.py", BUG, "Crashes"), finding("pay.py", "log(total)", "Noisy", "low")

    review = await reviews(script(safety_find=finds(*wrong), repair=finds(*right)))

    assert review.standing == [("F2", "pay.py", 4), ("F1", "pay.py", 2)]


async def test_of_over_a_hundred_findings_the_worst_are_kept_and_the_rest_are_a_gap(reviews):
    nits = [finding("pay.py", "log(total)", f"Nit {n}", "low") for n in range(120)]

    review = await reviews(script(safety_find=finds(*nits, finding("pay.py", BUG))))

    assert (review.code, len(review.standing), review.gaps) == (4, 100, [("seat", "safety")])
    assert "21 findings of safety went unread" in review.record.gaps[0].reason


async def test_a_seat_that_drops_out_of_a_long_change_leaves_its_later_parts_as_a_gap(
    reviews, repo, monkeypatch
):
    monkeypatch.setattr("durable_debate.review.stages._CALLS_AT_ONCE", 3)
    repo.write({f"f{n}.py": f"x{n} = 1\n" * 25_000 for n in range(2)})

    review = await reviews(script(safety_find=RuntimeError("not logged in")))

    assert (review.code, review.gaps) == (3, [("seat", "safety")] * 2)
    assert "did not read 1 part" in review.record.gaps[1].reason


FINDS_THE_BUG = script(safety_find=finds(finding("pay.py", BUG)))


@pytest.mark.parametrize("now", ["    return amount / people", "    return float(sum) // n"])
async def test_a_reworded_line_is_still_open_under_its_id(reviews, repo, now):
    first = await reviews(FINDS_THE_BUG)
    repo.write({"pay.py": "import os\n" + OLD.replace("    return 0", now)})

    silent = await reviews(script(), *first.since)
    again = await reviews(script(integration_find=finds(finding("pay.py", now))), *first.since)

    assert (silent.code, [id for id, *_ in silent.standing], silent.record.fixed) == (4, ["F1"], [])
    assert all(ids_in(call) == ["F1"] for call in silent.calls if call.stage == "check")
    assert (again.standing, again.record.fixed) == ([("F1", "pay.py", 5)], [])


@pytest.mark.parametrize(("say_so", "code"), [(SEATS[:1], 4), (SEATS[:2], 0)])
async def test_a_finding_is_fixed_when_most_seats_say_so(reviews, repo, say_so, code):
    first = await reviews(FINDS_THE_BUG)
    repo.write({"pay.py": OLD.replace("    return 0", f"{BUG} if people else 0")})
    seats = script(check=lambda call: checks(call, "fixed") if call.seat in say_so else None)

    second = await reviews(seats, *first.since)

    assert (second.code, len(second.record.fixed)) == (code, code == 0)


async def test_one_seat_does_not_fix_a_finding_because_the_others_failed(reviews, repo):
    first = await reviews(FINDS_THE_BUG)
    repo.write({"callers.py": "assert people\n"})
    seats = script(safety_check=lambda call: checks(call, "fixed"), check=RuntimeError("down"))

    assert (await reviews(seats, *first.since)).code == 4


async def test_a_seat_cannot_call_a_new_finding_fixed(reviews):
    seats = script(safety_find=finds(finding("pay.py", BUG)), check=lambda c: checks(c, "fixed"))

    assert (await reviews(seats)).code == 4


async def test_the_seats_are_asked_even_if_the_change_is_empty_now(reviews, repo):
    first = await reviews(FINDS_THE_BUG)
    repo.write({"pay.py": OLD})

    second = await reviews(script(check=lambda call: checks(call, "fixed")), *first.since)

    assert (second.code, [call.stage for call in second.calls]) == (0, ["check"] * 3)


@pytest.mark.parametrize(
    ("elsewhere", "standing"),
    [
        ("pass", []),
        (BUG, [("F1", "money.py", 2)]),
        ("    return amount / people", [("F1", "money.py", 2)]),
    ],
)
async def test_a_deleted_file_fixes_a_finding_unless_its_code_has_moved(
    reviews, repo, elsewhere, standing
):
    first = await reviews(FINDS_THE_BUG)
    (repo.path / "pay.py").unlink()
    repo.write({"money.py": f"def split(x):\n{elsewhere}\n"})

    second = await reviews(script(), *first.since)

    assert (second.standing, len(second.record.fixed)) == (standing, not standing)


async def test_an_id_is_used_once(reviews, repo):
    nit = finding("pay.py", "log(total)", "Logs", "low")
    first = await reviews(script(safety_find=finds(nit, finding("pay.py", BUG))))
    repo.write({"callers.py": "assert people\n"})
    fixes = {"checks": [{"id": "F2", "verdict": "fixed"}]}
    second = await reviews(script(check=fixes), *first.since)
    third = await reviews(script(), *second.since)

    anew = script(safety_find=finds(finding("pay.py", BUG, "New")))
    fourth = await reviews(anew, *third.since, "--whole")

    assert [f.id for f in second.record.fixed] == ["F2"]
    assert [id for id, *_ in fourth.standing] == ["F3", "F1"]
