"""A review that a standby completed has no gap, and passes or fails on its merits."""

import asyncio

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


def raises_the_bug(*agents, verdict="unsure"):
    def seats(call):
        if call.stage == "find":
            return {"findings": [finding("pay.py", BUG)]} if call.agent in agents else None
        return checks(call, verdict, path="pay.py", quote=BUG) if call.stage == "check" else None

    return seats


@pytest.mark.parametrize("repair", [DOWN, "502 Bad Gateway"])
async def test_a_standby_reviews_anew_and_repairs_no_other_agents_reply(reviews, repair):
    def seats(call):
        if call.agent == "second":
            return repair if call.stage == "repair" else "I will start by reading the change."
        return raises_the_bug("spare")(call)

    review = await reviews(seats, *PANEL, *STANDBY)
    fork = await reviews.fork(review, rounds=0)

    assert (review.code, review.gaps, made_by(review, "spare")) == (4, [], ["safety/find"])
    assert (fork.code, fork.gaps, fork.calls) == (4, [], [])


def partly_readable(call):
    """The agent `second` gives one finding that can be read, and one that cannot."""
    if call.agent == "second":
        return {"findings": [finding("pay.py", BUG), {"severity": "high"}]}
    return None


async def test_what_was_read_of_an_incomplete_reply_is_kept(reviews):
    review = await reviews(partly_readable, *PANEL, *STANDBY)
    fork = await reviews.fork(review, rounds=0)

    assert (review.gaps, made_by(review, "spare")) == ([], ["safety/find"])
    assert review.standing == fork.standing == [("F1", "pay.py", 2)]
    assert (fork.gaps, fork.calls) == ([], [])


async def test_an_incomplete_reply_stays_a_gap_if_the_standby_fails(reviews):
    review = await reviews(failing("spare", otherwise=partly_readable), *PANEL, *STANDBY)

    assert (review.standing, review.gaps) == ([("F1", "pay.py", 2)], [("seat", "safety")])


def misquotes(*agents):
    return lambda call: (
        {"findings": [finding("pay.py", "nowhere()")]}
        if call.agent in agents and call.stage in ("find", "repair")
        else None
    )


async def test_a_quote_that_its_repair_does_not_mend_calls_no_standby(reviews):
    review = await reviews(misquotes("second"), *PANEL, *STANDBY)

    assert (review.code, made_by(review, "spare")) == (0, [])


async def test_an_outage_during_the_repair_of_a_quote_leaves_no_gap(reviews):
    seats = failing("second", stage="repair", otherwise=misquotes("second"))

    review = await reviews(seats, *PANEL, *STANDBY)
    fork = await reviews.fork(review, rounds=0)

    assert (review.code, review.gaps, made_by(review, "spare")) == (0, [], ["safety/find"])
    assert [each.status for each in review.record.findings] == ["unverified"]
    assert (fork.gaps, fork.calls, len(fork.record.findings)) == ([], [], 1)


async def test_a_fork_asks_no_agent_to_repair_a_standbys_reply(reviews):
    broken_repair = failing("spare", stage="repair", otherwise=misquotes("spare"))
    review = await reviews(failing("second", otherwise=broken_repair), *PANEL, *STANDBY)
    reviews.seats = failing()

    fork = await reviews.fork(review, rounds=0)

    assert (review.gaps, fork.gaps) == ([("repair", "safety")], [])
    assert (made_by(fork, "second"), len(fork.record.findings)) == (["safety/find"], 1)


@pytest.mark.parametrize(
    ("raiser", "verdict", "standby", "status"),
    [
        ("third", "refute", "first", "disputed"),
        ("third", "refute", "spare", "refuted"),
        ("first", "unsure", "first", "unchecked"),
    ],
)
async def test_an_agent_with_a_second_seat_has_one_voice(reviews, raiser, verdict, standby, status):
    seats = failing("second", otherwise=raises_the_bug(raiser, verdict=verdict))

    review = await reviews(seats, *PANEL, "--standby", standby, "--rounds", "0")
    fork = await reviews.fork(review, rounds=0)

    assert ([each.status for each in review.record.findings], review.gaps) == ([status], [])
    assert ([each.status for each in fork.record.findings], fork.calls) == ([status], [])
    shared = [(each.model, each.seats) for each in review.record.shared_models]
    assert shared == ([("first", ["correctness", "safety"])] if standby == "first" else [])


@pytest.mark.parametrize("raising_seat", ["correctness", "safety"])
async def test_an_agent_cannot_confirm_its_own_finding_from_another_seat(reviews, raising_seat):
    def seats(call):
        if call.stage == "find" and call.seat == raising_seat:
            return {"findings": [finding("pay.py", BUG)]}
        return checks(call, "confirm") if (call.stage, call.agent) == ("check", "first") else None

    review = await reviews(failing("second", otherwise=seats), *PANEL, "--standby", "first")

    assert [(f.status, f.backers) for f in review.record.findings] == [
        ("unchecked", [raising_seat])
    ]


async def test_an_agent_cannot_take_back_a_finding_from_the_seat_that_raised_it(reviews):
    def seats(call):
        if call.agent == "second" and call.stage == "check":
            return DOWN
        return raises_the_bug("second", verdict="refute" if call.agent == "first" else "unsure")(
            call
        )

    review = await reviews(seats, *PANEL, "--standby", "first", "--rounds", "1")

    assert "safety/check" in made_by(review, "first")
    assert (review.code, [each.status for each in review.record.findings]) == (4, ["disputed"])


async def test_one_agents_misquote_in_two_seats_is_no_gap(reviews):
    def seats(call):
        if call.agent == "first" and call.stage in ("find", "repair"):
            return {"findings": [finding("pay.py", "nowhere()", f"Seen by {call.seat}")]}
        return None

    review = await reviews(failing("second", otherwise=seats), *PANEL, "--standby", "first")

    assert (review.code, review.gaps, len(review.record.findings)) == (0, [], 2)


async def test_a_lost_seats_other_parts_are_stopped_and_go_to_the_same_standby(reviews, repo):
    repo.write({f"{n}.py": f"x{n} = 1  # {'padding ' * 10}\n" * 2_000 for n in range(3)})
    called, all_in_flight = [], asyncio.Event()

    async def fails_once_and_hangs():
        called.append(None)
        if len(called) > 1:
            if len(called) == 3:
                all_in_flight.set()
            await asyncio.Event().wait()
        await all_in_flight.wait()
        return DOWN

    def seats(call):
        return fails_once_and_hangs() if call.agent == "second" else None

    review = await reviews(seats, *PANEL, *STANDBY, "--standby", "unused")

    assert (review.code, review.gaps, made_by(review, "unused")) == (0, [], [])
    assert made_by(review, "spare") == made_by(review, "second") == ["safety/find"] * 3
    assert sum("took over" in notice for notice in review.record.notices) == 1
    stopped = [t for t in review.record.turns if "went to another agent" in str(t.error_message)]
    assert [(t.attempts, t.input_tokens > 0) for t in stopped] == [(1, True)] * 2


async def test_the_outage_of_a_lone_vendor_stops_no_merge(reviews):
    review = await reviews(failing("first"), "-a", "first", *STANDBY)

    assert (review.code, review.gaps, len(made_by(review, "spare"))) == (0, [], 3)


async def test_two_vendors_need_two_standbys(reviews):
    one = await reviews(failing("first", "second"), *PANEL, *STANDBY)
    two = await reviews(failing("first", "second"), *PANEL, *STANDBY, "--standby", "other")

    assert (one.code, len(one.gaps), len(made_by(one, "spare"))) == (3, 1, 1)
    assert (two.code, len(made_by(two, "spare")), len(made_by(two, "other"))) == (0, 1, 1)


async def test_one_agents_two_seats_use_up_one_standby(reviews):
    flags = ("-a", "first", "-a", "second", "--debaters", "3", *STANDBY, "--standby", "other")

    review = await reviews(failing("first", "second"), *flags)

    assert (review.code, review.gaps) == (0, [])
    assert sorted(len(made_by(review, name)) for name in ("spare", "other")) == [1, 2]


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


def test_a_whole_read_is_not_reused_as_the_first_of_several_parts(shared_home):
    down, healthy, spare = (
        shared_home.script({"*": step}) for step in ({"exit": 2}, *['{"findings": []}'] * 2)
    )
    (file := healthy.folder / "plan.txt").write_text("".join(f"Step {n}.\n" for n in range(1_000)))
    seats = ("-a", healthy.agent, "-a", healthy.agent, "-a", down.agent)
    parent = shared_home.json("review", "-f", str(file), *seats, "--fail-on", "high", code=3)
    narrow = spare.agent.replace("scripted", "narrow")

    fork = shared_home.json("fork", parent["debate_id"], f"--standby={narrow}", "--rounds=0")

    assert (fork["gaps"], [turn for turn in fork["turns"] if turn["reused"]]) == ([], [])
    assert len(healthy.calls()) == 2 + 2 * len(spare.calls()) > 4
