"""Reads a judge's scores. A number that may be something else is not taken for one."""

import re
from collections.abc import Sequence

from durable_debate.engine.prose import prose
from durable_debate.engine.spans import sub_in_prose
from durable_debate.models.text import shorten
from durable_debate.models.turn import Score
from durable_debate.models.turn_request import Proposal
from durable_debate.parsing.reply import object_in, own_lines

_RATIONALE_CHARS = 600
_DRAFT = re.compile(r"\bD\d+\b")
_LINE = re.compile(
    r"""
    [\s#|<-]{0,8} (?:scores?[\s:<]{0,4})? (?:draft\s)? (?P<label>D\d+) [\s=:|]{1,6}
    (?:[\d.+\s]{3,40}=\s*)?                           # A rubric's points, added up.
    (?P<score>\d+(?:[.,]\d+)?) (?:\s?(?:/|out\ of)\s?10)?
    (?:\.?>?\s*$ | \s*[|(] | [:;,.]\s | \s[-–—]\s(?!\d)) (?P<why>.*)
    """,
    re.I | re.X,
)


def read_scores(text: str, drafts: Sequence[Proposal]) -> list[Score] | None:
    """Reads `SCORE: D1 = 7 | why`. None unless every draft has a score from 0 to 10."""
    marks: dict[str, tuple[float, str]] = {}
    # A table of scores may be in a fence. Those in the prose come last, and so outrank it.
    for line in (*own_lines(text, code=True), *own_lines(text)):
        if mark := _LINE.match(line[:5000].replace("*", "")):
            marks[mark["label"].upper()] = float(mark["score"].replace(",", ".")), mark["why"]
    for label, entry in (object_in(text) or {}).items():
        if isinstance(entry, dict) and isinstance(entry.get("score"), int | float):
            marks[label.upper()] = entry["score"], str(entry.get("rationale", ""))
    if not all(draft.label in marks and 0 <= marks[draft.label][0] <= 10 for draft in drafts):
        return None

    authors = {draft.label: draft.text for draft in drafts}

    def rationale(why: str) -> str:
        """Each judge has labels of its own, which would mean nothing to a reader."""
        why = shorten(why.strip(" |>") or prose(text), _RATIONALE_CHARS)
        return sub_in_prose(_DRAFT, lambda label: authors.get(label[0], label[0]), why)

    return [
        Score(draft=author, score=marks[label][0], rationale=rationale(marks[label][1]))
        for label, author in authors.items()
    ]
