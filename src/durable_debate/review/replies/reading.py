"""Reads the findings, duplicates and checks in a reviewer's reply."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from durable_debate.engine.spans import masked, spans_in
from durable_debate.models.errors import explain
from durable_debate.models.review import Severity
from durable_debate.models.text import storable
from durable_debate.parsing.objects import objects_in
from durable_debate.parsing.reply import cleaned, labelled_values, repaired_json
from durable_debate.parsing.validation import InvalidObjectError

E = TypeVar("E", bound=BaseModel)

_SYNONYMS = dict.fromkeys(("info", "nit", "minor", "trivial"), "low")
_SYNONYMS |= {"moderate": "medium", "warning": "medium", "major": "high", "blocker": "critical"}
_SYNONYMS |= {"confirmed": "confirm", "refuted": "refute", "uncertain": "unsure"}
_SYNONYMS |= {"resolved": "fixed"}

_MOST_FIX_CHARS = 4_000

_ONLY_IN_AN_ENTRY = {"path", "quote", "verdict", "command"}
_HAS_A_PLACE = re.compile(r"""\b(?:path|quote|verdict)["']?\s*:""")
_ID = re.compile(r"\W*(?:finding\W*)?F?(\d{1,6})\b", re.IGNORECASE)
_OUR_FORM = re.compile(r'"(?:title|id)": \.\.\.,')


def _word(value: object) -> object:
    return _SYNONYMS.get(word := str(value).strip().lower(), word)


def _id(value: object) -> str:
    return f"F{number[1]}" if (number := _ID.match(str(value))) else str(value)


def _line(value: object) -> int | None:
    return int(number[0]) if (number := re.match(r"\d{1,7}", str(value))) else None


def _text(most: int) -> BeforeValidator:
    """Bounds what travels in the workflow's history. The turn's own text stays whole."""

    def bounded(value: object) -> str:
        text = "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")
        return storable(text[:most])

    return BeforeValidator(bounded)


def _fix(value: object) -> str | None:
    """Returns a fix whole, or not at all. Models write an empty text when they have none."""
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(line.removesuffix("\n") for line in value)
    if not isinstance(value, str) or len(value) > _MOST_FIX_CHARS or storable(value) != value:
        return None
    return value if value.strip() else None


FindingId = Annotated[str, Field(pattern=r"^F\d+$"), BeforeValidator(_id)]


class _Entry(BaseModel):
    path: Annotated[str, _text(500)] = ""
    line: Annotated[int | None, BeforeValidator(_line)] = None
    quote: Annotated[str, _text(20_000)] = ""
    explanation: Annotated[str, _text(2_000)] = ""


class RaisedEntry(_Entry):
    title: Annotated[str, Field(min_length=1), _text(300)]
    severity: Annotated[Severity, BeforeValidator(_word)]
    fix: Annotated[str | None, BeforeValidator(_fix)] = None
    rule: Annotated[str, _text(2_000)] = ""


class CheckEntry(_Entry):
    id: FindingId
    verdict: Annotated[Literal["confirm", "refute", "unsure", "fixed"], BeforeValidator(_word)]


@dataclass
class Entries(Generic[E]):
    read: list[E] | None = None
    """None if the reply has no list that can be read."""
    unread: int = 0
    """The entries that it seems to have besides."""
    problem: str | None = None


def read_entries(reply: str, key: str, kind: type[E], *, may_mend: bool = True) -> Entries[E]:
    """Returns the entries of every list under a key, since a reply may have one for each file.

    `may_mend`: broken JSON is read too. That may change a text, which must not happen to code.
    """
    text, result = cleaned(reply), Entries[E]()
    # A finding counts even in a block quote. Checks there could be those of the code under review.
    if kind is RaisedEntry:
        text = _without_quote_marks(text)
    else:
        text = masked(text, spans_in(text, ["block_quote"]))
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    try:
        objects = [each for each in objects_in(text) if not _OUR_FORM.search(text, *each[1:])]
    except InvalidObjectError as error:
        return Entries(problem=str(error))
    for found, start, end in objects:
        source = text[start:end]
        parsed = repaired_json(source) if found is None and may_mend else found
        listed = _listed(parsed, key, required)
        read = []
        for entry in listed or ():
            if found is None and isinstance(entry, dict):
                entry.pop("fix", None)  # Mending the JSON may have cut it short, or changed it.
            try:
                read.append(kind.model_validate(entry))
            except ValidationError as error:
                result.problem = f"In one of its {key}: {explain(error)}."
        meant = _entries_meant(source, key, required) if found is None else len(listed or ())
        result.unread += max(meant - len(read), 0)
        if read or (listed == [] and found is not None):
            result.read = [*(result.read or ()), *read]
    if result.read is None or result.unread:
        result.problem = result.problem or f'It has no valid JSON object with all its "{key}".'
    return result


def _listed(found: Any, key: str, required: Collection[str], depth: int = 4) -> list[Any] | None:
    """Returns an object's list, with the entries that stand elsewhere in it, or on their own."""
    if not (depth and isinstance(found, dict | list)):
        return None
    if isinstance(found, dict):
        found = {name.lower(): value for name, value in found.items()}
        if found.keys() >= set(required) and found.keys() & _ONLY_IN_AN_ENTRY:
            return [found]
        own, others = found.get(key), [value for name, value in found.items() if name != key]
    else:
        own, others = None, found
    strays = [e for value in others for e in _listed(value, key, required, depth - 1) or ()]
    if not isinstance(own, list):
        return strays or None
    return [*(e for entry in own for e in _listed(entry, key, required, 1) or [entry]), *strays]


def _entries_meant(broken: str, key: str, required: Collection[str]) -> int:
    """Counts the entries in an object that is no valid JSON. Other code has none."""
    counts = [len(re.findall(rf"""\b{name}["']?\s*:""", broken)) for name in required]
    if re.search(rf"""\b{key}["']?\s*:\s*\[\s*\{{""", broken):
        return max(1, *counts)
    return min(counts) if _HAS_A_PLACE.search(broken) else 0


def _without_quote_marks(text: str) -> str:
    parts, position = [], 0
    for span in spans_in(text, ["block_quote"]):
        parts += [text[position : span.start], text[span.start : span.end].lstrip(" \t>")]
        position = span.end
    return "".join([*parts, text[position:]])


def read_duplicates(reply: str, ids: Collection[str]) -> list[list[str]]:
    """Reads the lines `SAME: F1 = F3`. A line that is anything else is left out."""
    lines = [line.upper().strip(" .*`<>") for line in labelled_values(reply, "same")[:500]]
    groups = [re.split(r"\s*(?:=|,)\s*", line.partition("(")[0].strip()) for line in lines]
    return [group for group in groups if len(set(group)) > 1 and set(group) <= set(ids)]
