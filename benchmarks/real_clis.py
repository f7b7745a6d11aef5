"""The real claude, gemini and codex in a debate, beside plain calls of the same three.

    ./uv run python benchmarks/real_clis.py [REPEATS]

It installs them with npm. They run in empty homes, with made-up keys, against the tests' loopback
API, which takes a second to answer. The debate is a whole `debate` command on a warm service: an
opening and two rounds, once with gemini yet to start and once with it running. The plain calls get
the same nine prompts, three at a time, and have their tools and their own system prompts, as they
do when a script runs them.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import real_clis
from support.homes import Home, says
from support.loopback_api import LoopbackApi, Request

API_SECONDS, ROUNDS = 1, 2
PLAIN = {"claude": ["--print"], "gemini": [], "codex": ["exec", "--skip-git-repo-check"]}
Turn = dict[str, Any]


def slow_answer(request: Request) -> str:
    time.sleep(API_SECONDS)
    return says("yes")


def hold_debate(home: Home) -> str:
    seats = [f"--agent={name}" for name in PLAIN]
    options = ("--choices=yes,no", "--consensus=off", f"--rounds={ROUNDS}")
    return str(home.json("Should we ship on Friday?", *seats, *options)["debate_id"])


def call_plainly(home: Home, turns: list[Turn]) -> None:
    def call(turn: Turn) -> None:
        arguments = PLAIN[turn["agent"]]
        done = home.debate(*arguments, program=[turn["agent"]], stdin=turn["prompt"], cwd=empty)
        assert "ANSWER: yes" in done.out, done

    (empty := home.user / "empty").mkdir(exist_ok=True)  # gemini sends a listing of its folder.
    with ThreadPoolExecutor(len(PLAIN)) as pool:
        for round in range(ROUNDS + 1):
            list(pool.map(call, [turn for turn in turns if turn["round"] == round]))


def measure(
    work: Callable[[], object], api: LoopbackApi, turns: list[Turn]
) -> tuple[float, dict[str, float]]:
    """The seconds that it takes, and the bytes that each CLI adds to the prompt of a turn."""
    api.requests.clear()
    started = time.monotonic()
    work()
    seconds, added = time.monotonic() - started, {}
    assert len(api.requests) == len(turns), [request.path for request in api.requests]
    for name in PLAIN:
        sent = [len(request.text.encode()) for request in api.requests if request.vendor == name]
        ours = [len(json.dumps(turn["prompt"])) for turn in turns if turn["agent"] == name]
        added[name] = statistics.mean(sent) - statistics.mean(ours)
    return seconds, added


def main(repeats: int) -> None:
    with ExitStack() as stack:
        api = stack.enter_context(closing(LoopbackApi()))
        api.answer = slow_answer
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        home, plain_home = (stack.enter_context(closing(Home(folder))) for folder in folders)
        for one in (home, plain_home):
            real_clis.install(one, api)
        real_clis.set_up_plainly(plain_home, api)

        turns = home.json("view", hold_debate(home), "--prompts")["turns"]  # This warms both up.
        call_plainly(plain_home, turns[: len(PLAIN)])
        firsts, debates, plains = [], [], []
        for _ in range(repeats):
            home.debate("down")
            home.json("Is the service warm?", "--agent=claude", "--choices=yes,no")
            firsts.append(measure(lambda: hold_debate(home), api, turns)[0])
            seconds, ours = measure(lambda: hold_debate(home), api, turns)
            debates.append(seconds)
            seconds, theirs = measure(lambda: call_plainly(plain_home, turns), api, turns)
            plains.append(seconds)

    print(f"Seconds for {len(turns)} calls, median of {repeats} (range), ratio")
    for what, times in (
        ("plain", plains),
        ("gemini to start", firsts),
        ("gemini running", debates),
    ):
        median, span = statistics.median(times), f"({min(times):.2f} to {max(times):.2f})"
        print(f"  {what:16}{median:6.2f}  {span:17}{median / statistics.median(plains):5.2f}")
    print("Request bytes added to a prompt: debate, plain, ratio")
    for name in PLAIN:
        print(
            f"  {name:8}{ours[name]:6,.0f}{theirs[name]:8,.0f}  1/{theirs[name] / ours[name]:.0f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repeats", nargs="?", type=int, default=5)
    main(parser.parse_args().repeats)
