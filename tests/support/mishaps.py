"""Runs debates and reviews that go wrong, and prints as JSON what a caller makes of each."""

import asyncio
import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from durable_debate import DebateConfig, testing
from durable_debate.agents.errors import OutOfTokensError
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import phrases_of
from durable_debate.records.format import parse_record
from durable_debate.reports.remedies import reword
from durable_debate.reports.words import was_cancelled
from support.reviewing import Reviews, quiet


def new_file(path, line):
    return (
        f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n"
        f"@@ -0,0 +1 @@\n+{line}\n"
    )


def as_stored(record):
    return parse_record(record.model_dump_json(), "the record")


def remedies(message):
    """Returns the words of the coded phrases on each surface."""
    texts = {surface: reword(message, surface) for surface in ("page", "http", "mcp")}
    return {
        surface: [text[phrase.start : phrase.end] for phrase in phrases_of(text)]
        for surface, text in texts.items()
    }


async def review(temporal, folder):
    code = new_file("pay.py", "share = total / people")
    withheld = (
        "diff --git a/b.py b/b.py\nindex 1..2 100644\nBinary files a/b.py and b/b.py differ\n"
    )
    async with Reviews(SimpleNamespace(path=folder / "repo")).running(temporal) as reviews:
        whole = await reviews(quiet, diff=code + new_file("uv.lock", "version = 1"))
        partial = await reviews(quiet, diff=code + withheld)
    return {
        "why left out": whole.record.config.review_scope.skipped["uv.lock"],
        "a lock file": [whole.code, whole.gaps],
        "a withheld file": [partial.code, partial.gaps],
    }


async def refuse(debates):
    try:
        await debates.run(DebateConfig(topic="Ship it?", agents=["a", "b", "c"], debaters=2))
    except BadInputError as error:
        return remedies(str(error))
    return None


async def fail(debates):
    with mock.patch.object(testing._Script, "text", side_effect=OutOfTokensError()):
        record = as_stored(await debates.run(DebateConfig(topic="Ship it?", debaters=2)))
    return [record.status, remedies(record.turns[0].error_message), remedies(record.error_message)]


async def cancel(env):
    debate_id = await env.debates.start(DebateConfig(topic="Ship it?", debaters=2))
    while len(env.calls) < 2:
        await asyncio.sleep(0.05)
    await env.debates.cancel(debate_id)
    *_, finished = [event async for event in env.debates.watch(debate_id)]
    record = as_stored(finished.record)
    return [record.status, [was_cancelled(turn) for turn in record.turns]]


async def main(folder):
    async with testing.scripted_debates(lambda call: asyncio.Event().wait()) as env:
        return {
            "refused": await refuse(env.debates),
            "failed": await fail(env.debates),
            "cancelled": await cancel(env),
            **await review(env.client, folder),
        }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(Path(sys.argv[1])))))
