"""Whether merging loses a finding, and what a majority filter would lose, on real findings.

    DEBATE_DATA=FOLDER python benchmarks/review_merging.py

It calls no model, and exits with 1 if merging loses, repeats or rewords a finding.

How it counts: each tool is a seat, and each finding is taken to have a true quote. Merging is
given the data's groups, then none, then one group of everything, then overlapping groups drawn
with the seeds 1 to 20, which also name ids that do not exist. Each (tool, text) must come out as
often as it went in. For the filter, a panel is any three tools, or all of them, merged by the
data's groups. A known bug is found if any wording of a merged finding matches it, and kept if
enough distinct tools raised such a finding. Counts are summed over panels and pull requests.

The groups and matches are model-labelled, and the known bugs are incomplete. The data has no
refutations, so nothing here measures the accuracy of a review by this project.
"""

import json
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from rich.console import Console

from durable_debate.models.review import Claim, Finding
from durable_debate.models.review_scope import ReviewPlan
from durable_debate.reports.text import table
from durable_debate.review.rules.findings import Findings

Row = dict[str, Any]
Groups = list[list[str]]

SEEDS = range(1, 21)


def merged(raised: Sequence[Row], groups: Groups) -> list[Finding]:
    findings = Findings(ReviewPlan(parts=[]))
    findings.add(
        Claim(seat=row["tool"], title=row["text"], severity="medium", verified=True)
        for row in raised
    )
    findings.merge(groups)
    return findings.verdict().findings


def wordings(finding: Finding) -> list[tuple[str, str]]:
    return [(claim.seat, claim.title) for claim in (finding, *finding.duplicates)]


def labelled_groups(raised: Sequence[Row]) -> Groups:
    groups: dict[int, list[str]] = {}
    for number, row in enumerate(raised, 1):
        groups.setdefault(row["group"], []).append(f"F{number}")
    return [ids for ids in groups.values() if len(ids) > 1]


def groupings(raised: Sequence[Row]) -> Iterator[tuple[str, Groups]]:
    ids = [f"F{number}" for number in range(1, len(raised) + 4)]
    yield "The data's groups", labelled_groups(raised)
    yield "No groups", []
    yield "One group of everything", [ids]
    for draw in map(random.Random, SEEDS):
        yield "Random groups, 20 times", [draw.choices(ids, k=3) for _ in ids[::3]]


def merging(pulls: Sequence[Row]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {}
    for raised in (pull["findings"] for pull in pulls):
        given = Counter((row["tool"], row["text"]) for row in raised)
        for name, groups in groupings(raised):
            findings = merged(raised, groups)
            kept = Counter(wording for finding in findings for wording in wordings(finding))
            counts.setdefault(name, Counter()).update(
                given=given.total(),
                merged=len(findings),
                lost=(given - kept).total(),
                added=(kept - given).total(),
            )
    return counts


def backing(pulls: Sequence[Row], size: int) -> tuple[Counter[int], Counter[int], Counter[int]]:
    """Counts by the tools behind them: findings, those that match a known bug, and bugs found."""
    findings, matching, bugs = Counter[int](), Counter[int](), Counter[int]()
    for pull in pulls:
        matches: dict[tuple[str, str], set[int]] = {}
        for row in pull["findings"]:
            matches.setdefault((row["tool"], row["text"]), set()).update(row["gold"])
        for panel in combinations(tools_in(pulls), size):
            raised = [row for row in pull["findings"] if row["tool"] in panel]
            most: dict[int, int] = {}
            for finding in merged(raised, labelled_groups(raised)):
                known = set().union(*(matches[wording] for wording in wordings(finding)))
                findings[backers := len(finding.raised_by)] += 1
                matching[backers] += bool(known)
                most |= {bug: max(backers, most.get(bug, 0)) for bug in known}
            bugs.update(most.values())
    return findings, matching, bugs


def tools_in(pulls: Sequence[Row]) -> list[str]:
    return sorted({row["tool"] for pull in pulls for row in pull["findings"]})


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part:,} of {whole:,})" if whole else "none"


def filtering(pulls: Sequence[Row]) -> Iterator[list[str]]:
    everyone = len(tools_in(pulls))
    for size in dict.fromkeys((3, everyone)):
        findings, matching, bugs = backing(pulls, size)
        for least in sorted({1, 2, size // 2 + 1, *([3] if size == 3 else [])}):
            kept, right, found = (
                sum(count for backers, count in counts.items() if backers >= least)
                for counts in (findings, matching, bugs)
            )
            lost = share(bugs.total() - found, bugs.total())
            yield [f"{least} or more of {size}", share(right, kept), lost]


def main(data: Path) -> int:
    lines = (data / "reviews_martian.jsonl").read_text(encoding="utf-8").split("\n")
    pulls, out = [json.loads(line) for line in lines if line], Console(width=100)
    counts = merging(pulls)
    rows = [[name, *(f"{n:,}" for n in count.values())] for name, count in counts.items()]
    out.print(f"{len(pulls)} pull requests, {len(tools_in(pulls))} tools\n")
    out.print(table(["Merged by", "Raised", "After merging", "Lost", "Added"], rows))
    out.print()
    header = ["Keep if raised by", "Kept findings that match a known bug", "Found bugs lost"]
    out.print(table(header, filtering(pulls)))
    return int(any(count["lost"] or count["added"] for count in counts.values()))


if __name__ == "__main__":
    if not os.environ.get("DEBATE_DATA"):
        sys.exit("Set DEBATE_DATA to the folder of recorded data.")
    sys.exit(main(Path(os.environ["DEBATE_DATA"])))
