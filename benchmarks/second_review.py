"""Measures what a second review sends, and how long a review in eight parts takes.

    python benchmarks/second_review.py [input] [parts] [--seconds 10]

Each change adds lines of Python's standard library to a repository with a REVIEW.md of 2 KB, and
is reviewed by three scripted seats.

`input`: the change has 4,000 lines. One seat finds a fault, and the others confirm it. Its line is
corrected, and `--since` reviews again. A review's input is the bytes of all its prompts.

`parts`: every call takes the same time, and there is a slot for each. A review's time runs from
its start to its record, with the repository already frozen. Medians of 3.

It exits with 1 if a second review sends over 15 % of the first, or eight parts take over 1.5 times
as long as one.
"""

import argparse
import asyncio
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from durable_debate import ReviewRequest
from durable_debate.review.change.selection import Selection
from durable_debate.testing import Call, Reply, scripted_debates

BUG, FIX = "share = total / people\n", "share = total / max(people, 1)\n"
RULES = "- Money is a Decimal, and every division says what it does at zero.\n" * 30
LINES_IN_A_PART = 6_600
"""About as many as fill one prompt for a seat with a large window."""


def real_lines() -> Iterator[str]:
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        lines = file.read_text("utf-8").splitlines(keepends=True)
        yield from (line for line in lines if "\f" not in line)


@contextmanager
def repository(files: int, lines_in_each: int) -> Iterator[Path]:
    """Yields a repository with new files, the first of which has the fault in its middle."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch)).joinpath("REVIEW.md").write_text(RULES)
        who = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
        for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Add the rules"]):
            subprocess.run(["git", *who, *command], cwd=folder, check=True)
        source = real_lines()
        for number in range(files):
            lines = list(islice(source, lines_in_each))
            if not number:
                lines[lines_in_each // 2] = BUG
            (folder / f"module_{number}.py").write_text("".join(lines), "utf-8")
        yield folder


async def input_ratio(files: int) -> float:
    is_corrected = False

    def reply(call: Call) -> Reply:
        if call.stage == "check":
            verdict = "fixed" if is_corrected else "confirm"
            ids = re.findall(r"^(F\d+): ", call.prompt, re.M)
            return {"checks": [{"id": id, "verdict": verdict} for id in ids]}
        fault = {"title": "Divides by 0", "severity": "high", "path": "module_0.py", "quote": BUG}
        return {"findings": [fault] if call.seat == "safety" and BUG in call.prompt else []}

    with repository(files, 4_000 // files) as folder:
        async with scripted_debates(reply) as env:
            debates, selection = env.debates, Selection(folder)
            first = await debates.run(await debates.review_of(ReviewRequest(), selection))
            sent_first = sum(len(call.prompt.encode()) for call in env.calls)
            file, is_corrected = folder / "module_0.py", True
            file.write_text(file.read_text("utf-8").replace(BUG, FIX), "utf-8")
            again = ReviewRequest(since=first.debate_id)
            second = await debates.run(await debates.review_of(again, selection))
            sent_second = sum(len(call.prompt.encode()) for call in env.calls) - sent_first
    assert [f.id for f in second.fixed] == ["F1"]
    assert first.gaps == second.gaps == []
    ratio = sent_second / sent_first
    print(f"4,000 lines in {files}: {ratio:.1%} ({sent_second:,} and {sent_first:,} bytes)")
    return ratio


async def parts_ratio(seconds: float) -> float:
    async def reply(call: Call) -> Reply:
        await asyncio.sleep(seconds)
        return {"findings": []}

    times: dict[int, list[float]] = {1: [], 8: []}
    async with scripted_debates(reply) as env:
        for parts in [*times] * 3:
            with repository(parts * 10, LINES_IN_A_PART // 10) as folder:
                config = await env.debates.review_of(ReviewRequest(), Selection(folder))
            began = time.monotonic()
            record = await env.debates.run(config)
            times[parts].append(time.monotonic() - began)
            assert (len(record.turns), record.gaps) == (3 * parts, []), len(record.turns)
    one, eight = map(statistics.median, times.values())
    print(f"eight parts against one: {eight / one:.2f} ({eight:.1f} s and {one:.1f} s)")
    return eight / one


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("measures", nargs="*", default=["input", "parts"])
    parser.add_argument("--seconds", type=float, default=10, help="for each call of `parts`")
    options, met = parser.parse_args(), []
    if "input" in options.measures:
        met += [await input_ratio(files) <= 0.15 for files in (1, 20)]
    if "parts" in options.measures:
        met.append(await parts_ratio(options.seconds) <= 1.5)
    return int(not (met and all(met)))


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
