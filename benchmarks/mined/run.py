"""Recall, false alarms and cost of your panel, and of each seat alone, on your own past bugs.

    python benchmarks/mined/run.py REPOSITORY --agent claude --agent codex --dry-run

It reviews the newest fixes that came with a test, each in reverse, and some changes that are
presumably clean. That costs money without --dry-run. It only reads the repository, and exits with
1 if a review did not finish. benchmarks/README.md says how it chooses and counts.
"""

import argparse
import asyncio
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from cases import Case
from mining import FIX_WORDS, History
from pydantic import ValidationError
from rich.console import Console
from scoring import Score, scores

from durable_debate import DebateClient, DebateRecord, ReviewRequest
from durable_debate.models.errors import BadInputError, DebateError, explain
from durable_debate.models.usage import Usage
from durable_debate.reports import words
from durable_debate.reports.text import say, table
from durable_debate.review.reports import words as review_words
from durable_debate.snapshots.git_command import Git

HEADER = ["", "Recall", "False\nalarms", "Other\nfindings", "Not\nfinished", "Calls", "Cost"]

out, err = Console(), Console(stderr=True)


def mined_cases(options: argparse.Namespace) -> list[Case]:
    history = History(git := Git(options.repository), options.fix_words)
    bugs = [Case(git, commit, is_bug=True) for commit in islice(history.fixes(), options.bugs)]
    if not bugs:
        raise BadInputError(
            "no commit was found that fixes a bug and adds a test. Fetch the whole history, or "
            "give --fix-words for how your subjects name a fix."
        )
    clean = islice(history.presumably_clean(), options.clean)
    return [*bugs, *(Case(git, commit, is_bug=False) for commit in clean)]


def label(case: Case) -> str:
    return f"{'Bug' if case.is_bug else 'Clean'} {case.commit.name}"


async def estimate(cases: Sequence[Case], request: ReviewRequest) -> int:
    client, estimates = DebateClient(), []
    for case in cases:
        say(out, f"{label(case)}: {case.commit.subject}")
        estimates.append(await client.estimate(await case.config(client, request, dry_run=True)))
    for seat in estimates[0].seats:
        say(out, f"{seat.role}: {seat.name} · {words.speaker(seat.agent, seat.model)}")
    for bound in ("least", "most"):
        figures = [getattr(each, bound) for each in estimates]
        cost = Usage.total(Usage(cost_usd=each.cost_usd) for each in figures).cost_usd
        calls, tokens = sum(f.calls for f in figures), sum(f.tokens for f in figures)
        say(out, f"At {bound}: {calls} calls, {words.tokens(tokens, True)}, {words.dollars(cost)}")
    say(out, f"For {len(cases)} changes. No model was called.")
    return 0


async def review(client: DebateClient, case: Case, request: ReviewRequest) -> DebateRecord:
    config = await case.config(client, request)
    debate_id = await client.start(config, checkout=case.git.root)
    try:
        return await client.run(config, debate_id=debate_id)
    except asyncio.CancelledError:
        await client.cancel(debate_id)
        raise


def rows(scored: dict[str, Score], bugs: int) -> Iterator[list[str]]:
    for name, score in scored.items():
        used = Usage.total(score.turns)
        counts = (score.false_alarms, score.others, score.unfinished, len(score.turns))
        yield [name, f"{len(score.found)}/{bugs}", *map(str, counts), words.dollars(used.cost_usd)]


async def measure(cases: Sequence[Case], request: ReviewRequest) -> int:
    client, reviews = DebateClient(), []
    for case in cases:
        record = await review(client, case, request)
        say(err, f"{label(case)}: {review_words.headline(record)} ({record.debate_id})")
        for gap in review_words.gaps(record):
            say(err, gap, lead="  ")
        reviews.append((case, record))
    scored = scores(reviews, run_code=bool(request.run_code))
    bugs = [case.commit.name for case in cases if case.is_bug]
    say(out, f"Changes with a bug: {len(bugs)}. Presumably clean: {len(cases) - len(bugs)}.")
    out.print(table(HEADER, rows(scored, len(bugs))))
    for name, score in scored.items():
        if missed := [bug for bug in bugs if bug not in score.found]:
            say(out, f"Missed by {name}: {', '.join(missed)}")
    return int(scored["panel"].unfinished > 0)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("repository", type=Path)
    add("--bugs", type=int, default=10, help="the most fixes to review (default: 10)")
    add("--clean", type=int, default=10, help="the most clean changes to review (default: 10)")
    add("--fix-words", default=FIX_WORDS, metavar="REGEX", help="what the subject of a fix has")
    add("--agent", action="append", metavar="NAME[:MODEL]", help="one for each seat")
    add("--panel", help="a panel in your config file")
    add("--rounds", type=int, help="further rounds on disputed findings")
    add("--budget-usd", type=float, help="for each review")
    add("--run-code", action="store_true", default=None, help="let seats run code in the sandbox")
    add("--dry-run", action="store_true", help="only list the changes and estimate the cost")
    options = parser.parse_args(arguments)
    if options.bugs < 1 or options.clean < 0:
        parser.error("--bugs is at least 1, and --clean at least 0.")
    names = ("agent", "panel", "rounds", "budget_usd", "run_code")
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    action = estimate if options.dry_run else measure
    try:
        return asyncio.run(action(mined_cases(options), ReviewRequest(**given)))
    except (DebateError, ValueError, re.error) as error:
        parser.error(explain(error) if isinstance(error, ValidationError) else str(error))


if __name__ == "__main__":
    sys.exit(main())
