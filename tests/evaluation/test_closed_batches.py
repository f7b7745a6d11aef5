"""A closed batch is read from the store, and its workflow is not replayed."""

import json
import os
from unittest import mock

import pytest
from temporalio.client import WorkflowHandle

from durable_debate.batch.running import Batches
from support.fleet import Fleet
from support.homes import marks_in, says, until


@pytest.fixture
def fleet(tmp_path, temporal, shared_home):
    fleet = Fleet(tmp_path, temporal.service_client.config.target_host, shared_home)
    yield fleet
    fleet.close()


def without_queries():
    return mock.patch.object(WorkflowHandle, "query", side_effect=AssertionError("a replay"))


async def progress_of(home, batch_id):
    """Cancelling a closed batch only reads its state."""
    with mock.patch.dict(os.environ, home.env, clear=True):
        return await Batches(lambda notice: None, lambda progress: None).cancel(batch_id)


async def test_a_batch_that_ended_or_was_cancelled_needs_no_replay(quiz):
    quiz.write("says=1", "says=2 gate=go", "says=3")
    first = quiz.home.json("batch", quiz.file, "--limit", "1", "--budget-tokens", "900000")
    with without_queries():
        ended = await progress_of(quiz.home, first["batch_id"])
    process, batch_id = quiz.start("--concurrency", "1")
    until(lambda: 2 in quiz.calls(), "the second row")
    quiz.home.debate("batch", "--cancel", batch_id)
    process.communicate()

    with without_queries():
        cancelled = await progress_of(quiz.home, batch_id)

    assert (ended.done, ended.halt, ended.limits.budget_tokens) == (1, None, 900_000)
    assert (cancelled.total, cancelled.halt, cancelled.limits.budget_tokens) == (3, "user", 900_000)


async def test_the_state_of_an_earlier_run_is_not_taken_for_that_of_the_last(quiz):
    quiz.write("says=1", "says=2")
    batch_id = quiz.home.json("batch", quiz.file, "--limit", "1")["batch_id"]
    stored = quiz.home.path / "texts" / batch_id / "state.json"
    earlier = stored.read_text()
    quiz.batch()

    for text in (earlier, "damaged"):
        stored.write_text(text)
        assert (await progress_of(quiz.home, batch_id)).done == 2


async def test_a_client_reads_the_state_through_a_worker_and_deletes_rows_from_it(
    fleet, shared_home
):
    worker, user = fleet.home(), fleet.home()
    fleet.worker(worker)
    script = shared_home.script({"*": says("yes")})
    (user.user / "rows.txt").write_text("zqone?\nzqtwo?\n")
    command = ("batch", "rows.txt", "-a", script.agent, "--debaters", "2", "--rounds", "0")
    command += ("--resolution", "voting", "--concurrency", "1")
    batch_id = user.json(*command, "--limit", "1")["batch_id"]
    rows = user.json(*command)["rows"]
    stored = worker.path / "texts" / batch_id / "state.json"

    with without_queries():
        assert (await progress_of(user, batch_id)).done == 2
    user.debate("delete", rows[0]["debate_id"])
    with without_queries():
        assert (await progress_of(user, batch_id)).usage.calls == 4

    left = json.loads(stored.read_text())["ledger"]["recent"]
    assert [result["debate_id"] for result in left] == [rows[1]["debate_id"]]
    assert marks_in(worker, "zqone") == marks_in(user, "zqone") == {}
    user.debate("delete", batch_id)
    assert not stored.parent.exists()
