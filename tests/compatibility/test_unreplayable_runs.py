"""What 0.1.0 left in the local database blocks nothing, even if it no longer replays."""

import asyncio
import json

import pytest

from durable_debate.records.store import Records
from durable_debate.service.state import ServiceFolder
from support.homes import says, until
from support.quizzes import CONFIG, Quiz, column
from support.releases import Release


def old_code_with_a_timer(folder, version):
    """Returns a release whose workflows begin with a timer, so that no history of it replays."""
    release = Release(folder, version)
    first_lines = {
        "debate.py": '        """Takes a `DebateConfig`."""\n',
        "batch.py": "    async def run(self, state: BatchState) -> Progress:\n",
    }
    for name, line in first_lines.items():
        text = (path := release.source / "workflows" / name).read_text()
        assert line in text
        path.write_text(text.replace(line, f"{line}        await workflow.sleep(0.001)\n"))
    return release


def on_handle(home, workflow_id, act):
    async def connect_and_act():
        return await act((await home.temporal()).get_workflow_handle(workflow_id))

    return asyncio.run(connect_and_act())


def wait_until_queries_are_refused(home, workflow_id):
    """Temporal refuses them from a task's third attempt on, even after the run has closed."""

    def attempt():
        run = on_handle(home, workflow_id, lambda handle: handle.describe())
        return run.raw_description.pending_workflow_task.attempt

    until(lambda: attempt() >= 3, "the task's third attempt")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return old_code_with_a_timer(tmp_path_factory.mktemp("release"), "0.1.0")


def test_open_debates_close_as_failed_and_forks_go_on_from_their_turns(release, home):
    released, flags = release.installed_in(home), ("--choices", "yes,no", "--detach")
    steps = {"skeptical/opening/*": says("no"), "*/opening/*": says("yes")}
    speaking = home.script(steps | {"*": {"gate": "go", "text": says("yes")}})
    paused = home.script({"*": says("yes")})
    speaking_id = released.debate("Speaking?", "-a", speaking.agent, *flags).out.strip()
    flags += ("--resolution", "moderator", "--review")
    paused_id = released.debate("Paused?", "-a", paused.agent, *flags).out.strip()
    until(lambda: len(speaking.calls(round=1)) == 3, "the first round")
    until(lambda: released.json("view", paused_id)["waiting"] == "review", "the review")
    released.debate("down", "--now")
    behind = json.loads((path := Records(home.path).path(speaking_id)).read_text())
    path.write_text(json.dumps(behind | {"turns": []}))

    watched = home.json("watch", speaking_id, code=1)
    until(lambda: not Records(home.path).still_open(), "the worker to close the other")

    speaking.open_gate("go")
    for record, script in ((watched, speaking), (home.json("view", paused_id), paused)):
        debate_id = record["debate_id"]
        assert record["status"] == "failed"
        assert [turn["stage"] for turn in record["turns"]][:3] == ["opening"] * 3
        assert f"`debate fork {debate_id}`" in record["error_message"]
        fork = home.json("fork", debate_id)
        assert (fork["status"], fork["answer"]) == ("completed", "yes")
        assert len(script.calls(stage="opening")) == 3


def test_batches_block_neither_the_removal_of_their_histories_nor_a_rerun(release, home):
    home.configure(CONFIG)
    released = release.installed_in(home)
    closed, running = Quiz(released), Quiz(released)
    closed.write("says=1", "says=2")
    closed.batch("--limit", "1")
    running.write("says=1", "says=2 gate=go")
    process, _ = running.start("--concurrency", "1")
    until(lambda: running.calls().count(2) == 2, "the second row")
    process.kill()
    process.communicate()
    released.debate("down", "--now")
    running.open("go")

    for quiz in (closed, running):
        quiz.home = home
        assert column(quiz.batch("--retry")[0], "answer") == ["1", "2"]

    assert sorted(closed.calls()) == [1, 1, 2, 2]
    assert running.calls().count(1) == 2
    until(lambda: not ServiceFolder(home.path).unsealed_runs().runs, "the histories to go")


def test_a_batch_whose_task_keeps_failing_holds_up_neither_a_dry_run_nor_a_rerun(release, home):
    home.configure(CONFIG)
    released = release.installed_in(home)
    quiz = Quiz(released)
    quiz.write("says=1 gate=go")
    process, batch_id = quiz.start()
    until(lambda: len(quiz.calls()) == 2, "the row")
    process.kill()
    process.communicate()
    released.debate("down", "--now")
    quiz.open("go")
    quiz.home = home

    home.json("watch", f"{batch_id}-1", code=1)  # The row's end gives the batch a task.
    wait_until_queries_are_refused(home, batch_id)

    assert "Rows to pay for: 1" in home.debate("batch", quiz.file, "--retry", "--dry-run").out
    assert column(quiz.batch("--retry")[0], "answer") == ["1"]


def test_a_later_debate_that_cannot_replay_stays_open_until_terminated(release, home, tmp_path):
    released = old_code_with_a_timer(tmp_path / "last", "0.2.0").installed_in(home)
    flags = ("-a", home.script({"*": says("yes")}).agent, "--resolution", "moderator", "--review")
    debate_id = released.debate("Paused?", *flags, "--detach").out.strip()
    until(lambda: released.json("view", debate_id)["waiting"] == "review", "the review")
    released.debate("down", "--now")

    assert "cannot be followed" in home.debate("watch", debate_id, code=1).err
    assert home.json("view", debate_id)["status"] == "running"

    on_handle(home, debate_id, lambda handle: handle.cancel())  # It cannot hear that.
    wait_until_queries_are_refused(home, debate_id)
    on_handle(home, debate_id, lambda handle: handle.terminate())

    assert home.json("watch", debate_id, code=1)["status"] == "cancelled"
