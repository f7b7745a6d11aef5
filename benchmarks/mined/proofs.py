"""Whether the proofs of a review reproduce real bugs, and no decoy. It calls no model.

    python benchmarks/mined/proofs.py REPOSITORY --mount .venv --test '.venv/bin/pytest {files}'

Scripted seats raise each mined bug, with the real fix and the commit's own test, and then with
decoys for tests. To learn which tests can be used, it first runs them OUTSIDE the sandbox, so give
it only a repository that you trust. benchmarks/README.md says what must hold for it to exit with 0.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from cases import Case
from decoys import decoys_for
from mining import History
from own_test import own_test, why_unusable
from real_fix import RealFix, real_fix
from run import review
from temporalio.client import Client

from durable_debate import DebateClient, ReviewRequest
from durable_debate.models.proof import WrittenTest
from durable_debate.models.review import Finding
from durable_debate.snapshots.git_command import Git
from durable_debate.testing import Call, Reply, scripted_debates

REAL = "the real bug"


class Seats:
    """The first seat to speak raises one finding for each test. Any seat then writes that test."""

    def __init__(self) -> None:
        self._entries: list[dict[str, object]] = []
        self._tests: dict[str, WrittenTest] = {}

    def expect(self, fix: RealFix, tests: dict[str, WrittenTest]) -> None:
        """`tests` are by the title of their finding."""
        place = {"path": fix.path, "line": fix.line, "quote": fix.quote, "fix": fix.fix}
        self._entries = [{"title": title, "severity": "high", **place} for title in tests]
        self._tests = tests

    def __call__(self, call: Call) -> Reply:
        if call.stage == "find":
            entries, self._entries = self._entries, []
            return {"findings": entries}
        titles = "|".join(map(re.escape, self._tests))
        listed = re.findall(rf"^(F\d+): ({titles})$", call.prompt, re.M)
        if call.stage == "check":
            return {"checks": [{"id": id, "verdict": "confirm"} for id, _ in listed]}
        if call.stage == "prove":
            return {"proofs": [{"id": id, **dict(self._tests[title])} for id, title in listed]}
        return "SAME: none" if call.stage == "grouping" else {"findings": []}


@dataclass
class Reviewer:
    client: DebateClient
    seats: Seats

    async def findings(self, case: Case, tests: dict[str, WrittenTest]) -> dict[str, Finding]:
        self.seats.expect(real_fix(case), tests)
        record = await review(self.client, case, ReviewRequest(run_code=True))
        if record.status != "completed":
            print(f"{case.commit.name}: the review ended as {record.status}: {record.error}")
        return {finding.title: finding for finding in record.findings}


@asynccontextmanager
async def scripted_reviewer(
    mounts: Sequence[str], timeout: float, temporal: Client | None
) -> AsyncIterator[Reviewer]:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.toml")
        config.write_text(f"[sandbox]\nmounts = {json.dumps(mounts)}\ntimeout = {timeout}\n")
        async with scripted_debates(seats := Seats(), client=temporal, config_file=config) as env:
            yield Reviewer(env.debates, seats)


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)

    def add_bug(self, case: Case, finding: Finding | None) -> None:
        name, fix, proof = case.commit.name, real_fix(case), finding and finding.proof
        said = " ".join(filter(None, (proof.status, proof.reason))) if proof else "it has no proof"
        print(f"{name}: {said}" + (f"; its fix {fix.why_none}" if fix.why_none else ""))
        if finding and finding.is_reproduced:
            self.counts["reproduced"] += 1
        else:
            runs = [f"{run.side}: {run.ending}" for run in proof.runs] if proof else []
            self.faults.append(f"{name} is not reproduced: {said} {runs}")
        self.counts[f"whose fix {fix.why_none or 'a finding can hold'}"] += 1
        if proof and proof.fix_works:
            self.counts["whose fix was seen to work"] += 1
        elif fix.fix is not None:
            what = "was dropped" if finding and finding.fix is None else "was not seen to work"
            self.faults.append(f"{name}: the real fix {what}")

    def add_decoys(self, case: Case, findings: dict[str, Finding]) -> None:
        for decoy in decoys_for(real_fix(case).path):
            proof = findings[decoy.name].proof if decoy.name in findings else None
            status = proof.status if proof else "without a proof"
            self.counts[f"of the decoy that {decoy.name}: {status}"] += 1
            if status == "reproduced":
                self.faults.append(f"{case.commit.name}: the decoy that {decoy.name} is reproduced")
            elif not (proof and decoy.behaved(proof)):
                self.faults.append(f"{case.commit.name}: the decoy that {decoy.name} did not do so")


async def measure(options: argparse.Namespace, temporal: Client | None = None) -> Tally:
    git, tally, usable = Git(options.repository), Tally(), []
    for commit in islice(History(git).fixes(), options.bugs):
        if options.only and not commit.id.startswith(tuple(options.only)):
            continue
        test = own_test(case := Case(git, commit, is_bug=True), options.test)
        reason = await asyncio.to_thread(why_unusable, case, test, options.mount, options.timeout)
        tally.counts.update(["mined", "dropped" if reason else "whose test runs here"])
        if reason:
            print(f"{commit.name}: dropped, because {reason}")
        else:
            usable.append((case, test))
    if not usable:
        tally.faults.append("no bug has a test that runs here")
        return tally
    async with scripted_reviewer(options.mount, options.timeout, temporal) as reviewer:
        for case, test in usable:
            tally.add_bug(case, (await reviewer.findings(case, {REAL: test})).get(REAL))
    async with scripted_reviewer(options.mount, options.decoy_timeout, temporal) as reviewer:
        for case, _ in usable:
            tests = {decoy.name: decoy.test for decoy in decoys_for(real_fix(case).path)}
            tally.add_decoys(case, await reviewer.findings(case, tests))
    return tally


def parse(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("repository", type=Path)
    add("--test", required=True, metavar="COMMAND", help="runs the test files in {files}")
    add("--mount", action="append", default=[], metavar="FOLDER", help="as in [sandbox] mounts")
    add("--bugs", type=int, default=20, help="how many to mine (default: 20)")
    add("--only", action="append", metavar="COMMIT", help="of those, measure only this one")
    add("--timeout", type=float, default=120, help="seconds for a real test (default: 120)")
    add("--decoy-timeout", type=float, default=3, help="seconds for a decoy (default: 3)")
    return parser.parse_args(arguments)


def main() -> int:
    tally = asyncio.run(measure(parse()))
    for what, count in tally.counts.items():
        print(f"{count:4} {what}")
    for fault in tally.faults:
        print(f"FAULT {fault}")
    return int(bool(tally.faults))


if __name__ == "__main__":
    sys.exit(main())
