"""The CPU and memory that each vendor's CLI takes for a call.

    ./uv run python benchmarks/footprint.py

The real programs run in an empty home, with made-up keys, against the tests' loopback API.
"""

import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import real_clis
from support.homes import Home, says
from support.loopback_api import LoopbackApi

SEATS, ROUNDS = 2, 4
FLAGS = ("--choices=yes,no", "--consensus=off", f"--debaters={SEATS}", f"--rounds={ROUNDS}")


def slow_answer(request):
    time.sleep(0.5)
    return says("yes")


def use_of(worker):
    """The CPU seconds of all its agents so far, and the memory of those that are there now."""
    cpu, memory = sum(worker.cpu_times()[2:4]), 0
    for child in worker.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            cpu, memory = cpu + sum(child.cpu_times()[:4]), memory + child.memory_info().rss
    return cpu, memory


def main(home, api):
    api.answer = slow_answer
    real_clis.install(home, api)
    for name in ("claude", "codex", "gemini"):  # gemini stays running, so it comes last.
        home.debate("Warm?", "-a", name, *FLAGS)
        worker = psutil.Process(home.json("status")["pids"]["worker"])
        before, peak = use_of(worker)
        with home.popen("Ship on Friday?", "-a", name, *FLAGS) as debate:
            while debate.poll() is None:
                peak = max(peak, use_of(worker)[1])
                time.sleep(0.05)
        assert debate.returncode == 0
        cpu = (use_of(worker)[0] - before) / (SEATS * (ROUNDS + 1))
        print(
            f"{name}: {cpu:.2f} CPU seconds a call, {peak / SEATS / 1e6:.0f} MB for each at a time"
        )


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(LoopbackApi()) as api,
        closing(Home(Path(folder))) as home,
    ):
        main(home, api)
