"""Reads the labelled parts that a protocol asks of a reply, and the scores of a judge."""

import re
from collections.abc import Sequence

from durable_debate.models.protocol import Interjection, Part
from durable_debate.models.turn import Interjected, Proposal, Score
from durable_debate.rules.arguments import shorten
from durable_debate.rules.reply import labelled, labelled_values, object_in, own_lines, prose

_LEAST_WORDS, _LEAST_UNSPACED_CHARS = 3, 8
_RATIONALE_CHARS, _INTERJECTION_CHARS = 600, 1000
_SCORE = re.compile(
    r"[*<\s]*(?:draft\s*)?(D\d+)[*\s]*[=:|]?[*\s]*(\d+(?:\.\d+)?)(?!\d)\s*(?:/\s*(\d+))?[*\s|:,.–—-]*(.*)",
    re.I,
)


def sections(text: str, labels: Sequence[str]) -> dict[str, str]:
    """What stands under each label, up to the next. An echo of our template is nothing."""
    patterns = {label: labelled(label.replace(" ", "[ _-]?")) for label in labels}
    found: dict[str, list[str]] = {}
    current: list[str] = []
    for line in own_lines(prose(text)):
        for label, pattern in patterns.items():
            if match := pattern.match(line):
                line, current = match[1] or "", found.setdefault(label, [])
                break
        if not re.fullmatch(r"\s*<[^<]*>\s*", line):
            current.append(line)
    return {label: "\n".join(lines).strip("*_ \n") for label, lines in found.items()}


def parts_met(text: str, parts: Sequence[Part], others: Sequence[Part]) -> dict[str, bool]:
    """A part is met if its label is there with something under it. Nobody judges what."""
    found = sections(text, [part.label for part in (*parts, *others)])
    return {part.label: _says_something(found.get(part.label, "")) for part in parts}


def _says_something(text: str) -> bool:
    unspaced = sum(character.isalpha() and not character.isascii() for character in text)
    return len(text.split()) >= _LEAST_WORDS or unspaced >= _LEAST_UNSPACED_CHARS


def read_interjections(
    text: str, offers: Sequence[Interjection], parts: Sequence[Part], opponents: Sequence[str]
) -> list[Interjected]:
    """Those that say something, to a seat that can be told. With one opponent, that is easy."""
    found, made = sections(text, [part.label for part in (*offers, *parts)]), []
    for offer in offers:
        said = found.get(offer.label, "").partition("\n\n")[0]
        named = [name for name in opponents if re.match(_address(name), said, re.I)]
        to = max(named, key=len) if named else opponents[0] if len(opponents) == 1 else None
        if (
            to
            and _says_something(said)
            and not re.match(r"none\b|n/a|no \w+ (?:this|need)", said, re.I)
        ):
            made.append(
                Interjected(label=offer.label, to=to, text=shorten(said, _INTERJECTION_CHARS))
            )
    return made


def _address(name: str) -> str:
    spelt = "[ _-]".join(map(re.escape, re.split("[ _-]", name)))
    return rf"\W*(?:to )?(?:the )?{spelt}\b"


def read_scores(text: str, drafts: Sequence[Proposal]) -> list[Score] | None:
    """Reads `SCORE: D1 = 7 | why`. None unless every draft has a score from 0 to 10."""
    marks: dict[str, tuple[float, str]] = {}
    for line in labelled_values(text, "score") or own_lines(text):
        if (mark := _SCORE.fullmatch(line[:5000])) and mark[3] in (None, "10"):
            marks[mark[1].upper()] = float(mark[2]), mark[4]
    for label, entry in (object_in(text) or {}).items():
        if isinstance(entry, dict) and isinstance(entry.get("score"), int | float):
            marks[label.upper()] = entry["score"], str(entry.get("rationale", ""))
    if not all(draft.label in marks and 0 <= marks[draft.label][0] <= 10 for draft in drafts):
        return None
    return [
        Score(
            draft=draft.text, score=score, rationale=shorten(why or prose(text), _RATIONALE_CHARS)
        )
        for draft in drafts
        for score, why in [marks[draft.label]]
    ]
