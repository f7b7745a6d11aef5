"""An evaluation in words, tables and a chart."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import ceil, floor
from string import ascii_lowercase

from durable_debate.evaluation.scoring import Accuracy, Comparison, Contender, Evaluation
from durable_debate.reports import words
from durable_debate.reports.outline import Block, Heading, Items, Line, Table, Verbatim

_MARKS = {"opening_vote": "V", "debate": "D", "whole_recording": "W"}
_CHART_ROWS, _CHART_COLUMNS = 10, 50


def report(evaluation: Evaluation) -> Iterator[Block]:
    contenders, asked = evaluation.contenders, evaluation.questions
    marks = [
        _MARKS.get(contender.kind) or ascii_lowercase[index % 26]
        for index, contender in enumerate(contenders)
    ]
    yield Heading(f"Accuracy on {asked:,} question{'s' * (asked != 1)}")
    yield _table(contenders, marks)
    yield Line(
        "The interval is Wilson's, at 95%. A tie, a failure or an unreadable reply is wrong."
    )
    if any(contender.questions < asked for contender in contenders):
        yield Line("A seat that was asked only some questions cannot be compared with the others.")
    if evaluation.comparisons:
        yield Heading("Did the debate help?")
        yield Items([_in_words(comparison, asked) for comparison in evaluation.comparisons])
    yield Heading("Which verdicts to trust")
    yield _groups({"Outcome": evaluation.by_outcome, "Agreed": evaluation.by_agreement})
    drawn = {m: c for m, c in zip(marks, contenders, strict=True) if c.questions == asked}
    yield Heading("Accuracy against cost")
    yield Verbatim("\n".join(_chart(drawn)))
    if evaluation.notices:
        yield Heading("Notes")
        yield Items(evaluation.notices)


def _table(contenders: Sequence[Contender], marks: Sequence[str]) -> Table:
    header = ["", "Right", "Accuracy", "No answer", "Calls", "Tokens", "Cost"]
    rows = [
        [
            f"{mark} {c.name}",
            *_accuracy(c),
            f"{c.unanswered:,}",
            f"{c.calls:,}",
            f"{'~' * c.tokens_estimated}{c.tokens or 0:,}",
            words.dollars(c.cost_usd),
        ]
        for mark, c in zip(marks, contenders, strict=True)
    ]
    shown = len(header) if any(contender.tokens for contender in contenders) else -2
    return Table(header[:shown], [row[:shown] for row in rows])


def _accuracy(score: Accuracy) -> list[str]:
    low, high = score.interval
    return [
        f"{score.right:,}/{score.questions:,}",
        f"{score.accuracy:.1%} ({low * 100:.0f}–{high * 100:.0f})",
    ]


def _groups(groupings: Mapping[str, Mapping[str, Accuracy]]) -> Table:
    rows = [
        [f"{title}: {group}", *_accuracy(score)]
        for title, groups in groupings.items()
        for group, score in groups.items()
    ]
    return Table(["", "Right", "Accuracy"], rows)


def _in_words(comparison: Comparison, asked: int) -> str:
    rival, fixed, broken = comparison.against, comparison.fixed, comparison.broken
    rival = f"best single seat ({rival})" if comparison.kind == "seat" else rival
    if not fixed + broken:
        return f"Against the {rival}: no answer fixed, and none broken."
    chance = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.2g}"
    if comparison.within_noise:
        meaning = f"That is within noise ({chance}): these questions cannot tell them apart."
    else:
        meaning = f"The debate is {'better' if fixed > broken else 'worse'} ({chance})."
    points = f"{(fixed - broken) / asked * 100:+.1f} points"
    if comparison.filled_in:
        meaning += (
            f" In {comparison.filled_in:,} of those fixed, there was a tie or no answer before."
        )
    return f"Against the {rival}: {fixed:,} fixed, {broken:,} broken, {points}. {meaning}"


def _measure(contenders: Sequence[Contender]) -> tuple[Callable[[Contender], float], str]:
    """Dollars if they are known and anything is paid, else tokens, else calls."""
    costs = [contender.cost_usd for contender in contenders]
    if None not in costs and any(costs):
        return lambda c: (c.cost_usd or 0) / c.questions, "${:.4f} a question"
    if any(contender.tokens for contender in contenders):
        return lambda c: (c.tokens or 0) / c.questions, "{:,.0f} tokens a question"
    return lambda c: c.calls / c.questions, "{:.1f} calls a question"


def _chart(contenders: Mapping[str, Contender]) -> Iterator[str]:
    """Each mark stands on its interval, so that a gap within noise does not look like more."""
    cost_of, unit = _measure(list(contenders.values()))
    dearest = max(map(cost_of, contenders.values()))
    bottom = floor(min(c.interval[0] for c in contenders.values()) * 10) / 10
    top = ceil(max(c.interval[1] for c in contenders.values()) * 10) / 10

    def height(share: float) -> int:
        return round((share - bottom) / (top - bottom) * _CHART_ROWS)

    grid = [[" "] * (_CHART_COLUMNS + len(contenders)) for _ in range(_CHART_ROWS + 1)]
    column = -1
    for mark, contender in sorted(contenders.items(), key=lambda item: cost_of(item[1])):
        place = round(cost_of(contender) / (dearest or 1) * _CHART_COLUMNS)
        column = max(place, column + 1)  # Those that cost the same stand side by side.
        for row in range(height(contender.interval[0]), height(contender.interval[1]) + 1):
            grid[row][column] = mark if row == height(contender.accuracy) else ":"
    for row in reversed(range(_CHART_ROWS + 1)):
        yield f"{bottom + (top - bottom) * row / _CHART_ROWS:4.0%} {''.join(grid[row])}"
    yield f"     {'-' * _CHART_COLUMNS}+"
    yield f"     0{unit.format(dearest):>{_CHART_COLUMNS}}"
