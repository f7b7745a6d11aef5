"""How often public code is taken for a key.

    ./uv run python benchmarks/false_alarms.py [--list] [FOLDER...]

Each text file is masked as if a change added it. Public code is taken to hold no live key, so
every line with a mark counts as a false alarm, even one with a made-up key of a true shape. Lines
that would give the product's own `high` finding are also counted apart. Files that are left out
for credentials are counted as files. The default folder is this environment's site-packages.
"""

import sys
import sysconfig
from collections import Counter
from pathlib import Path

from durable_debate.files.reading import UnusableError, read_found
from durable_debate.masking.texts import find_keys
from durable_debate.models.left_out import SECRET
from durable_debate.snapshots.walk import walk


def count(folder, lists_them):
    counts = Counter()
    for path, why in walk(folder):
        try:
            if why:
                raise UnusableError(why)
            text = read_found(path, folder / path)
        except UnusableError as error:
            counts["files left out"] += str(error) == SECRET
            continue
        lines = [(text.count("\n", 0, key.start) + 1, key) for key in find_keys(text, path)]
        counts["lines"] += len(text.splitlines())
        counts["masked"] += len({line for line, _ in lines})
        counts["findings"] += len({line for line, key in lines if key.is_certain})
        for line, key in lines if lists_them else ():
            print(f"  {path}:{line} {key.kind}{' (a finding)' * key.is_certain}")
    return counts


def main(arguments):
    folders = [Path(name) for name in arguments if name != "--list"]
    total = Counter()
    for folder in folders or [Path(sysconfig.get_path("purelib"))]:
        total.update(counts := count(folder, "--list" in arguments))
        print(f"{folder.name}: {', '.join(f'{n:,} {what}' for what, n in counts.items())}")
    for what in ("masked", "findings"):
        print(f"{what} for each 100,000 lines: {total[what] * 100_000 / total['lines']:.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
