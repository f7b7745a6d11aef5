"""Standbys in batches and evaluations."""

import pytest

from support.homes import Home, until
from support.quizzes import AGENT, CONFIG, column

AGENTS = f"""
[agents.down]
kind = "command"
command = ["/bin/sh", "-c", "exit 2"]

[agents.spare]
kind = "command"
command = {AGENT}

[panels.outage]
agents = [{{ agent = "down", name = "a" }}, {{ agent = "quiz", name = "b" }}]
"""


@pytest.fixture(scope="module")
def quiz_home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("standbys"))
    home.configure(CONFIG + AGENTS)
    yield home
    home.close()


def test_adding_a_standby_repays_no_row(quiz):
    quiz.write("says=1", "says=2")
    plain, _ = quiz.batch()

    rows, _ = quiz.batch("--standby", "spare")

    assert ("standby" in plain[0], column(rows, "standby")) == (False, ["False", "False"])
    assert (column(rows, "answer"), sorted(quiz.calls())) == (["1", "2"], [1, 1, 2, 2])


def test_a_standby_saves_the_rows_that_an_outage_failed(quiz):
    quiz.write("says=1", "says=2")
    quiz.batch("--panel", "outage", code=1)

    rows, said = quiz.batch("--panel", "outage", "--standby", "spare", "--retry")

    assert column(rows, "answer") == ["1", "2"]
    assert "Debates in which a standby took a seat: 2." in said
    assert column(rows, "standby") == ["True", "True"]
    assert column(quiz.batch("--panel", "outage")[0], "standby") == ["True", "True"]


def test_a_batch_that_is_under_way_says_that_a_new_standby_does_not_apply(quiz):
    quiz.write("says=1 gate=go")
    first, batch_id = quiz.start()
    until(quiz.calls, "the first call")
    second, _ = quiz.start("--standby", "spare")
    lines = iter(second.stderr.readline, "")
    next(line for line in lines if "already under way" in line)

    quiz.open("go")
    said = " ".join("".join(lines).split())
    for process in (first, second):
        process.communicate()

    assert "--standby does not apply" in said
    assert f"debate batch --cancel {batch_id}" in said


def test_a_standbys_answers_are_not_scored_as_the_first_agents(quiz):
    quiz.write("says=1,1", "says=2,2", header="question,gold")

    report = quiz.home.json("eval", quiz.file, "--panel", "outage", "--standby", "spare")

    right = {each["name"]: each["right"] for each in report["contenders"]}
    assert (right["a · down"], right["a · spare (standby)"], right["debate"]) == (0, 2, 2)
