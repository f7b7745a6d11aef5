"""A worker that is stopped for a while, or killed just as its agents end, repeats no call."""

import asyncio
import os
import signal
import time
from contextlib import contextmanager, suppress

import pytest
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client

from support.homes import alive, says, until

OPENINGS = ("--choices", "yes,no", "--rounds", "0", "--resolution", "voting", "--detach")
GATED = {"*": {"early": "First, ", "gate": "go", "text": says("yes")}}


def in_flight(home, *flags):
    """Returns a debate whose three calls wait at their gate, and its script."""
    script = home.script(GATED)
    debate_id = home.json("Q?", "-a", script.agent, *OPENINGS, *flags)["debate_id"]
    until(lambda: len(script.calls()) == 3, "the calls")
    return debate_id, script


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def let_them_end(script):
    script.open_gate("go")
    until(lambda: not any(alive(call.pids[0]) for call in script.calls()), "the agents to end")


def is_paid_once(home, debate_id, script):
    turns = home.json("watch", debate_id)["turns"]
    assert [(turn["text"][:17], turn["attempts"]) for turn in turns] == [
        ("First, It follows", 1)
    ] * 3
    assert len(script.calls()) == 3


async def retries_begun(address, debate_id):
    run = await (await Client.connect(address)).get_workflow_handle(debate_id).describe()
    started = PendingActivityState.PENDING_ACTIVITY_STATE_STARTED
    return sum(a.attempt > 1 and a.state == started for a in run.raw_description.pending_activities)


@pytest.mark.parametrize("wakes", [True, False])
def test_a_second_worker_waits_for_the_calls_of_one_that_is_stopped(home, wakes):
    debate_id, script = in_flight(home)
    status = home.json("status")
    with home.popen("worker") as second:
        try:
            next(line for line in second.stderr if "worker started" in line)
            with stopped(status["pids"]["worker"]):
                until(
                    lambda: asyncio.run(retries_begun(status["temporal_address"], debate_id)) == 3,
                    "the second worker to be given the turns",
                )
                if not wakes:
                    script.open_gate("go")
                    until(lambda: home.json("list")[0]["status"] != "running", "the verdict")
            script.open_gate("go")

            is_paid_once(home, debate_id, script)
        finally:
            second.kill()


def test_the_time_that_a_worker_was_stopped_does_not_count_towards_a_time_out(home):
    debate_id, script = in_flight(home, "--timeout", "15")

    with stopped(home.json("status")["pids"]["worker"]):
        let_them_end(script)
        time.sleep(16)

    is_paid_once(home, debate_id, script)


def test_a_reply_that_its_worker_never_read_is_found_by_the_next(home):
    debate_id, script = in_flight(home)

    with stopped(worker := home.json("status")["pids"]["worker"]):
        let_them_end(script)
        os.kill(worker, signal.SIGKILL)

    is_paid_once(home, debate_id, script)
    assert not list(home.path.glob("texts/*/*.journal"))


def test_half_a_reply_is_never_taken_for_a_whole_one_and_is_counted(home):
    debate_id, script = in_flight(home)

    os.kill(home.json("status")["pids"]["worker"], signal.SIGKILL)
    until(lambda: len(script.calls()) == 6, "the calls to begin again")
    script.open_gate("go")

    turns = home.json("watch", debate_id)["turns"]
    assert [(turn["text"], turn["attempts"]) for turn in turns] == [
        ("First, " + says("yes"), 2)
    ] * 3


async def has_timed_out(address, debate_id):
    run = await (await Client.connect(address)).get_workflow_handle(debate_id).describe()
    return not run.raw_description.pending_activities


@pytest.mark.parametrize("wakes", [True, False])
def test_whole_replies_are_kept_after_a_sleep_past_the_deadline_and_half_a_one_is_not(home, wakes):
    script = home.script({"practical/*": {"early": says("no"), "gate": "never"}, **GATED})
    debate_id = home.json("Q?", "-a", script.agent, *OPENINGS, "--deadline", "15s")["debate_id"]
    until(lambda: len(script.calls()) == 3, "the calls")
    status, (hung,) = home.json("status"), script.calls(seat="practical")

    with stopped(worker := status["pids"]["worker"]):
        script.open_gate("go")
        until(lambda: sum(alive(call.pids[0]) for call in script.calls()) == 1, "two replies")
        address = status["temporal_address"]
        until(lambda: asyncio.run(has_timed_out(address, debate_id)), "the deadline")
        if not wakes:
            os.kill(worker, signal.SIGKILL)

    record = home.json("watch", debate_id)
    assert (record["answer"], record["stop_reason"]) == ("yes", "deadline")
    assert [(turn["text"], turn["attempts"]) for turn in record["turns"] if turn["success"]] == [
        ("First, " + says("yes"), 1)
    ] * 2
    assert len(script.calls()) == 3
    until(lambda: not alive(hung.pids[0]), "the unfinished call to be stopped")
