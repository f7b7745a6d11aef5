"""The files that a debate's quotes come from: its attachments, its repository and its diffs."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from starlette.exceptions import HTTPException

from durable_debate.citations.checking import QuoteChecker
from durable_debate.client.client import DebateClient
from durable_debate.files.lines import lines_of, on_one_line
from durable_debate.models.errors import BadInputError
from durable_debate.models.record import DebateRecord
from durable_debate.review.change.diffs import diffs_in
from durable_debate.web.bodies import Source


async def source_of(client: DebateClient, record: DebateRecord, path: str, line: int) -> Source:
    """Returns a file as the seats saw it. The path is only a key: no file is opened by it.

    Of an attachment and a repository's file with one name, it is the one quoted at `line`.
    """
    return await asyncio.to_thread(_find, record, await client.snapshot(record), path, line)


def _find(record: DebateRecord, snapshot: Mapping[str, str], path: str, line: int) -> Source:
    attached = _attached(record)
    texts = [files[path] for files in (snapshot, attached) if path in files]
    quotes = {c.quote for c in record.citations if (c.path, c.start_line) == (path, line)}

    def is_quoted(text: str) -> bool:
        checker = QuoteChecker({path: text})
        return any(checker.check(path, quote, line).start_line == line for quote in quotes)

    if texts:
        lines = lines_of(max(texts, key=is_quoted))
        return Source(path=path, lines=dict(enumerate(map(on_one_line, lines), 1)))
    with suppress(BadInputError):  # Only a review's attachments must be diffs if so named.
        for diff in diffs_in(attached):
            if diff.path == path:
                return Source(path=path, lines=diff.new_lines)
    raise HTTPException(404, f"path: this debate has no file {path!r}.")


def _attached(record: DebateRecord) -> dict[str, str]:
    """Returns the attachments under the names that the seats were shown."""
    seen: Counter[str] = Counter()
    texts = {}
    for file in record.config.files:
        seen[name := " ".join(file.name.split())] += 1
        texts[f"{name} ({seen[name]})" if seen[name] > 1 else name] = file.text
    return texts
