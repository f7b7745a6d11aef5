"""Counts the quotes of changed lines that a review misplaces or refuses.

    python benchmarks/placing.py REPOSITORY... [--quotes 340] [--seed 1]

For each of the latest commits of each repository, a scripted seat quotes some of the changed
lines, in the forms in which models copy them. Its reply goes through a whole review: the diff that
`debate review` reads, a snapshot, the prompt and the workflow. The right place of each line comes
from the benchmark's own count of the lines of `git diff`.

A quote is refused if it is not found, and misplaced if its path, line or side is wrong. The seat
helps only where another changed line of the file has the same text, as the prompt asks it to: it
gives `line` unless the quote's sign tells them apart, and keeps the sign of a removed line.
It exits with 1 unless both counts are 0.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from durable_debate import ReviewRequest
from durable_debate.models.errors import BadInputError
from durable_debate.models.review import Claim
from durable_debate.review.change.from_git import open_change
from durable_debate.review.change.selection import Selection
from durable_debate.review.planning.request import review_config
from durable_debate.testing import Call, ScriptedDebates, scripted_debates

QUOTES_IN_A_COMMIT, MOST_CHANGED_LINES, LONGEST_LINE = 10, 2_000, 1_000


@dataclass(frozen=True)
class Changed:
    path: str
    sign: str
    text: str
    number: int
    """In the new file, or for a removed line in the old one."""
    place: int
    """Its line in the new file, or for a removed line that which takes its place."""


FORMS: dict[str, Callable[[Changed], str]] = {
    "as it is": lambda line: line.text,
    "trimmed": lambda line: line.text.strip(),
    "with its sign": lambda line: line.sign + line.text,
    "in a diff fence": lambda line: f"```diff\n{line.sign}{line.text}\n```",
    "as the prompt shows it": lambda line: f"> {line.sign}{line.text}",
    "numbered by grep": lambda line: f"{line.number}:{line.text}",
}
SIGNED = ("with its sign", "in a diff fence", "as the prompt shows it")


def git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", folder, *arguments]).decode(errors="replace")


def changed_lines(folder: Path, skipped: dict[str, str]) -> Iterator[Changed]:
    """Yields the lines that the last commit adds or removes."""
    fields = iter(git(folder, "diff", "--name-status", "-z", "-M", "HEAD~1").split("\0")[:-1])
    for status in fields:
        paths = [next(fields) for _ in range(2 if status[0] == "R" else 1)]
        if paths[-1] in skipped:
            continue
        literal = [f":(literal){path}" for path in paths]
        patch = git(folder, "diff", "-M", "HEAD~1", "--", *literal)
        for hunk in re.split(r"^(?=@@ -)", patch.replace("\r\n", "\n"), flags=re.M)[1:]:
            heading, *lines = hunk.split("\n")
            old, new = map(int, re.findall(r"[-+](\d+)", heading)[:2])
            for line in lines:
                sign, at = line[:1], max(new, 1)
                if sign in ("+", "-"):
                    yield Changed(paths[-1], sign, line[1:], old if sign == "-" else new, at)
                old, new = old + (sign in (" ", "-")), new + (sign in (" ", "+"))


def entry_for(line: Changed, form: str, changed: list[Changed]) -> dict[str, object]:
    def key(each: Changed) -> tuple[str, str]:
        return each.path, re.sub(r"[\s'\"‘’“”]", "", each.text)

    twins = [other for other in changed if key(other) == key(line) and other != line]
    if line.sign == "-" and form not in SIGNED and any(twin.sign == "+" for twin in twins):
        form = "with its sign"
    is_in_doubt = any(twin.sign == line.sign or form not in SIGNED for twin in twins)
    entry = {"severity": "high", "path": line.path, "quote": FORMS[form](line)}
    return entry | {"line": line.number if is_in_doubt else None}


def outcome_of(claim: Claim, line: Changed) -> str:
    if not claim.verified:
        return "refused"
    is_there = (claim.path, claim.removed) == (line.path, line.sign == "-")
    return "placed" if is_there and claim.start_line == line.place else "misplaced"


class Seats:
    """One seat raises the entries, once. All else is quiet."""

    def __init__(self) -> None:
        self.entries: list[dict[str, object]] = []

    def __call__(self, call: Call) -> str | dict[str, object]:
        if call.stage == "find" and call.seat == "correctness":
            entries, self.entries = self.entries, []
            return {"findings": entries}
        return {"findings": [], "checks": []} if call.stage != "grouping" else "SAME: none"


async def measure(
    source: Path, quotes: int, rng: random.Random, env: ScriptedDebates, seats: Seats
) -> Counter[str]:
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        git(folder := Path(scratch), "clone", "-q", "--shared", "--no-checkout", str(source), ".")
        commits = git(source, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split()
        for commit in commits:
            if (left := quotes - counts["quotes"]) <= 0:
                break
            git(folder, "checkout", "-qf", commit)
            try:
                with open_change(Selection(folder, "HEAD~1")) as change:
                    changed = list(changed_lines(folder, change.scope.skipped))
                usable = [c for c in changed if c.text.strip() and len(c.text) <= LONGEST_LINE]
                if not usable or len(changed) > MOST_CHANGED_LINES:
                    continue
                lines = rng.sample(usable, min(len(usable), QUOTES_IN_A_COMMIT, left))
                seats.entries = entries = [
                    entry_for(line, rng.choice(list(FORMS)), changed) | {"title": f"Quote {number}"}
                    for number, line in enumerate(lines)
                ]
                request = ReviewRequest(diff=change.diff, repo=await env.debates.freeze(folder))
                record = await env.debates.run(review_config(request))
            except BadInputError as error:
                print(f"refused {commit[:10]}: {error}", file=sys.stderr)
                counts.update(quotes=1, refused=1)
                continue
            claims = {
                claim.title: claim for turn in record.turns for claim in turn.review.claims or ()
            }
            counts.update(commits=1, quotes=len(lines))
            for line, entry in zip(lines, entries, strict=True):
                claim = claims.get(str(entry["title"]))
                counts[outcome := outcome_of(claim, line) if claim else "refused"] += 1
                counts["with a line"] += bool(entry["line"])
                if outcome != "placed":
                    got = claim and (claim.start_line, claim.removed)
                    print(outcome, commit[:10], line, json.dumps(entry), got, file=sys.stderr)
    return counts


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--quotes", type=int, default=340, help="for each repository")
    parser.add_argument("--seed", type=int, default=1)
    options, seats, total = parser.parse_args(), Seats(), Counter[str]()
    columns = ("commits", "quotes", "with a line", "misplaced", "refused")
    async with scripted_debates(seats) as env:
        for source in options.repositories:
            rng = random.Random(options.seed)
            total += (counts := await measure(source.resolve(), options.quotes, rng, env, seats))
            print(f"{source}: {', '.join(f'{counts[name]} {name}' for name in columns)}")
    print(f"all: {', '.join(f'{total[name]} {name}' for name in columns)}")
    return int(bool(total["misplaced"] or total["refused"] or not total["quotes"]))


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
