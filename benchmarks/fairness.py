"""Times one debate alone, and beside work that would fill its agent many times over.

./uv run python benchmarks/fairness.py [--runs N] [--call SECONDS] [LOAD...]

The debate has three seats, an opening and three rounds. Every call sleeps, by default for two
seconds, and the agent takes its default of eight at a time. The debate's time runs from the
client's `start` to the workflow's result, on a local service that has already run one. The loads:

    batch   `debate batch` on 1,000 rows, 16 at a time
    burst   20 long debates that another `user_id` started one by one
    crowd   1,000 rows of eight seats, 64 at a time, which is more turns than a worker takes

The target is 1.5 times the median time alone, plus one call, and the slowest run must meet it. A
run counts only if the load was calling before it began and after it ended.
"""

import argparse
import asyncio
import os
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from durable_debate import DebateClient, DebateConfig
from support.homes import SCRIPTED, Home, says

PLACES, ROWS = 8, 1_000
OPTIONS = {"choices": ["yes", "no"], "consensus": "off"}
AGENT = SCRIPTED.replace("scripted]", "slow]").replace("= 32", f"= {PLACES}")


def sleeping(home, seconds):
    return home.script({"*": {"sleep": seconds, "text": says("yes")}})


def config_of(script, user_id, rounds=3):
    seats = script.seats(agent="slow")
    return DebateConfig(topic="Ship?", agents=seats, rounds=rounds, user_id=user_id, **OPTIONS)


async def time_a_debate(home, call_seconds):
    script, client, began = sleeping(home, call_seconds), DebateClient(), time.monotonic()
    debate_id = await client.start(config_of(script, "ann"))
    await (await home.temporal()).get_workflow_handle(debate_id).result()
    seconds = time.monotonic() - began
    assert len(script.calls()) == 12
    return seconds


@asynccontextmanager
async def batch(home, script, *, at_once, seats):
    (home.user / "rows.txt").write_text("".join(f"Ship change {n}?\n" for n in range(ROWS)))
    flags = ["-a", f"slow:{script.folder.name}", "--choices", "yes,no", "--consensus", "off"]
    flags += ["--concurrency", str(at_once), "--debaters", str(seats)]
    with home.popen("batch", "rows.txt", *flags) as command:
        try:
            yield
        finally:
            command.kill()


@asynccontextmanager
async def burst(home, script):
    client = DebateClient()
    for _ in range(20):
        await client.start(config_of(script, "bob", rounds=10))
    yield


LOADS = {
    "batch": partial(batch, at_once=16, seats=3),
    "burst": burst,
    "crowd": partial(batch, at_once=64, seats=8),
}


async def measure(home, load, runs, call_seconds):
    """Returns the times alone, those beside the load, and the load's calls a second meanwhile."""
    await time_a_debate(home, 0)
    alone = [await time_a_debate(home, call_seconds) for _ in range(runs)]
    script = sleeping(home, call_seconds)
    async with LOADS[load](home, script):
        await script.reached(6 * PLACES)
        calls, began = len(script.calls()), time.monotonic()
        beside = [await time_a_debate(home, call_seconds) for _ in range(runs)]
        rate = (len(script.calls()) - calls) / (time.monotonic() - began)
        await script.reached(len(script.calls()) + PLACES)
    return alone, beside, rate


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=", ".join(LOADS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--call", type=float, default=2, metavar="SECONDS")
    arguments = parser.parse_args()
    if unknown := set(arguments.loads) - set(LOADS):
        parser.error(f"unknown load {min(unknown)!r}. Known: {', '.join(LOADS)}.")
    missed = False
    for load in arguments.loads or LOADS:
        with tempfile.TemporaryDirectory() as folder, closing(Home(Path(folder))) as home:
            home.configure(AGENT)
            with mock.patch.dict(os.environ, home.env, clear=True):
                alone, beside, rate = asyncio.run(
                    measure(home, load, arguments.runs, arguments.call)
                )
        usual = statistics.median(alone)
        target = 1.5 * usual + arguments.call
        missed |= max(beside) > target
        print(
            f"{load}: alone {usual:.1f} s, beside it {', '.join(f'{s:.1f}' for s in beside)} s. "
            f"Slowest {max(beside) / usual:.2f} times; target {target:.1f} s "
            f"{'MISSED' if max(beside) > target else 'met'}. "
            f"The load made {rate:.1f} calls a second, of {PLACES / arguments.call:g} at most.",
            flush=True,
        )
    return missed


if __name__ == "__main__":
    sys.exit(main())
