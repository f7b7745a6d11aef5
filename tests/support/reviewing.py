"""Runs `debate review` in this process, among seats that are functions of their prompts."""

import json
import re
from contextlib import asynccontextmanager
from types import SimpleNamespace

from durable_debate import ForkOptions
from durable_debate.cli import review as command
from durable_debate.cli.app import debate
from durable_debate.cli.gate import Gate
from durable_debate.cli.output import ExitCode
from durable_debate.cli.review_subject import Subject
from durable_debate.review.change.from_git import open_change
from durable_debate.review.change.selection import Selection
from durable_debate.testing import scripted_debates

NOTHING = {"findings": []}


def read_change(folder, base=None, *, exclude=(), **selected):
    """Returns a change from git, with the fields of its scope."""
    with open_change(Selection(folder, base, **selected), exclude) as change:
        return SimpleNamespace(**vars(change), **dict(change.scope))


def finding(path, quote, title="Divides by zero", severity="high", **more):
    return {"title": title, "severity": severity, "path": path, "quote": quote, **more}


def ids_in(call):
    """Returns the findings that a call asks about."""
    return re.findall(r"^(F\d+): ", call.prompt, re.M)


def checks(call, verdict, **more):
    return {"checks": [{"id": id, "verdict": verdict, **more} for id in ids_in(call)]}


def quiet(call):
    """A healthy seat that finds nothing, and is unsure of what others found."""
    if call.stage == "grouping":
        return "SAME: none"
    return checks(call, "unsure") if '{"checks"' in call.prompt else NOTHING


class Reviews:
    def __init__(self, repo):
        self._repo, self.seats = repo, quiet

    @asynccontextmanager
    async def running(self, temporal):
        async with scripted_debates(self._reply, client=temporal) as self._env:
            yield self

    def _reply(self, call):
        reply = self.seats(call)
        reply = quiet(call) if reply is None else reply
        # With several lines, a text is sent as it is.
        return f"{reply}\n.\n" if isinstance(reply, str) else reply

    async def __call__(self, seats, *flags, diff=None, fail_on="high"):
        """`seats` gives the reply to a call, or None for that of a quiet seat."""
        self.seats, made = seats, len(self._env.calls)
        if diff is not None:
            (file := self._repo.path.with_name("given.diff")).write_bytes(diff.encode())
            flags = (*flags, "--diff", str(file))
        else:
            flags = (*flags, "--repo", str(self._repo.path))
        arguments = [*flags, *(("--fail-on", fail_on) if fail_on else ())]
        flags = command.review.make_context("review", arguments, **debate.context_settings).params
        for key in ("dry_run", "detach", "transcript", "as_json"):
            del flags[key]
        gate = Gate.take(flags)
        config = await Subject(flags).config(self._env.debates)
        return self._outcome(await self._env.debates.run(config), gate, made)

    async def fork(self, review, **options):
        debates, made = self._env.debates, len(self._env.calls)
        fork = await debates.fork(review.record.debate_id, ForkOptions(**options))
        *_, finished = [event async for event in debates.watch(fork)]
        return self._outcome(finished.record, Gate.take({"fail_on": "high"}), made)

    def _outcome(self, record, gate, made):
        calls = self._env.calls[made:]
        return SimpleNamespace(
            record=record,
            since=("--since", record.debate_id),
            code=gate.exit_code(record) if record.status == "completed" else ExitCode.FAILED,
            calls=calls,
            sent="\n".join(call.prompt for call in calls) + json.dumps(record.model_dump()),
            standing=[(f.id, f.path, f.start_line) for f in record.findings if f.stands],
            gaps=[(gap.kind, gap.seat or gap.path) for gap in record.gaps],
        )
