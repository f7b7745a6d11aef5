"""What the engine adds to its agents' own time, and how that grows.

    ./uv run --with langgraph,langgraph-checkpoint-sqlite python benchmarks/speed.py [PART...]

The parts are `one`, `many` and `listing`. Each figure is a ratio within one run.
"""

import argparse
import asyncio
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from unittest import mock

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from durable_debate import DebateClient, DebateConfig
from support.homes import Home

REPEATS, IDEAL_SECONDS = 7, 3
AGENT = ["/bin/sh", "-c", f"{shutil.which('sleep')} 1; echo 'It follows.'; echo 'ANSWER: yes'"]
FLAGS = ("Which one?", "-a", "slow", "--choices", "yes,no", "--consensus", "off", "--rounds", "2")
LOAD_SDK = "import gc, os; gc.disable(); import temporalio.client; os._exit(0)"
CONFIG = DebateConfig(
    topic="Which one?", agents=["slow"], choices=["yes", "no"], consensus="off", rounds=2
)


def timed(work, *arguments, **options):
    began = time.monotonic()
    result = work(*arguments, **options)
    return time.monotonic() - began, result


def one(home):
    """Three seats, an opening and two rounds, with agents that take a second."""
    times = defaultdict(list)
    rivals = (sys.executable, Path(__file__).with_name("rivals.py"))

    async def history_of(debate_id):
        handle = (await home.temporal()).get_workflow_handle(debate_id)
        return (await handle.fetch_history()).events

    profiles = []
    for _ in range(REPEATS):
        began, record, ended = time.time(), home.json(*FLAGS), time.time()
        assert len(record["turns"]) == 9
        events = asyncio.run(history_of(record["debate_id"]))
        times["durable-debate"].append((moment(events[-1]) - moment(events[0]), ended - began))
        sdk, _ = timed(home.debate, "-c", LOAD_SDK, program=[sys.executable])
        profiles.append(profile(began, events, ended, record, sdk))
        for rival in ("asyncio", "langgraph"):
            seconds, done = timed(home.debate, rival, home.user, *AGENT, program=rivals)
            times[rival].append((float(done.out), seconds))
    print(f"Times the ideal {IDEAL_SECONDS} s, median of {REPEATS}: inside, and as a whole command")
    for name, pairs in times.items():
        inside, whole = (statistics.median(c) / IDEAL_SECONDS for c in zip(*pairs, strict=True))
        print(f"  {name:15} {inside:.2f}  {whole:.2f}")
    print("Where our time beyond the ideal goes, in ms")
    for part in profiles[0]:
        print(f"  {1000 * statistics.median(p[part] for p in profiles):4.0f}  {part}")


def moment(event):
    return event.event_time.ToNanoseconds() / 1e9


def profile(began, events, ended, record, sdk):
    """Cuts a run where each group of activities is scheduled, and where its last one ends."""
    spans, scheduled = [], None
    for event in events:
        if event.HasField("activity_task_scheduled_event_attributes") and not scheduled:
            spans.append([scheduled := moment(event), None])
        elif event.HasField("activity_task_completed_event_attributes"):
            spans[-1][1], scheduled = moment(event), None
    plan, *phases, save = (end - start for start, end in spans)
    turns = record["turns"]
    agents = (
        sum(max(t["execution_time_ms"] for t in turns if t["round"] == n) for n in range(3)) / 1000
    )
    return {
        "Python's start, and loading Temporal's SDK": sdk,
        "the rest of the command's start": moment(events[0]) - began - sdk,
        "planning and saving": plan + save,
        "starting the agents' processes": agents - IDEAL_SECONDS,
        "the turns around their calls": sum(phases) - agents,
        "workflow tasks": moment(events[-1]) - moment(events[0]) - plan - sum(phases) - save,
        "the command's end": ended - moment(events[-1]),
    }


def many(home):
    """The same debate, many at once."""
    status = home.json("status")
    processes = {name: psutil.Process(status["pids"][name]) for name in ("worker", "temporal")}

    async def hold(count):
        client, temporal = DebateClient(), await home.temporal()
        peaks = dict.fromkeys(processes, 0)

        async def debate():
            debate_id = await client.start(CONFIG)
            await temporal.get_workflow_handle(debate_id).result()
            return debate_id

        everything = asyncio.gather(*(debate() for _ in range(count)))
        while not everything.done():
            peaks = {name: max(peaks[name], p.memory_info().rss) for name, p in processes.items()}
            await asyncio.wait([everything], timeout=0.2)
        return everything.result(), peaks

    def cpu_seconds():
        machine = psutil.cpu_times()
        return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()} | {
            "agents": sum(processes["worker"].cpu_times()[2:4]),
            "client": time.process_time(),
            "cores idle": machine.idle + getattr(machine, "iowait", 0),
        }

    runs = defaultdict(list)
    for count in (20, 200, 20, 200, 20, 200, 20):
        before = cpu_seconds()
        with mock.patch.dict(os.environ, home.env, clear=True):
            seconds, (ids, peaks) = timed(asyncio.run, hold(count))
        used = {name: (now - before[name]) / count for name, now in cpu_seconds().items()}
        runs[count].append(
            {"seconds": seconds}
            | {f"seconds a debate: {name}": each for name, each in used.items()}
            | {f"MB at most: {name}": peak / 1e6 for name, peak in peaks.items()}
        )
        records = [json.loads((home.path / f"debates/{name}.json").read_text()) for name in ids]
        whole = sum([turn["attempts"] for turn in r["turns"]] == [1] * 9 for r in records)
        print(f"{count} debates at once: {seconds:.1f} s, {whole} whole with no call repeated")
    print(f"{'Medians':30}{20:8}{200:8}   ratio")
    for what in runs[20][0]:
        few, lots = (statistics.median(run[what] for run in runs[count]) for count in (20, 200))
        print(f"{what:30}{few:8.2f}{lots:8.2f}{lots / few:8.2f}")


def listing(home):
    """`debate list`, once its index has seen the records."""
    record, took = home.json("view", "last"), {}
    with tempfile.TemporaryDirectory() as folder:
        for count in (10, 10_000):
            (records := Path(folder, str(count), "debates")).mkdir(parents=True)
            for number in range(count):
                copy = record | {"debate_id": f"d{number}"}
                (records / f"d{number}.json").write_text(json.dumps(copy))
            env = {"DEBATE_HOME": str(records.parent)}
            first, *later = (timed(home.debate, "list", env=env)[0] for _ in range(REPEATS + 1))
            took[count] = statistics.median(later)
            print(f"list of {count:,}: {took[count]:.2f} s ({first:.2f} s to build the index)")
    print(f"10,000 against 10: {took[10_000] / took[10]:.2f} times")


def main():
    parts = {part.__name__: part for part in (one, many, listing)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    if set(names := parser.parse_args().parts) - set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder, closing(Home(Path(folder))) as home:
        home.configure(
            f'[agents.slow]\nkind = "command"\ncommand = {json.dumps(AGENT)}\nconcurrency = 600\n'
        )
        home.debate(*FLAGS)
        for name in names or parts:
            parts[name](home)


if __name__ == "__main__":
    main()
