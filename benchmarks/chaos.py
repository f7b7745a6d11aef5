"""Kills and stalls the parts of a local service with two workers, and counts the damage.

./uv run python benchmarks/chaos.py [--faults 168] [--seeds 1 2 3 4 5 6] [--at-once 3]

Each seed has a service of its own, and decides the order of its faults, the pauses between them and
the lengths of its stalls. Seeds run side by side. Calls are counted from the agents' own log.

The total is of the calls that ended with a whole reply and were made again, for any reason: every
call whose agent printed its last word, and whose reply is not the one in the record. None is set
apart. It exits with 1 unless that, and each count under it, is 0:

- A turn is lost if a debate's record lacks it, or has it as failed.
- A call is uncounted if its agent logged it, and the record's attempts for that turn leave it out.
- An orphan is a process of a call that is still there 10 s after a worker's death, or at the end.
- A recovery lasts from a kill, or the end of a stall, to an open debate's next call. It is not
  timed for a killed client, or if the next fault comes on purpose without waiting for it.
"""

import argparse
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from durable_debate.records.store import Records
from support.homes import PATIENCE, Home, alive, says

FAULTS = (
    *(f"kill {part}" for part in ("client", "worker", "second worker", "temporal", "supervisor")),
    *(f"stall {part}" for part in ("worker", "second worker", "temporal")),
)
STALL_SECONDS = (1, 8)
TARGET_SECONDS = 10
DEBATES_AT_ONCE, TURNS = 2, 22
FLAGS = ("--choices", "yes,no", "--rounds", "6", "--resolution", "moderator")
QUIET = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
TOTAL = "whole replies paid for twice"


def wait_for(condition, seconds=PATIENCE):
    """Returns whether it came true in time."""
    deadline = time.monotonic() + seconds
    while not (came_true := condition()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return came_true


class Chaos:
    def __init__(self, home, seed):
        self.home, self.seed, self.random = home, seed, random.Random(seed)
        step = {"sleep": [0.1, 1.0], "signed": True}
        self.script = home.script(
            {
                "optimistic/*": step | {"text": says("no", "{round}"), "grandchild": "detached"},
                "*": step | {"text": says("yes", "{round}"), "grandchild": True},
            }
        )
        self.clients, self.second_worker, self.started = [], None, 0
        self.calls, self.whole, self.last_call = [], set(), defaultdict(float)
        self.faults, self.recoveries, self.orphans = [], [], set()

    def run(self, count):
        faults = [FAULTS[n % len(FAULTS)] for n in range(count)]
        self.random.shuffle(faults)
        recovers = True
        for fault in faults:
            if recovers:
                wait_for(self.agents_are_busy)
            time.sleep(self.random.uniform(0, 1))
            # One fault in five is followed by the next while the service is still recovering.
            recovers = self.random.random() > 0.2
            self.cause(fault, self.random.uniform(*STALL_SECONDS), recovers)
            if len(self.faults) % 25 == 0:
                print(f"seed {self.seed}: {len(self.faults)} faults", file=sys.stderr)
        wait_for(lambda: all(client.poll() is not None for client in self.clients))
        self.home.debate("watch", "last")
        wait_for(lambda: not self.open_debates())
        self.look_for_orphans(self.agent_processes())

    def keep_going(self):
        """Starts what is missing. Any command also starts a supervisor that is dead."""
        if not self.second_worker or self.second_worker.poll() is not None:
            with (self.home.user / "second-worker.log").open("a") as log:
                self.second_worker = self.home.popen("worker", stdin=None, stdout=log, stderr=log)
        self.clients = [client for client in self.clients if client.poll() is None]
        while len(self.clients) < DEBATES_AT_ONCE:
            self.started += 1
            question = f"Question {self.started}?"
            self.clients.append(self.home.popen(question, "-a", self.script.agent, *FLAGS, **QUIET))
        self.read_log()

    def agents_are_busy(self):
        self.keep_going()
        return max(self.last_call.values(), default=0) > time.time() - 1

    def cause(self, fault, stall_seconds, recovers):
        action, _, part = fault.partition(" ")
        waiting, agents = self.open_debates(), self.agent_processes()
        first = signal.SIGKILL if action == "kill" else signal.SIGSTOP
        pid = wait_for(lambda: self.send(first, part))
        assert pid, f"there is no {part}"
        self.faults.append((time.time(), fault))
        if action == "stall":
            time.sleep(stall_seconds)
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        since = time.time()
        if recovers and part != "client":
            self.time_recovery(waiting, since, fault)
        if action == "kill" and part not in ("client", "temporal"):
            self.look_for_orphans(agents, since)

    def send(self, number, part):
        """Returns the pid that got the signal. None if there is no such process just now."""
        self.keep_going()
        with suppress(FileNotFoundError, ProcessLookupError):
            pids = json.loads((self.home.path / "service/state.json").read_text())["pids"]
            pids |= {"client": self.clients[0].pid, "second worker": self.second_worker.pid}
            if pids[part] and alive(pids[part]):
                os.kill(pids[part], number)
                return pids[part]
        return None

    def time_recovery(self, debates, since, fault):
        moved_after = since + 0.5  # A call that begins sooner may have been launched before.

        def still_waiting():
            self.keep_going()
            return {name for name in debates if self.last_call[name] <= moved_after}

        wait_for(lambda: not still_waiting() & self.open_debates())
        ends = dict.fromkeys(still_waiting() & self.open_debates(), time.time())
        ends |= {c["debate"]: c["began"] for c in reversed(self.calls) if c["began"] > moved_after}
        self.recoveries += [(fault, ends[name] - since) for name in debates & ends.keys()]

    def agent_processes(self):
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("DEBATE_MODEL") == self.script.folder.name
        ]

    def look_for_orphans(self, processes, since=None):
        def left():
            return {each.pid for each in processes if each.is_running() and alive(each.pid)}

        wait_for(lambda: not left(), (since or time.time()) + TARGET_SECONDS - time.time())
        self.orphans |= left()

    def open_debates(self):
        return {summary.debate_id for summary in Records(self.home.path).still_open()}

    def read_log(self):
        """Takes what the agents have logged out of their folder, so that looking stays cheap."""
        for file in sorted(self.script.folder.glob("*.call")):
            call = json.loads(file.read_text())
            debate, began = call["env"]["DEBATE_ID"], int(file.stem.partition("-")[0]) / 1e9
            self.calls.append(
                {"id": file.stem, "key": call["key"], "debate": debate, "began": began}
            )
            self.last_call[debate] = max(self.last_call[debate], began)
            file.unlink()
        for file in list(self.script.folder.glob("*.exit")):
            self.whole.add(file.stem)
            file.unlink()

    def damage(self):
        self.read_log()
        records = [json.loads(file.read_text()) for file in self.home.path.glob("debates/*.json")]
        turns = [turn | {"debate": r["debate_id"]} for r in records for turn in r["turns"]]
        kept = {turn["text"].split()[0] for turn in turns if turn["success"]}
        uncounted = Counter((call["debate"], call["key"]) for call in self.calls)
        for turn in turns:
            uncounted[turn["debate"], "{seat}/{stage}/{round}".format(**turn)] -= turn["attempts"]
        for call in (call for call in self.calls if call["id"] in self.whole - kept):
            near = [(round(at - call["began"], 2), fault) for at, fault in self.faults]
            near = [each for each in near if abs(each[0]) < TARGET_SECONDS]
            print(f"seed {self.seed}: paid twice: {call}; faults near: {near}", file=sys.stderr)
        return {
            TOTAL: len(self.whole - kept),
            "lost turns": TURNS * len(records) - len(kept),
            "debates without a verdict": sum(r["status"] != "completed" for r in records),
            "uncounted calls": (+uncounted).total(),
            "orphans": len(self.orphans),
            f"recoveries over {TARGET_SECONDS} s": sum(
                seconds > TARGET_SECONDS for _, seconds in self.recoveries
            ),
        }, {
            "debates": len(records),
            "calls that ended with a whole reply": len(self.whole),
            "calls that were cut off": len(self.calls) - len(self.whole),
            **Counter(fault for _, fault in self.faults),
        }


def run_seed(seed, faults, keep):
    with tempfile.TemporaryDirectory(prefix=f"chaos-{seed}-") as temporary:
        (folder := Path(keep or temporary, str(seed))).mkdir(parents=True)
        chaos = Chaos(Home(folder), seed)
        try:
            chaos.home.debate("Warm?", "-a", chaos.home.script({"*": says("yes")}).agent)
            chaos.home.debate("delete", "last")
            chaos.run(faults)
            damage, sizes = chaos.damage()
            print(f"seed {seed}: {damage | sizes}", file=sys.stderr)
            return damage, sizes, chaos.recoveries
        finally:
            for process in filter(None, [*chaos.clients, chaos.second_worker]):
                process.kill()
            chaos.home.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=168, help="for each seed")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5, 6])
    parser.add_argument("--at-once", type=int, default=3, help="how many seeds run side by side")
    parser.add_argument("--keep", help="a new folder in which to leave the homes, with their logs")
    options = parser.parse_args()
    damage, sizes, recoveries = Counter(), Counter(), defaultdict(list)
    with ProcessPoolExecutor(options.at_once) as pool:
        runs = [pool.submit(run_seed, seed, options.faults, options.keep) for seed in options.seeds]
        for its_damage, its_sizes, its_recoveries in (run.result() for run in runs):
            damage.update(its_damage)
            sizes.update(its_sizes)
            for fault, seconds in its_recoveries:
                recoveries[fault].append(seconds)
                recoveries["any fault"].append(seconds)
    print(f"faults: {sum(sizes[fault] for fault in FAULTS)}")
    for name, count in [*sorted(sizes.items()), *damage.items()]:
        print(f"{name}: {count}")
    for fault, seconds in sorted(recoveries.items()):
        late = sum(each > TARGET_SECONDS for each in seconds)
        spread = f"median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s"
        print(f"recovery from {fault}: {spread}, {late} of {len(seconds)} too long")
    print("load average over the last 15 minutes:", round(os.getloadavg()[2], 1))
    return any(damage.values())


if __name__ == "__main__":
    sys.exit(main())
