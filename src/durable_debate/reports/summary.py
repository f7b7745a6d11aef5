"""The summary of a report: what a debate cost, and where it came from."""

from collections.abc import Iterator

from durable_debate.models.record import DebateRecord
from durable_debate.models.text import plural
from durable_debate.models.usage import Usage
from durable_debate.reports import words
from durable_debate.reports.blocks import (
    Block,
    Heading,
    Items,
)


def summary(record: DebateRecord, clock: words.Clock) -> Iterator[Block]:
    yield Heading("Summary")
    yield Items(
        [
            cost(record),
            f"{record.debate_id}, {clock(record.created_at)}, protocol {protocol_name(record)}",
            *origin(record),
            *([words.repository(snapshot)] if (snapshot := record.config.snapshot) else []),
            *record.notices,
        ]
    )


def cost(record: DebateRecord) -> str:
    paid = f"cost {words.dollars(record.cost_usd)}"
    known = Usage.known_cost(record.turns)
    if record.cost_usd is None and known:
        paid += f" (at least {words.dollars(known)})"
    used = words.tokens(record.total_tokens, record.tokens_estimated)
    turns = f"{len(record.turns)} turns"
    if unanswered := sum(not turn.success for turn in record.turns):
        turns += f" ({unanswered} with no reply)"
    return f"{turns}, {used}, {paid}, {words.duration(record.total_execution_time_ms)}"


def origin(record: DebateRecord) -> list[str]:
    reused = sum(turn.reused for turn in record.turns)
    return (
        [f"A fork of {record.forked_from}, {plural(reused, 'turn')} reused"]
        if record.forked_from
        else []
    )


def standbys(record: DebateRecord) -> list[str]:
    """Returns a line for each seat that a standby spoke in, for an export that has no notices."""
    lines = (
        f"The standby {words.speaker(turn.agent, turn.model)} took over seat {turn.seat} from "
        f"{turn.stands_in_for}, which could not go on."
        for turn in record.turns
        if turn.stands_in_for and turn.success
    )
    return list(dict.fromkeys(lines))


def protocol_name(record: DebateRecord) -> str:
    protocol = record.config.protocol
    return protocol if isinstance(protocol, str) else protocol.name
