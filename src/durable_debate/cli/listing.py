"""What `debate list` shows in a terminal, where a batch takes one line."""

from collections import Counter
from collections.abc import Iterable, Sequence

from durable_debate.client.client import DebateClient
from durable_debate.models.batch import RowId
from durable_debate.models.record import DebateSummary
from durable_debate.models.usage import Usage
from durable_debate.reports import words


def batch_of(summary: DebateSummary) -> str | None:
    """Returns the id of the batch that a debate belongs to, if any."""
    row = RowId.parse(summary.debate_id)
    return row.batch_id if row else None


async def newest_groups(client: DebateClient, limit: int) -> list[list[DebateSummary]]:
    """Returns the newest `limit` entries: each a debate on its own, or all those of a batch."""
    asked = limit
    while True:
        groups = _grouped(summaries := await client.list(asked))
        if len(summaries) < asked or len(groups) >= limit:
            break
        asked *= 8
    shown = dict(list(groups.items())[:limit])
    if len(summaries) == asked and any(map(batch_of, summaries)):  # A batch may have older rows.
        batches = _grouped(await client.list(None, search="batch-"))
        shown = {name: batches.get(name, group) for name, group in shown.items()}
    return list(shown.values())


def debate_line(summary: DebateSummary) -> str:
    """Returns a debate's id, its time, how it stands, and which debate it continues."""
    is_completed = summary.status == "completed"
    state = summary.outcome if is_completed else words.WAITS.get(summary.waiting or "")
    line = f"{summary.debate_id}  {words.local_time(summary.created_at)}  {state or summary.status}"
    return f"{line} · fork of {summary.forked_from}" if summary.forked_from else line


def batch_line(debates: Sequence[DebateSummary]) -> str:
    """Returns a batch's id, the time of its last debate, how its debates stand, and their cost."""
    statuses = Counter(debate.status for debate in debates)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    cost = Usage.total(Usage(cost_usd=debate.cost_usd) for debate in debates).cost_usd
    when = words.local_time(debates[0].created_at)
    spent = f" · {words.dollars(cost)}" if cost else ""
    return f"{batch_of(debates[0])}  {when}  {counts}{spent}"


def _grouped(summaries: Iterable[DebateSummary]) -> dict[str, list[DebateSummary]]:
    groups: dict[str, list[DebateSummary]] = {}
    for summary in summaries:
        groups.setdefault(batch_of(summary) or summary.debate_id, []).append(summary)
    return groups
