"""A debate as a decision record: one page to commit, which says nothing of this machine.

So it has no error messages or notices, which may name paths and addresses.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from durable_debate.models.errors import BadInputError
from durable_debate.models.record import DebateRecord, Position
from durable_debate.models.text import shorten
from durable_debate.reports import outline, words
from durable_debate.reports.blocks import Block, Heading, Items, Line, Speech, Table, Verbatim
from durable_debate.reports.kind import report_for
from durable_debate.reports.lost_options import why_options_lost
from durable_debate.reports.verdict import agreement, probability
from durable_debate.reports.votes import vote_rule

_POINT_CHARS, _CONTEXT_CHARS, _REASONS_CHARS = 400, 2_000, 4_000
_POINTS, _FILES = 3, 12
_DECIDERS = {"moderator": "the moderator's ruling", "synthesis": "the moderator's synthesis"}


def decision(record: DebateRecord) -> list[Block]:
    if not report_for(record).is_a_decision:
        raise BadInputError(
            f"{record.debate_id} is a review, which decides nothing. Export it as markdown."
        )
    title, rest = outline.question(record)
    sections = {
        "Context": _context(record, rest),
        "Options": chain(_options(record), _why_they_lost(record)),
        "Decision": _decision(record),
        "Reasons": _reasons(record),
        "Dissent": _dissent(record),
        "Open questions": _open_questions(record),
    }
    blocks: list[Block] = [Heading(title, level=1), Line(_headline(record), strong=True)]
    blocks.append(Items([f"Status: {_status(record)}", f"Date: {record.created_at[:10]}"]))
    for name, section in sections.items():
        blocks += [Heading(name), *(list(section) or [Line("None recorded.")])]
    return blocks


def _is_decided(record: DebateRecord) -> bool:
    """A protocol that ends in a text, and has no vote, decides without a short answer."""
    has_a_text = record.decided_by in _DECIDERS and not record.fields
    return record.status == "completed" and bool(record.answer or has_a_text)


def _status(record: DebateRecord) -> str:
    if not _is_decided(record):
        return "undecided"
    if record.decided_by == "fallback":
        return "provisional"
    dissenters = {position.seat for position in record.dissent}
    amended = any(
        each.answer == record.answer or (each.answer and each.seat not in dissenters)
        for each in record.amendments
    )
    return "decided, with amendments" if amended else "decided"


def _headline(record: DebateRecord) -> str:
    if record.status != "completed":
        state = {"failed": "failed", "cancelled": "was cancelled"}.get(record.status, "goes on")
        return f"No decision: the debate {state}."
    first_line = record.final_position.strip().partition("\n")[0]
    return record.headline or record.answer or shorten(first_line, 300) or "No answer won."


def _context(record: DebateRecord, background: str) -> Iterator[Block]:
    if background:
        yield from _excerpt(background, _CONTEXT_CHARS, as_typed=True)
    spoke: dict[str, dict[bool, str]] = {}
    for turn in record.turns:
        if turn.success and turn.role != "person":
            spoke.setdefault(turn.seat, {})[bool(turn.stands_in_for)] = words.speaker_of(turn)
    seats = [f"{seat} ({', then '.join(speakers.values())})" for seat, speakers in spoke.items()]
    files = [_without_its_place(file.name) for file in record.config.files]
    more = f" and {len(files) - _FILES} more" if files[_FILES:] else ""
    protocol = record.config.protocol
    name = protocol if isinstance(protocol, str) else protocol.name
    notes = [turn.text for turn in record.turns if turn.role == "person"]
    yield Items(
        [
            *([f"Debated by AI agents: {', '.join(seats)}"] if seats else []),
            *([f"Material: {', '.join(files[:_FILES])}{more}"] if files else []),
            *([words.repository(snapshot)] if (snapshot := record.config.snapshot) else []),
            *(f"Added by a person: {shorten(note, _POINT_CHARS)}" for note in notes),
            f"Debate `{record.debate_id}`, protocol {_without_its_place(name)}"
            + (f", continuing `{record.forked_from}`" if record.forked_from else ""),
        ]
    )


def _without_its_place(name: str) -> str:
    """Returns a file's name, or its path if that stays within the folder of the debate."""
    is_elsewhere = re.match(r"[/\\~]|\.\.|[A-Za-z]:[/\\]", name)
    return re.split(r"[/\\]", name)[-1] if is_elsewhere else name


def _options(record: DebateRecord) -> Iterator[Block]:
    if record.fields:
        rows = [
            [name, ", ".join(f"{value} ({count})" for value, count in vote.votes.items())]
            for name, vote in record.fields.items()
        ]
        yield Table(["Field", "Values (seats)"], rows)
        return
    held = record.standings
    chosen = [record.answer] if record.answer and _is_decided(record) and held else []
    backed = [answer for standings in reversed(held) for answer in standings.backers]
    answers = dict.fromkeys([*chosen, *backed, *(record.config.choices or ())])
    if held and answers:
        columns = {"Backed at first by": held[0]} if held[1:] else {}
        columns["Backed at the end by"] = held[-1]
        rows = [
            [answer, *(", ".join(c.backers.get(answer, ["nobody"])) for c in columns.values())]
            for answer in answers
        ]
        yield Table(["Option", *columns], rows)
    elif cases := [*answers, *(_case(side, record) for side in record.positions)]:
        yield Items(cases)


def _why_they_lost(record: DebateRecord) -> Iterator[Block]:
    has_a_winner = _is_decided(record) and (record.answer or record.winning_side)
    if has_a_winner and not record.fields and (lines := list(why_options_lost(record))):
        yield Line("Why the others lost:")
        yield Items(lines)


def _decision(record: DebateRecord) -> Iterator[Block]:
    yield Line(_headline(record), strong=True)
    if record.status != "completed":
        spoke = {turn.seat for turn in record.turns if turn.success}
        if failed := sorted({turn.seat for turn in record.turns} - spoke):
            yield Line(f"No reply came from: {', '.join(failed)}.")
        return
    if record.output is not None:
        yield Verbatim(words.as_json(record.model_dump(mode="json", include={"output"})["output"]))
    yield Items(list(_how(record)))
    if record.amendments:
        yield Line("Amendments:")
        yield Items(words.amendments(record))


def _how(record: DebateRecord) -> Iterator[str]:
    if record.answer and record.answer.casefold() not in _headline(record).casefold():
        yield f"The answer: {record.answer}"
    yield agreement(record)
    yield from (shared.notice for shared in record.shared_models)
    if record.decided_by == "fallback":
        yield "No ruling could be had" + (
            ", so the leading position stands in." if record.answer else "."
        )
    elif _is_decided(record):
        vote = "the judges" if record.judging else f"a {vote_rule(record)} vote"
        against = ", against the leading position" if record.overruled else ""
        yield f"Decided by {_DECIDERS.get(str(record.decided_by), vote)}{against}."
        yield from probability(record)


def _reasons(record: DebateRecord) -> Iterator[Block]:
    if not _is_decided(record):
        return
    backers = [position for position in record.positions if position.backs == record.answer]
    if record.decided_by not in _DECIDERS and (cases := [p for p in backers if p.arguments]):
        yield Items([_case(position, record) for position in cases])
        return
    text, headline = record.final_position, _headline(record)
    is_a_sentence = text == headline or not headline[-1].isalnum()
    if rest := text.removeprefix(headline if is_a_sentence else "").strip():
        yield from _excerpt(words.with_quotes(rest, record.citations), _REASONS_CHARS)


def _dissent(record: DebateRecord) -> Iterator[Block]:
    if not record.standings:
        if record.positions:
            yield Line("The seats argued assigned sides. Their cases are under Options.")
        return
    is_decided = _is_decided(record) and record.answer
    positions = record.dissent if is_decided else record.positions
    if not is_decided and positions:
        yield Line("No answer won. The seats last held:")
    for position in positions:
        yield Line(f"{position.seat}, for “{position.answer}”", strong=True)
        if text := words.speech(position.text, record.proposals, position.citations):
            yield from _excerpt(text, _REASONS_CHARS)
    if is_decided and not positions:
        yield Line(words.no_dissent(record))


def _open_questions(record: DebateRecord) -> Iterator[Block]:
    last = record.standings[-1:]
    split = [name for name, vote in record.fields.items() if vote.outcome == "split"]
    rivals = [f"“{answer}”" for each in last for answer in each.backers]
    is_unsettled = rivals[1:] and not (_is_decided(record) or record.fields)
    cut_short = record.stop_reason in ("budget", "deadline")
    questions = [
        *([f"Which is it to be: {' or '.join(rivals)}?"] if is_unsettled else []),
        *(f"The seats were split on `{name}`." for name in split),
        *(f"Missing, says {lack.seat}: {lack.text}" for lack in record.missing),
        *(f"{seat} had no stance at the end." for each in last for seat in each.silent),
        *([f"The {record.stop_reason} ended the debate early."] if cut_short else []),
    ]
    if questions:
        yield Items(questions)
    for ask in record.asks:
        if ask.answer:
            yield Line(f"Asked afterwards: {shorten(ask.question, _POINT_CHARS)}", strong=True)
            yield from _excerpt(words.with_quotes(ask.answer, ask.citations), 2 * _POINT_CHARS)


def _case(position: Position, record: DebateRecord) -> str:
    points: Sequence[str] = position.arguments[:_POINTS] or [position.text]
    whole = [words.speech(point, record.proposals, position.citations) for point in points]
    said = [shorten(point, _POINT_CHARS) for point in whole]
    sentences = [point + "." * point[-1].isalnum() for point in said if point]
    return ": ".join(filter(None, [position.seat, " ".join(sentences)]))


def _excerpt(text: str, limit: int, *, as_typed: bool = False) -> Iterator[Block]:
    """Yields a text, or as many of its first paragraphs as fit and a line that says so."""
    if len(text) <= limit:
        yield Speech(text, as_typed)
        return
    head = text[:limit]
    ends = (head.rpartition(gap)[0] for gap in ("\n\n", "\n", " "))
    yield Speech(next((kept for kept in ends if len(kept) > limit // 3), head), as_typed)
    yield Line("(Shortened. The debate's record has the whole.)")
