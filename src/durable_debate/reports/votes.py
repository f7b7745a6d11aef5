"""The sections of a report that count: votes, fields, judges' scores and changes of position."""

from collections.abc import Iterator

from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import standby_spoke_in
from durable_debate.reports import words
from durable_debate.reports.blocks import (
    Block,
    Heading,
    Items,
    Line,
    Table,
)

_BORDA = "Each ballot gives a point for every rival that it ranks lower (Borda count)."


def votes(record: DebateRecord) -> Iterator[Block]:
    if record.fields or not (answers := record.votes | record.opening_votes):
        return
    rule, backers = vote_rule(record), record.standings[-1].backers
    scored = record.decided_by == "voting" and rule != "plurality" and not record.judging
    columns = {"Opening": record.opening_votes}
    last = "Final" if record.status == "completed" else "So far"
    columns[last] = {answer: len(seats) for answer, seats in backers.items()}
    if scored:
        names = {"condorcet": "Pairwise wins", "borda": "Points"}
        columns[names.get(rule, rule.capitalize())] = record.votes
    yield Heading("Votes")
    yield Table(
        ["Answer", *columns],
        [[a, *(f"{column.get(a, 0):g}" for column in columns.values())] for a in answers],
    )
    if scored and rule == "borda":
        yield Items([_BORDA])


def vote_rule(record: DebateRecord) -> str:
    last = [turn for turn in record.turns if turn.round == record.rounds and not turn.aside]
    standby_voted = standby_spoke_in(turn for turn in last if turn.role == "debater")
    is_weighted = record.config.calibration and not standby_voted
    return "weighted" if is_weighted else record.config.vote_rule


def fields(record: DebateRecord) -> Iterator[Block]:
    if record.fields:
        yield Heading("Fields", key="fields")
        rows = [
            [name, vote.outcome, ", ".join(f"{value} ({n})" for value, n in vote.votes.items())]
            for name, vote in record.fields.items()
        ]
        yield Table(["Field", "Outcome", "Votes"], rows)


def judges_scores(record: DebateRecord) -> Iterator[Block]:
    if not (judging := record.judging):
        return
    given: dict[str, dict[str, list[str]]] = {}
    for turn in record.turns:
        for mark in turn.scores or [] if not turn.aside else []:
            given.setdefault(turn.seat, {}).setdefault(mark.draft, []).append(f"{mark.score:g}")
    was_reversed = any(scores[1:] for marks in given.values() for scores in marks.values())
    twice = " A second score is with the drafts in reverse order." * was_reversed
    yield Heading("Judging", key="judging")
    yield Table(
        ["Draft", *given, "Points"],
        [
            [draft, *(" / ".join(marks[draft]) for marks in given.values()), f"{points:g}"]
            for draft, points in judging.points.items()
        ],
    )
    yield Items(
        [
            "Scores are out of 10." + twice,
            f"By points: {words.ranking(judging.borda)}. {_BORDA}",
            f"Head to head (Condorcet): {words.ranking(judging.condorcet)}",
            *(f"A cycle, in which each loses to another: {', '.join(c)}" for c in judging.cycles),
            *(
                f"{judge} changed its favourite when the order was reversed."
                for judge in judging.flipped
            ),
            f"Best draft: {judging.winner or 'undecided'}",
            *([f"Merged: {', '.join(judging.chosen)}"] if record.decided_by == "synthesis" else []),
        ]
    )


def changes_of_position(record: DebateRecord) -> Iterator[Block]:
    last_answers: dict[str, str] = {}
    changes = []
    for standings in record.standings:
        for answer, seats in standings.backers.items():
            for seat in seats:
                if last_answers.setdefault(seat, answer) != answer:
                    changes.append(
                        f"{seat} ({standings.title}): from “{last_answers[seat]}” to “{answer}”"
                    )
                    last_answers[seat] = answer
    if len(record.standings) > 1:
        yield Heading("Changes of position")
        yield Items(changes) if changes else Line("None.")
