"""Writes the histories and records by which later versions are tested against this one.

    ./uv run python tests/compatibility/keep.py              # adds the files that are missing
    ./uv run python tests/compatibility/keep.py --rewrite    # replaces them, until it is released
    ./uv run python tests/compatibility/keep.py proofs cap   # runs only these scenarios

It writes only to `histories/VERSION` and `records/VERSION`, and only once every scenario has
passed. To add a scenario, write a function with `@scenario` in a file `kept_*.py` beside this one.
The proofs need Linux.
"""

import argparse
import asyncio
import gzip
import json
import os
import re
import shutil
import sys
import tempfile
import tomllib
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from keeper import SCENARIOS, Keeper, in_plain

from support.homes import ROOT, Home
from support.releases import COMMITS

HERE = Path(__file__).parent
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
HISTORIES, RECORDS = HERE / "histories" / VERSION, HERE / "records" / VERSION


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("scenarios", nargs="*", help=f"Default: all of {', '.join(SCENARIOS)}.")
    parser.add_argument("--rewrite", action="store_true", help="Replace this version's files.")
    arguments = parser.parse_args()
    if VERSION in COMMITS:
        parser.error(f"{VERSION} is released, so its files stay. Raise the version first.")
    if unknown := set(arguments.scenarios) - SCENARIOS.keys():
        parser.error(f"there is no scenario {min(unknown)}. There are: {', '.join(SCENARIOS)}.")
    return arguments


async def run(home, names):
    keeper = Keeper(home)
    await keeper.restart()
    for name in names:
        print("running", name, flush=True)
        await SCENARIOS[name](keeper)
    return keeper


def require_every_patch(histories):
    """Fails unless the marker of each `workflow.patched` in the source is in some history."""
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    markers = "".join(
        in_plain(event)
        for history in histories
        for event in history["events"]
        if "markerRecordedEventAttributes" in event
    )
    patches = set(re.findall(r'workflow\.patched\(\s*"([^"]+)"', source))
    if missing := sorted(patch for patch in patches if f'"{patch}"' not in markers):
        sys.exit(f"No scenario reaches these patches: {', '.join(missing)}. Add one for each.")


def write(path, data, *, rewrite):
    if rewrite or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (json.dumps(data, ensure_ascii=False, separators=(",", ":")) + "\n").encode()
        path.write_bytes(gzip.compress(text, mtime=0) if path.suffix == ".gz" else text)
        print("wrote", path.relative_to(HERE))


def main():
    for path in sorted(HERE.glob("kept_*.py")):
        import_module(path.stem)
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        os.environ.clear()
        os.environ.update(home.env)
        try:
            keeper = asyncio.run(run(home, arguments.scenarios or SCENARIOS))
        finally:
            home.close()
    if not arguments.scenarios:
        require_every_patch(keeper.histories.values())
        if arguments.rewrite:  # A scenario may have been renamed or dropped.
            for kept in (HISTORIES, RECORDS):
                shutil.rmtree(kept, ignore_errors=True)
    for name, history in keeper.histories.items():
        write(HISTORIES / f"{name}.json.gz", history, rewrite=arguments.rewrite)
    for name, record in keeper.records.items():
        write(RECORDS / f"{name}.json", record, rewrite=arguments.rewrite)


if __name__ == "__main__":
    main()
