"""A review that a standby completed has no gap, and passes or fails on its merits."""

import pytest

from durable_debate.models.errors import BadInputError
from durable_debate.reports.export import document
from support.reviewing import checks, finding

BUG = "    return total / people"
DOWN = RuntimeError("the vendor is down")
PANEL = ("-a", "first", "-a", "second", "-a", "third")
STANDBY = ("--standby", "spare")


@pytest.fixture(autouse=True)
def _change(repo):
    repo.commit({"pay.py": "def share(total, people):\n    return 0\n"})
    repo.write({"pay.py": f"def share(total, people):\n{BUG}\n"})


def failing(*agents, stage=None, otherwise=lambda call: None):
    return lambda call: (
        DOWN if call.agent in agents and stage in (None, call.stage) else otherwise(call)
    )


def finds_the_bug(call):
    if call.stage == "find":
        return {"findings": [finding("pay.py", BUG, f"Found by {call.seat}")]}
    return checks(call, "confirm") if call.stage == "check" else None


def made_by(review, agent):
    return [f"{call.seat}/{call.stage}" for call in review.calls if call.agent == agent]


async def test_a_clean_change_passes_and_every_export_names_the_standby(reviews):
    review = await reviews(failing("second"), *PANEL, *STANDBY)

    assert (review.code, review.gaps, review.record.degraded) == (0, [], False)
    assert made_by(review, "spare") == ["safety/find"]
    for format in ("text", "markdown", "html", "sarif", "github"):
        text = document(review.record, format)
        assert "The standby spare took over seat safety from second" in text, format


@pytest.mark.parametrize(
    ("stage", "taken"),
    [
        ("find", ["correctness/find", "moderator/grouping", "correctness/check"]),
        ("grouping", ["moderator/grouping"]),
        ("check", ["correctness/check"]),
    ],
)
async def test_what_a_standby_finds_and_checks_counts(reviews, stage, taken):
    review = await reviews(failing("first", stage=stage, otherwise=finds_the_bug), *PANEL, *STANDBY)

    assert (review.code, review.gaps, made_by(review, "spare")) == (4, [], taken)
    assert [len(each.checks) for each in review.record.findings] == [2, 2, 2]


async def test_a_standby_repairs_a_quote(reviews):
    def seats(call):
        if call.seat == "safety" and call.stage in ("find", "repair"):
            return {"findings": [finding("pay.py", BUG if call.stage == "repair" else "nowhere()")]}
        return None

    review = await reviews(failing("second", stage="repair", otherwise=seats), *PANEL, *STANDBY)

    assert (review.code, review.gaps, made_by(review, "spare")) == (4, [], ["safety/repair"])
    assert (await reviews.fork(review, rounds=0)).calls == []


async def test_every_part_that_was_in_flight_goes_to_the_same_standby(reviews, repo):
    repo.write({f"{n}.py": f"x{n} = 1  # {'padding ' * 10}\n" * 2_000 for n in range(3)})

    review = await reviews(failing("second"), *PANEL, *STANDBY, "--standby", "unused")

    assert (review.code, review.gaps, made_by(review, "unused")) == (0, [], [])
    assert made_by(review, "spare") == made_by(review, "second") == ["safety/find"] * 3
    assert sum("took over" in notice for notice in review.record.notices) == 1


async def test_the_outage_of_a_lone_vendor_stops_no_merge(reviews):
    review = await reviews(failing("first"), "-a", "first", *STANDBY)

    assert (review.code, review.gaps, len(made_by(review, "spare"))) == (0, [], 3)


async def test_two_vendors_need_two_standbys(reviews):
    one = await reviews(failing("first", "second"), *PANEL, *STANDBY)
    two = await reviews(failing("first", "second"), *PANEL, *STANDBY, "--standby", "other")

    assert (one.code, len(one.gaps), len(made_by(one, "spare"))) == (3, 1, 1)
    assert (two.code, len(made_by(two, "spare")), len(made_by(two, "other"))) == (0, 1, 1)


async def test_a_seat_that_its_standby_could_not_fill_is_one_gap(reviews):
    review = await reviews(failing("second", "spare"), *PANEL, *STANDBY)

    assert (review.code, review.gaps) == (3, [("seat", "safety")])


async def test_a_fork_reuses_a_standbys_checks_unless_the_seat_is_replaced(reviews):
    review = await reviews(failing("first", otherwise=finds_the_bug), *PANEL, *STANDBY)

    same = await reviews.fork(review, rounds=0)
    replaced = await reviews.fork(review, rounds=0, replace={"first": "fourth"})

    assert (same.code, same.gaps, same.calls) == (4, [], [])
    assert made_by(replaced, "fourth") == ["moderator/grouping", "correctness/check"]
    assert len(replaced.calls) == 2


async def test_a_fork_with_a_standby_closes_the_gap(reviews):
    review = await reviews(failing("second"), *PANEL)
    fork = await reviews.fork(review, standby=["spare"])

    assert (review.code, fork.code) == (3, 0)
    assert [call.agent for call in fork.calls] == ["second", "spare"]


async def test_a_repository_cannot_name_a_standby(reviews, repo):
    repo.commit({".debate.toml": '[review]\nstandby = ["spare"]\n'})
    repo.write({"pay.py": "x = 1\n"})

    with pytest.raises(BadInputError, match="standby"):
        await reviews(failing(), *PANEL)


@pytest.mark.parametrize("change", ["standby", "replace"])
def test_a_fork_that_cuts_the_change_in_other_places_reads_all_of_it(shared_home, change):
    down, healthy = (
        shared_home.script({"*": {"exit": 2}}),
        shared_home.script({"*": '{"findings": []}'}),
    )
    narrow = down.agent.replace("scripted", "narrow")
    (file := healthy.folder / "plan.txt").write_text("".join(f"Step {n}.\n" for n in range(1_000)))
    seats = ("-a", healthy.agent, "-a", healthy.agent, "-a", down.agent, "--standby", narrow)
    parent = shared_home.json("review", "-f", str(file), *seats, "--fail-on", "high", code=3)
    other = shared_home.script({"*": '{"findings": []}'})
    flag = f"--standby={other.agent}" if change == "standby" else f"--replace=narrow={other.agent}"
    before = len(healthy.calls())

    fork = shared_home.json("fork", parent["debate_id"], flag, "--rounds=0", "--fail-on", "high")

    assert before > 2
    assert (fork["gaps"], len(other.calls())) == ([], 1)
    assert ["Step 999." in call.prompt for call in healthy.calls()[before:]] == [True, True]
