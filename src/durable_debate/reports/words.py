"""How figures and stages are put, wherever they are shown."""

import json
import re
from collections.abc import Sequence
from datetime import datetime

from durable_debate.models.record import Standings
from durable_debate.models.turn import Proposal, Turn
from durable_debate.rules.labels import for_people

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Shows the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def as_json(value: object) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def speaker(agent: str, model: str | None) -> str:
    return f"{agent}:{model.rpartition('/')[2]}" if model else agent


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def tokens(count: int, estimated: bool) -> str:
    return f"{'about ' if estimated else ''}{count:,} tokens"


def duration(ms: int) -> str:
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{ms / 1000:.1f} s"


def local_time(iso: str) -> str:
    return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M")


def sureness(confidence: float | None, estimated: bool) -> str:
    if confidence is None:
        return ""
    return f" (confidence {confidence:.0%}{', estimated' if estimated else ''})"


def turn_title(turn: Turn) -> str:
    aside = f" · {turn.stage}" if turn.stage in ("repair", "grouping") else ""
    retries = f" · {turn.attempts} attempts" if turn.attempts > 1 else ""
    took = duration(turn.execution_time_ms)
    return f"{turn.seat}{aside} · {speaker(turn.agent, turn.model)} · {took}{retries}"


def turn_text(turn: Turn, proposals: Sequence[Proposal]) -> str:
    preview = "\n[only a preview: the whole text is with the worker]" if turn.text_ref else ""
    return for_people(turn.text, proposals) + preview


def turn_outcome(turn: Turn) -> str:
    cut = " The reply was cut short." if turn.truncated else ""
    if not turn.success:
        return f"Failed: {turn.error_message}"
    if turn.groups is not None:
        alike = "; ".join(" = ".join(group) for group in turn.groups)
        return f"Said to mean the same: {alike or 'none'}"
    if turn.ranking:
        return "Ranking: " + " > ".join(" = ".join(tied) for tied in turn.ranking)
    if turn.answer is None:
        return f"Its conclusion could not be read.{cut}"
    return f"Answer: {turn.answer}{sureness(turn.confidence, turn.confidence_estimated)}{cut}"


def backing(standings: Standings) -> list[str]:
    lines = [f"{', '.join(seats)}: {answer}" for answer, seats in standings.backers.items()]
    return lines + ([f"{', '.join(standings.silent)}: no stance"] if standings.silent else [])
