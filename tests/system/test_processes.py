"""A program that was killed is waited for, or asyncio complains of it in the user's terminal."""

import asyncio
import json
import sys
from contextlib import suppress

import psutil
import pytest

from durable_debate.agents.cli.acp.process import AcpProcess
from durable_debate.system import processes

# The system takes a while to free this memory, as it does that of a real CLI.
SLOW_TO_DIE = """
import json, os, sys, time
memory = b"x" * 2**30
request = json.loads(sys.stdin.readline())
print(json.dumps({"id": request["id"], "result": {"agentCapabilities": {"pid": os.getpid()}}}))
time.sleep(600)
"""
COMMAND = [sys.executable, "-u", "-c", SLOW_TO_DIE]


async def end_an_acp_process(folder):
    process = AcpProcess()
    try:
        return (await process.start(COMMAND, {}))["pid"]
    finally:
        await process.end()


async def stop_a_program_at_its_output(folder):
    printed = bytearray()

    def stop_at_a_line(data):
        printed.extend(data)
        if printed.endswith(b"\n"):
            raise ValueError

    with suppress(ValueError):
        await processes.run(
            COMMAND, env={}, cwd=folder, stdin='{"id": 0}\n', on_output=stop_at_a_line
        )
    return json.loads(printed)["result"]["agentCapabilities"]["pid"]


@pytest.mark.parametrize("kill", [end_an_acp_process, stop_a_program_at_its_output])
def test_the_event_loop_closes_only_after_a_killed_program_is_gone(tmp_path, kill):
    assert not psutil.pid_exists(asyncio.run(kill(tmp_path)))
