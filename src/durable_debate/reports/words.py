"""Formats figures, turns and standings, wherever they are shown."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from durable_debate.engine.prose import expand_labels
from durable_debate.engine.spans import spans_in
from durable_debate.models.events import Preparing, RateLimited, Speaking
from durable_debate.models.evidence import Citation, SnapshotSummary
from durable_debate.models.linked_text import joined
from durable_debate.models.messages import has_code
from durable_debate.models.plan import Speaker
from durable_debate.models.record import Standings, Verdict
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import Proposal
from durable_debate.review.reports import words as review_words

Clock = Callable[[str], str]
"""Formats a time that is given in ISO 8601."""

WAITS = {
    "paused": "paused",
    "review": "waiting for a review",
    "rate_limit": "waiting for a rate limit",
}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Escapes the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def as_json(value: object) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def speaker(agent: str, model: str | None) -> str:
    return str(Speaker(agent=agent, model=model))


def speaker_of(turn: Turn) -> str:
    """Returns who spoke a turn, and for a standby in whose place."""
    who = speaker(turn.agent, turn.model)
    return f"{who}, standby for {turn.stands_in_for}" if turn.stands_in_for else who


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


def preparing(work: Preparing) -> str:
    share = f" ({min(work.done_bytes / work.total_bytes, 1):.0%})" if work.total_bytes else ""
    return work.task + share


def rate_limit(event: RateLimited, clock: Clock = local_time) -> str:
    return f"Waiting until {clock(event.until)}: {event.message}"


def sureness(confidence: float | None, estimated: bool) -> str:
    if confidence is None:
        return ""
    return f" (confidence {confidence:.0%}{', estimated' if estimated else ''})"


def turn_title(turn: Turn) -> str:
    return " · ".join([turn.seat, *turn_facts(turn)])


def turn_facts(turn: Turn) -> list[str]:
    """Returns what a turn's title says after the name of its seat."""
    took = "reused" if turn.reused else duration(turn.execution_time_ms)
    call = [speaker_of(turn), took]
    retries = [f"{turn.attempts} attempts"] if turn.attempts > 1 else []
    was_a_call = turn.attempts or turn.reused or not turn.success
    return [*([_aside(turn)] if turn.aside else []), *(call if was_a_call else []), *retries]


def _aside(turn: Turn) -> str:
    """Says what a turn outside the protocol's stages is."""
    if turn.to and turn.stage.endswith("_answer"):
        return f"answers the {turn.stage.removesuffix('_answer').replace('_', ' ')} of {turn.to}"
    what = "remark" if turn.stage == "say" else turn.stage.replace("_", " ")
    return f"{what} to {turn.to}" if turn.to else what


def speech(text: str, proposals: Sequence[Proposal], citations: Sequence[Citation]) -> str:
    """Returns a reply's prose for people: labels explained, and each quote with its place."""
    return with_quotes(expand_labels(text, proposals), citations)


def with_quotes(text: str, citations: Sequence[Citation]) -> str:
    """Returns a text with each quote as code, and its place after it."""
    if not citations:
        return text
    from durable_debate.citations.markup import with_places

    return with_places(text, citations)


def without_the_object(text: str) -> str:
    """Returns a typed result's text without the block at its end, which holds the object."""
    for block in spans_in(text, ["code_block"])[-1:]:
        if block.code.startswith("{") and not text[block.end :].strip():
            return text[: block.start].rstrip()
    return text


def turn_text(turn: Turn, proposals: Sequence[Proposal]) -> str:
    if turn.role == "person":
        return turn.text
    preview = "\n[only a preview: the whole text could not be reached]" if turn.text_ref else ""
    if turn.review.was_read:
        from durable_debate.review.reports.turns import reviewer_text  # It imports this file.

        return joined([reviewer_text(turn), preview])
    return joined([speech(turn.text, proposals, turn.citations), preview])


def was_cancelled(turn: Turn) -> bool:
    """Whether a turn ended with the debate, through no fault of its agent."""
    return has_code(turn.error_message, "cancelled")


def turn_outcome(turn: Turn) -> Iterator[str]:
    """Yields a line for each thing that was read from a turn."""
    if was_cancelled(turn):
        yield "Stopped: the debate was cancelled before it had replied."
    elif not turn.success:
        yield f"Failed: {turn.error_message}"
    if reads := [read.summary for read in turn.reads if read.command is None]:
        yield f"Read: {'; '.join(reads)}"
    yield from review_words.tallies(turn)
    if turn.groups is not None:
        yield f"Said to mean the same: {'; '.join(map(' = '.join, turn.groups)) or 'none'}"
    if turn.ranking:
        yield f"Ranking: {ranking(turn.ranking)}"
    for mark in turn.scores or []:
        yield f"{mark.score:g}/10 for {mark.draft}: {mark.rationale}"
    if turn.answer is not None:
        yield f"Answer: {turn.answer}{sureness(turn.confidence, turn.confidence_estimated)}"
    elif turn.confidence is not None:
        yield "Its answer could not be read."
    elif turn.unread_because:
        yield f"Its object could not be used. {turn.unread_because}"
    if turn.amendment:
        yield f"Amendment: {turn.amendment}"
    if turn.missing:
        yield f"Missing: {turn.missing}"
    for lapse, lead in (("missed", "left out"), ("repaired", "given on a second request")):
        if labels := [
            label.lower() for label, state in turn.required_sections.items() if state == lapse
        ]:
            yield f"Required parts {lead}: {', '.join(labels)}"
    if turn.handed_to:
        yield f"The turn went to {turn.handed_to}."
    if turn.truncated:
        yield "The reply was cut short."


def is_short(answer: str) -> bool:
    """Whether an answer is a name, which can be said again, and not a sentence."""
    return len(answer.split()) <= 3 and len(answer) <= 30


def ranking(tiers: Sequence[Sequence[str]]) -> str:
    return " > ".join(" = ".join(tied) for tied in tiers)


def backing(standings: Standings) -> list[str]:

    def named(seat: str) -> str:
        return f"{seat} (as “{standings.wordings[seat]}”)" if seat in standings.wordings else seat

    lines = [f"{', '.join(map(named, seats))}: {a}" for a, seats in standings.backers.items()]
    return lines + ([f"{', '.join(standings.silent)}: no stance"] if standings.silent else [])


def amendments(verdict: Verdict) -> list[str]:
    """Returns a line for each amendment. One to another answer than the verdict's names it."""
    return [
        f"{a.seat}{'' if a.answer in (verdict.answer, None) else f', to “{a.answer}”'}: {a.text}"
        for a in verdict.amendments
    ]


def no_dissent(verdict: Verdict) -> str:
    """Returns what a report says where no seat backed another answer than the verdict's."""
    amending = dict.fromkeys(a.seat for a in verdict.amendments if a.answer == verdict.answer)
    if not (verdict.answer and amending):
        return "None."
    return f"No seat backed another answer, but it has an amendment by {', '.join(amending)}."


def repository(snapshot: SnapshotSummary) -> str:
    commit = f", taken at commit {snapshot.commit[:10]}" if snapshot.commit else ""
    files = f"{snapshot.files:,} file{'s' * (snapshot.files != 1)}"
    return f"Repository: {files}, snapshot {snapshot.hash[:10]}{commit}"


def activity(turn: Speaking) -> str:
    """Returns what a seat is doing. Until it writes, that is its last tool call, or thinking."""
    reads = turn.attempt_stats.reads
    if turn.state == "writing" and reads and reads[-1].is_unfinished_command:
        return "running a command"
    if turn.state != "writing" or turn.text:
        return turn.state
    # A command that has ended is shown by itself, with its output.
    return reads[-1].summary if reads and reads[-1].command is None else "thinking"
