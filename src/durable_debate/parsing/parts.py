"""Reads the labelled parts that a protocol asks of a reply, and its interjections."""

import re
from collections.abc import Sequence

from durable_debate.engine.prose import prose
from durable_debate.engine.spans import lines_of
from durable_debate.models.protocol import Interjection, Part
from durable_debate.models.text import shorten
from durable_debate.models.turn import Interjected
from durable_debate.parsing.fenced_answers import with_answers_unfenced
from durable_debate.parsing.reply import closing_lines

_LEAST_WORDS, _LEAST_UNSPACED_CHARS = 3, 8
_INTERJECTION_CHARS, _ADDRESS_CHARS, _STEM_CHARS = 1000, 60, 7
_DECLINES = re.compile(
    r"\W*(?:none\b(?! of)|n/a|pass\b|not (?:needed|necessary|now|this|at)"
    r"|nothing (?:to|this|at|for)|(?:no|i have no|i do not|i don't) "
    r"(?:need|further|direct|challenge|interrupt|question))",
    re.I,
)


def sections(text: str, parts: Sequence[Part]) -> dict[str, str]:
    """Returns what stands under each label, up to the next. An echo of our template is nothing."""
    patterns = {part.label: _heading(part.label) for part in parts}
    found: dict[str, list[str]] = {}
    current: list[str] = []
    for line, seen in lines_of(prose(with_answers_unfenced(text))):
        for label, pattern in patterns.items():
            if match := pattern.match(seen):
                line = f"{match[1] or ''} {line[match.end() :]}"
                seen = seen[match.end() :]
                current = found.setdefault(label, [])
                break
        if not re.fullmatch(r"\s*<[^<]*>\s*", seen):
            current.append(line)
    return {label: "\n".join(lines).strip("*_ \n") for label, lines in found.items()}


def _heading(label: str) -> re.Pattern[str]:
    """Matches `LABEL:`, `**Label.**`, `### 1) Label` and `Label (to someone) —`."""
    words = label.replace(" ", "[ _-]?")
    return re.compile(
        rf"[\s#*_-]{{0,12}}(?:\d[.)]\s)?[*_]{{0,2}}{words}(?: ?(\([^()]{{1,60}}\)))?"
        r"(?:[*_\s]{0,4}(?:[:：–—]|$)|\.?\*\*)[*_]{0,2}",
        re.I,
    )


def parts_met(text: str, parts: Sequence[Part], others: Sequence[Part]) -> dict[str, bool]:
    """Returns whether each part has its label with something under it. Nobody judges what."""
    found = sections(text, [*parts, *others])
    return {part.label: _says_something(found.get(part.label, "")) for part in parts}


def with_parts(text: str, repair: str, parts: Sequence[Part]) -> str:
    """Returns a reply with the parts that its repair supplied, ahead of its closing lines."""
    found = sections(repair, parts)
    added = [f"{label}: {said}" for label, said in found.items() if _says_something(said)]
    return "\n\n".join([prose(text), *added, closing_lines(text)]).strip() if added else text


def read_interjections(
    text: str, offers: Sequence[Interjection], parts: Sequence[Part], opponents: Sequence[str]
) -> list[Interjected]:
    """Returns the interjections that say something, to a seat that can be identified."""
    found, made = sections(text, [*offers, *parts]), []
    for offer in offers:
        said = found.get(offer.label, "").partition("\n\n")[0]
        to = _addressee(said, opponents)
        if to and _says_something(said) and not _DECLINES.match(said):
            text = shorten(said, _INTERJECTION_CHARS)
            made.append(Interjected(label=offer.label, to=to, text=text))
    return made


def _addressee(said: str, opponents: Sequence[str]) -> str | None:
    """Returns the opponent named first: whole if any is, else by a stem, as in "Deontologist"."""
    if len(opponents) == 1:
        return opponents[0]
    head = _spaced(said[:_ADDRESS_CHARS])
    for spellings in (
        {name: rf"\b{re.escape(_spaced(name))}\b" for name in opponents},
        {name: rf"\b{re.escape(_spaced(name)[:_STEM_CHARS])}" for name in opponents},
    ):
        places = {n: m.span() for n, spelt in spellings.items() if (m := re.search(spelt, head))}
        if places:
            return min(places, key=lambda name: (places[name][0], -places[name][1]))
    return None


def _spaced(name: str) -> str:
    return re.sub("[_-]", " ", name.casefold())


def _says_something(text: str) -> bool:
    unspaced = sum(character.isalpha() and not character.isascii() for character in text)
    return len(text.split()) >= _LEAST_WORDS or unspaced >= _LEAST_UNSPACED_CHARS
