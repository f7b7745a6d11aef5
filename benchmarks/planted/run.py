"""Recall, false alarms and cost of your panel, and of each seat alone, on planted bugs.

    python benchmarks/planted/run.py --agent claude --agent codex --agent gemini --dry-run

It reviews each change in changes/ once, which costs money without --dry-run. It exits with 1 if a
review did not finish.

How it counts: the panel reports the findings that `--fail-on` would count. A seat alone reports
what it raised with a true quote before it saw the others, at the cost of those calls. A bug is
found if a reported quote of at most 8 lines covers one of its lines: by place, not by meaning.
Whatever is reported on a clean change is a false alarm. What else is reported on a change with a
bug is counted apart. Without a usable reply, a bug is missed.

The changes are small, few and written by a model. They show gross differences, and no more.
"""

import argparse
import asyncio
import difflib
import sys
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from rich.console import Console

from durable_debate import DebateClient, DebateConfig, DebateRecord
from durable_debate.models.errors import DebateError, explain
from durable_debate.models.review import Claim
from durable_debate.models.turn import Turn
from durable_debate.models.usage import Usage
from durable_debate.reports import words
from durable_debate.reports.text import say, table
from durable_debate.review.reports import words as review_words

CHANGES = Path(__file__).with_name("changes")
MOST_QUOTED_LINES = 8

out, err = Console(), Console(stderr=True)


@dataclass(frozen=True)
class Change:
    name: str
    description: str
    path: str
    before: str
    after: str
    bug: str = ""
    """What is wrong. Empty for a clean change. No seat is shown this, or the name."""
    bug_lines: Sequence[str] = ()
    """Texts that each stand on one line of `after`, at which the bug may be reported."""
    removed_lines: Sequence[str] = ()
    """The same for lines that only `before` has."""

    @property
    def diff(self) -> str:
        """Shows the whole file, so that no seat needs a repository."""
        sides = (text.splitlines(keepends=True) for text in (self.before, self.after))
        return "".join(difflib.unified_diff(*sides, f"a/{self.path}", f"b/{self.path}", n=1000))

    def config(self, options: dict[str, Any]) -> DebateConfig:
        topic = {"title": "Review this change.", "description": self.description}
        files = [{"name": "change.diff", "text": self.diff}]
        return DebateConfig(topic=topic, protocol="review", files=files, **options)

    def is_found_by(self, claim: Claim) -> bool:
        if not claim.start_line or len(claim.quote.strip().splitlines()) > MOST_QUOTED_LINES:
            return False
        if claim.removed:
            return any(text in claim.quote for text in self.removed_lines)
        lines = self.after.splitlines()[claim.start_line - 1 : claim.end_line]
        return any(text in line for text in self.bug_lines for line in lines)


@dataclass
class Score:
    found: list[str] = field(default_factory=list)
    false_alarms: int = 0
    others: int = 0
    unfinished: int = 0
    turns: list[Turn] = field(default_factory=list)

    def add(
        self, change: Change, reported: Sequence[Sequence[Claim]] | None, turns: Sequence[Turn]
    ) -> None:
        """Takes each finding as its wordings, or None if there was no usable reply."""
        self.turns += turns
        self.unfinished += reported is None
        hits = [any(map(change.is_found_by, wordings)) for wordings in reported or ()]
        self.found += [change.name] if any(hits) else []
        self.others += hits.count(False) if change.bug else 0
        self.false_alarms += 0 if change.bug else len(hits)


def read_changes() -> list[Change]:
    files = sorted(CHANGES.glob("*.toml"))
    return [Change(file.stem, **tomllib.loads(file.read_text(encoding="utf-8"))) for file in files]


def scores(reviews: Sequence[tuple[Change, DebateRecord]]) -> dict[str, Score]:
    openings = [t for _, r in reviews for t in r.turns if t.stage == "find" and not t.aside]
    panel, alone = Score(), {turn.seat: Score() for turn in openings}
    for change, record in reviews:
        standing = [[f, *f.duplicates] for f in record.findings if f.stands]
        panel.add(change, standing if record.status == "completed" else None, record.turns)
        for seat, score in alone.items():
            own = [turn for turn in record.turns if turn.seat == seat and turn.round == 0]
            own = [turn for turn in own if turn.stage in ("find", "repair")]
            replies = [turn.review.claims for turn in own if not turn.aside]
            claims = [[claim] for reply in replies for claim in reply or () if claim.verified]
            score.add(change, claims if replies and None not in replies else None, own)
    return {"panel": panel} | {f"{seat} alone": score for seat, score in alone.items()}


def rows(scored: dict[str, Score], bugs: int) -> Iterator[list[str]]:
    for name, score in scored.items():
        used = Usage.total(score.turns)
        counts = (score.false_alarms, score.others, score.unfinished, len(score.turns))
        yield [name, f"{len(score.found)}/{bugs}", *map(str, counts), words.dollars(used.cost_usd)]


async def estimate(changes: Sequence[Change], options: dict[str, Any]) -> int:
    client = DebateClient()
    estimates = [await client.estimate(change.config(options)) for change in changes]
    for seat in estimates[0].seats:
        say(out, f"{seat.role}: {seat.name} · {words.speaker(seat.agent, seat.model)}")
    for bound in ("least", "most"):
        figures = [getattr(each, bound) for each in estimates]
        cost = Usage.total(Usage(cost_usd=each.cost_usd) for each in figures).cost_usd
        calls, tokens = sum(f.calls for f in figures), sum(f.tokens for f in figures)
        say(out, f"At {bound}: {calls} calls, {words.tokens(tokens, True)}, {words.dollars(cost)}")
    say(out, f"For {len(changes)} changes. No model was called.")
    return 0


async def measure(changes: Sequence[Change], options: dict[str, Any]) -> int:
    client, reviews = DebateClient(), []
    for change in changes:
        debate_id = await client.start(config := change.config(options))
        try:
            record = await client.run(config, debate_id=debate_id)
        except asyncio.CancelledError:
            await client.cancel(debate_id)
            raise
        say(err, f"{change.name}: {review_words.headline(record)} ({record.debate_id})")
        for gap in review_words.gaps(record):
            say(err, gap, lead="  ")
        reviews.append((change, record))
    scored, planted = scores(reviews), [change.name for change in changes if change.bug]
    header = ["", "Recall", "False\nalarms", "Other\nfindings", "Not\nfinished", "Calls", "Cost"]
    say(out, f"Changes with a bug: {len(planted)}. Clean: {len(changes) - len(planted)}.")
    out.print(table(header, rows(scored, len(planted))))
    for name, score in scored.items():
        if missed := [bug for bug in planted if bug not in score.found]:
            say(out, f"Missed by {name}: {', '.join(missed)}")
    return int(scored["panel"].unfinished > 0)


def main(arguments: Sequence[str] | None = None) -> int:
    changes = {change.name: change for change in read_changes()}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--agent", action="append", metavar="NAME[:MODEL]", help="one for each seat"
    )
    parser.add_argument("--panel", help="a panel in your config file")
    parser.add_argument("--rounds", type=int, help="further rounds on disputed findings")
    parser.add_argument("--budget-usd", type=float, help="for each review")
    parser.add_argument("--only", action="append", choices=changes, metavar="CHANGE")
    parser.add_argument("--dry-run", action="store_true", help="only estimate the cost")
    options = vars(parser.parse_args(arguments))
    chosen = [changes[name] for name in dict.fromkeys(options.pop("only") or changes)]
    action = estimate if options.pop("dry_run") else measure
    try:
        return asyncio.run(action(chosen, {k: v for k, v in options.items() if v is not None}))
    except (DebateError, ValueError) as error:
        parser.error(explain(error) if isinstance(error, ValidationError) else str(error))


if __name__ == "__main__":
    sys.exit(main())
