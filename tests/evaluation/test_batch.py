import asyncio
import csv
import io
import json
import os
import signal
from collections import Counter
from unittest import mock

import pytest
from temporalio.client import Client
from temporalio.worker import Worker

from durable_debate import DebatePlugin
from durable_debate.batch.job import Job
from durable_debate.batch.rows import read_questions
from durable_debate.batch.running import Batches
from durable_debate.models.batch import Limits
from support.homes import until
from support.quizzes import CONFIG, column


def test_bad_rows_stop_no_other_and_a_retry_pays_only_for_them(quiz):
    quiz.write(
        "says==A1;", "a;b;c", "needs=credit;", ";only", "says=x;x|y", header="question;choices"
    )

    rows, err = quiz.batch(code=1)
    assert column(rows, "status") == ["completed", "refused", "failed", "refused", "completed"]
    assert column(rows, "answer") == ["'=A1", "", "", "", "x"]
    assert "line 3: it has 3 cells" in err
    assert "out of credit" in rows[2]["error_message"]
    assert "at least two" in rows[3]["error_message"]
    assert quiz.home.json("view", rows[4]["debate_id"])["answer"] == "x"

    quiz.open("credit")
    assert quiz.batch(code=1)[0] == rows
    assert Counter(quiz.calls()) == {1: 2, 3: 2, 5: 2}

    output = quiz.home.user / "results.jsonl"
    quiz.batch("--retry", "-o", str(output), code=1)
    again = [json.loads(line) for line in output.read_text().splitlines()]
    assert column(again, "answer") == ["=A1", None, "1", None, "x"]
    assert Counter(quiz.calls()) == {1: 2, 3: 4, 5: 2}


def test_after_a_kill_the_same_command_joins_and_repays_nothing(quiz):
    quiz.write("says=1", "says=2 gate=g", "says=3", "says=4 gate=g", "says=5")
    client, _ = quiz.start("--concurrency", "2")
    until(lambda: quiz.calls().count(4) == 2, "both places to be taken by rows that wait")
    client.kill()
    client.communicate()
    assert 5 not in quiz.calls()

    os.kill(quiz.home.json("status")["pids"]["worker"], signal.SIGKILL)
    quiz.open("g")
    rows, err = quiz.batch()

    assert column(rows, "answer") == ["1", "2", "3", "4", "5"]
    assert [quiz.calls().count(row) for row in (1, 3, 5)] == [2, 2, 2]
    assert "5 completed" in err


def test_a_cancelled_batch_keeps_its_verdicts_and_can_go_on_or_start_anew(quiz):
    quiz.write("says=1", "says=2 gate=g", "says=3")
    client, batch_id = quiz.start("--concurrency", "1")
    until(lambda: quiz.calls().count(2) == 2, "the second row")

    assert "Verdicts kept: 1" in quiz.home.debate("batch", "--cancel", batch_id).out
    rows = list(csv.DictReader(io.StringIO(client.communicate()[0])))
    assert (client.returncode, column(rows, "status")) == (1, ["completed", "cancelled", "skipped"])

    quiz.open("g")
    assert column(quiz.batch()[0], "answer") == ["1", "2", "3"]
    assert quiz.calls().count(1) == 2
    assert column(quiz.batch("--fresh", "--limit", "1")[0], "debate_id") == [f"{batch_id}.3-1"]
    assert quiz.calls().count(1) == 4


@pytest.mark.parametrize(
    ("flag", "spent", "budget"),
    [("--budget-tokens", "total_tokens", 3000), ("--budget-usd", "cost_usd", 0.03)],
)
def test_the_budget_holds_for_all_rows_together_and_a_larger_one_goes_on(quiz, flag, spent, budget):
    quiz.write(*["says=1"] * 8)

    rows, err = quiz.batch(flag, str(budget), code=1)
    assert set(column(rows, "status")) == {"completed", "skipped"}
    assert sum(map(float, column(rows, spent))) <= budget
    assert "too low for another debate" in err

    quiz.batch(flag, str(budget * 100))
    assert Counter(quiz.calls()) == dict.fromkeys(range(1, 9), 2)


def test_a_debate_that_a_person_waits_for_goes_ahead_of_the_batch(quiz):
    quiz.write("gate=g", "gate=g", "gate=g")
    client, batch_id = quiz.start("--panel", "serial", "--concurrency", "3")
    until(quiz.calls, "the agent's only place to be taken")
    asked = quiz.home.json("run", f"name={quiz.tag}-9", "--panel", "serial", "--detach")

    async def waiting_turns():
        temporal = await quiz.home.temporal()
        names = [asked["debate_id"], *(f"{batch_id}-{n}" for n in (1, 2, 3))]
        runs = [await temporal.get_workflow_handle(name).describe() for name in names]
        pending = [turn for run in runs for turn in run.raw_description.pending_activities]
        return sum(
            turn.activity_type.name == "take_debate_turn" and bool(turn.heartbeat_details.payloads)
            for turn in pending
        )

    until(lambda: asyncio.run(waiting_turns()) == 8, "every turn to wait for the agent")
    quiz.open("g")
    client.communicate()

    assert quiz.calls()[1:3] == [9, 9]
    assert client.returncode == 0


def test_eval_scores_seats_vote_and_debate_from_the_same_calls(quiz):
    rows = [
        "says=1,2,2 then=1;1",
        "says=7,7,8;7",
        "says=5,6,5 then=6;5",
        "says=1/2,0.5,9;0.50",
        "x;",
    ]
    quiz.write(*rows, header="question;gold")

    found = quiz.home.json("eval", quiz.file, "--panel", "three", "--escalate", code=1)

    scores = {c["name"]: (c["right"], c["questions"], c["calls"]) for c in found["contenders"]}
    assert scores == {
        "a · quiz": (4, 4, 4),
        "b · quiz": (2, 4, 4),
        "c · quiz": (1, 2, 2),
        "opening vote": (3, 4, 10),
        "debate": (3, 4, 16),
    }
    assert len(quiz.calls()) == 16
    assert [(c["fixed"], c["broken"]) for c in found["comparisons"]] == [(0, 1), (1, 1)]
    debate = found["contenders"][-1]
    assert debate["cost_usd"] == pytest.approx(debate["tokens"] * 10 / 1e6)
    assert found["notices"] == ["Rows that were not debated, and do not count: 1."]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-a", "nobody"], "unknown agent"),
        (["--budget-tokens", "10"], "too small"),
        (["--panel", "serial", "--budget-usd", "1"], "price"),
        (["--concurrency", "0"], "concurrency"),
        (["-o", "{file}"], "overwrite"),
    ],
)
def test_what_is_wrong_for_every_row_is_refused_before_any_call(quiz, flags, message):
    quiz.write("says=1")

    _, err = quiz.batch(*(flag.format(file=quiz.file) for flag in flags), code=2)

    assert message in err
    assert not quiz.calls()


def test_pruning_leaves_what_a_closed_batch_needs_to_go_on(quiz):
    quiz.write("says=1")
    batch_id = quiz.home.json("batch", quiz.file)["batch_id"]
    (page,) = quiz.home.path.glob(f"texts/{batch_id}/{'?' * 64}")
    os.utime(page, (0, 0))

    quiz.home.debate("prune")

    assert page.exists()


def test_a_dry_run_counts_the_calls_of_all_rows_and_makes_none(quiz):
    quiz.write(*["says=1"] * 7)

    found = quiz.home.json("batch", quiz.file, "--dry-run", "--choices", "1,2", "--rounds", "1")

    assert (found["least"]["calls"], found["most"]["calls"], quiz.calls()) == (14, 28, [])


async def test_a_long_batch_goes_on_in_new_runs_and_loses_no_row(quiz):
    quiz.write(*(f"says={n}" for n in range(1, 10)))
    questions, queue = read_questions(quiz.home.user / quiz.file), f"queue-{quiz.tag}"
    own = quiz.home.path / f"{quiz.tag}.toml"
    own.write_text(f'{CONFIG}\n[service]\ntask_queue = "{queue}"\n')
    quiz.batch("--limit", "1")
    address = quiz.home.json("status")["temporal_address"]
    env = quiz.home.env | {"TEMPORAL_ADDRESS": address, "DEBATE_CONFIG": str(own)}
    with (
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch.multiple("durable_debate.batch.workflow", _RUN_EVENTS=20, _RECENT_RESULTS=2),
        mock.patch("durable_debate.batch.store._PAGE_ROWS", 3),
    ):
        temporal, job = (
            await Client.connect(address, plugins=[DebatePlugin()]),
            Job.of(questions, {}),
        )
        async with Worker(temporal, task_queue=queue):
            batches = Batches(lambda notice: None, lambda progress: None)
            rows, _ = await batches.run(
                job, questions, Limits(concurrency=2), fresh=False, retry=False
            )

    assert [row.answer for row in rows] == list("123456789")
    assert Counter(quiz.calls()) == dict.fromkeys(range(1, 10), 2)
    first = (await temporal.get_workflow_handle(job.batch_id).fetch_history()).events[0]
    assert first.workflow_execution_started_event_attributes.continued_execution_run_id
