"""Each limit ends a command with a clear result, and the session goes on."""

import asyncio
import os

import psutil
import pytest

from durable_debate.models.sandbox import OUTPUT_BYTES
from durable_debate.sandbox.output import Output
from support.homes import until
from support.made_up_keys import made_up_keys

HOLD_30_MB = "head -c 30M /dev/zero | tail -c 30M | sleep 600"


@pytest.mark.parametrize(
    ("limit", "config", "command"),
    [
        ("time", {"timeout": 1}, "trap '' TERM; sleep 600"),
        ("memory", {"memory_mb": 64}, f"for _ in 1 2 3; do {HOLD_30_MB} & done; wait"),
        ("processes", {"processes": 8}, "for _ in $(seq 20); do sleep 600 & done; wait"),
        ("output", {}, "yes 'a line' | head -c 20M; sleep 600"),
    ],
    ids=["time", "memory", "processes", "output"],
)
async def test_a_limit_stops_the_command_and_keeps_its_files(any_machine, limit, config, command):
    any_machine.configure(**config)
    async with any_machine.opened() as session:
        result = await session.run(f"echo begun | tee mine; {command}")
        after = await session.run("cat mine; grep -lx sleep /proc/[0-9]*/comm")

    assert (result.stopped_by, result.exit_code) == (limit, None)
    assert result.output.startswith("begun\n")
    assert len(result.output.encode()) <= OUTPUT_BYTES
    assert after.output == "begun\n"


@pytest.mark.parametrize(
    "command",
    [
        "head -c 9M /dev/zero >big",
        "for f in a /tmp/a ~/a /dev/shm/a; do head -c 600K /dev/zero >$f; done; sleep 600",
        "seq 3000 | xargs touch",
    ],
    ids=["one file", "all folders together", "empty files"],
)
async def test_a_full_disk_ends_the_sandbox_and_the_next_command_gets_a_fresh_one(machine, command):
    machine.configure(disk_mb=2)
    async with machine.opened({"given.txt": "x"}) as session:
        result = await session.run(command)
        after = await session.run("ls")

    assert (result.stopped_by, result.exit_code) == ("disk", None)
    assert "files that commands wrote are gone" in result.output
    assert after.output.endswith("gone.]\napp.txt\ngiven.txt\n")


async def test_memory_that_forks_share_counts_once(machine):
    machine.configure(memory_mb=64)
    forks = "for _ in 1 2 3 4 5 6 7 8; do (sleep 0.3; :) & done; wait"

    result = await machine.run(f"held=$(head -c 10M /dev/zero | tr '\\0' x); {forks}")

    assert result.has_passed


async def test_commands_give_way_to_the_worker(any_machine):
    result = await any_machine.run("nice; cat /proc/self/oom_score_adj")

    assert result.output.split() == [str(min(os.nice(0) + 10, 19)), "1000"]


async def test_a_command_waits_for_a_place_and_that_is_not_its_time(machine):
    machine.configure(concurrency=1, timeout=1)
    sandbox = machine.sandbox()

    def is_sleeping():
        return "sleep" in [child.name() for child in psutil.Process().children(recursive=True)]

    async with (
        sandbox.opened(machine.snapshot, None) as one,
        sandbox.opened(machine.snapshot, None) as other,
    ):
        first = asyncio.create_task(one.run("exec sleep 600"))
        await asyncio.to_thread(until, is_sleeping, "the first command")
        second = await other.run("true")

        assert first.done()
    assert (first.result().stopped_by, second.exit_code) == ("time", 0)


async def test_a_command_that_kills_what_would_stop_it_is_stopped_all_the_same(
    machine, monkeypatch
):
    monkeypatch.setattr("durable_debate.sandbox.session._STOP_SECONDS", 0.1)
    machine.configure(timeout=1)

    result = await machine.run("kill -9 $(($$ - 1)); sleep 600")

    assert result.stopped_by == "time"
    assert "The sandbox was ended" in result.output


def kept(printed):
    output = Output()
    for start in range(0, len(printed), 7_000):
        output.add(printed[start : start + 7_000])
    return output.text()


@pytest.mark.parametrize("lines", [2_000, 50_000])
def test_long_output_keeps_its_start_and_its_end(lines):
    text = kept("".join(f"é {n}\n" for n in range(lines)).encode())

    assert text.startswith("é 0\n")
    assert text.endswith(f"é {lines - 1}\n")
    assert "bytes of output is left out ...]\n" in text
    assert OUTPUT_BYTES - 10 < len(text.encode()) <= OUTPUT_BYTES


def test_bytes_that_are_not_text_are_replaced():
    assert kept(b"a\0b\xff") == "a\ufffdb\ufffd"


@pytest.mark.parametrize("lines", [200, 3_000])
def test_no_part_of_a_key_shows_at_the_cut(lines):
    _, key = made_up_keys()["github"]

    text = kept(f"{key}\n".encode() * lines * 2)

    assert "left out" in text
    assert not [start for start in range(4, len(key) - 5) if key[start : start + 6] in text]
