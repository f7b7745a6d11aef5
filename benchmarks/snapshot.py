"""What it costs to freeze and search a repository of 10,000 files and 100 MB.

    ./uv run python benchmarks/snapshot.py

Times are compared with `git add` into an empty index, in the same run. Each step has a process
of its own, whose time includes its imports, and whose peak memory is given. Each first freeze
scans every file for keys.
"""

import asyncio
import os
import random
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

FILES, BYTES, REPEATS = 10_000, 100_000_000, 3
PATTERNS = ("no_such_name", r"(?i)\w+_missing\(\d+\)", "(a+)+(b*)*c{9}$")
GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def make_repository(folder):
    """Writes lines of the standard library into files whose sizes vary as a project's do."""
    chance = random.Random(0)
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = "".join(path.read_text("utf-8") for path in sources)
    weights = [chance.lognormvariate(0, 1) for _ in range(FILES)]
    scale = BYTES / sum(weights)
    for number, weight in enumerate(weights):
        path = folder / f"package{number % 25}/part{number % 400}/module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        start = chance.randrange(len(code) - (size := round(weight * scale)))
        path.write_text(code[start : start + size], "utf-8")
    (folder / ".gitignore").write_text("".join(f"*.out{n}\nbuild{n}/\n" for n in range(50)))


def measure(*command, env=None):
    """Returns a command's seconds, its peak memory in MB, and what it printed."""
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        printed = process.stdout.read().strip()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.monotonic() - began, megabytes, printed


def stored(store):
    sizes = [path.stat().st_size for path in store.glob("*/*")]
    return len(sizes), sum(sizes)


def step(name, store, *arguments):
    from durable_debate.storage.blobs import Folder

    if name == "freeze":
        from durable_debate.snapshots.freeze import freeze

        print(freeze(Path(arguments[0]), Folder(Path(store))).snapshot.hash)
    else:
        from durable_debate.snapshots.snapshot import Snapshot
        from durable_debate.tools.toolbox import Toolbox

        toolbox = Toolbox(Snapshot(Folder(Path(store)), arguments[0]))
        print(asyncio.run(toolbox.call("search_files", {"pattern": arguments[1]})).text[:60])


def main(scratch):
    make_repository(repository := scratch / "repository")
    ours, ratios = (sys.executable, __file__), []
    os.environ["DEBATE_CACHE"] = str(cache := scratch / "cache")
    measure(*ours, "freeze", scratch / "warm", repository / "package0/part0")  # Compiles the rules.
    for repeat in range(REPEATS):
        shutil.rmtree(cache / "keys/scans")
        store = scratch / f"store{repeat}"
        git = ("git", f"--git-dir={scratch}/git{repeat}", f"--work-tree={repository}")
        measure(*git, "init", "-q", env=GIT_ENV)
        git_seconds, _, _ = measure(*git, "add", "-A", env=GIT_ENV)
        seconds, memory, snapshot = measure(*ours, "freeze", store, repository)
        ratios.append(seconds / git_seconds)
        print(f"git add {git_seconds:.1f} s, freeze {seconds:.1f} s and {memory:.0f} MB")
    objects, size = stored(store)
    print(f"freeze / git add: {statistics.median(ratios):.2f}; {objects} objects, {size:,} bytes")
    for pattern in PATTERNS:
        seconds, memory, result = measure(*ours, "search", store, snapshot, pattern)
        print(f"search {pattern}: {seconds:.1f} s and {memory:.0f} MB: {result}")
    for edits in (0, 1, 10):
        for path in random.Random(edits).sample(sorted(repository.rglob("*.py")), edits):
            path.write_text(f"# Edited.\n{path.read_text('utf-8')}", "utf-8")
        before = stored(store)
        seconds, _, _ = measure(*ours, "freeze", store, repository)
        objects, size = (now - then for now, then in zip(stored(store), before, strict=True))
        print(f"again, with {edits} edited: {seconds:.1f} s, {objects} new objects, {size:,} bytes")


if __name__ == "__main__":
    if sys.argv[1:]:
        step(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
