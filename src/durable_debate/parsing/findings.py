"""Reads the findings, duplicates and checks in a reviewer's reply."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from durable_debate.models.errors import explain
from durable_debate.models.review import Severity
from durable_debate.models.text import storable
from durable_debate.parsing.objects import InvalidObjectError, objects_in
from durable_debate.parsing.reply import labelled_values, own_lines, repaired_json

E = TypeVar("E", bound=BaseModel)

_SYNONYMS = dict.fromkeys(("info", "nit", "minor", "trivial"), "low")
_SYNONYMS |= {"moderate": "medium", "warning": "medium", "major": "high", "blocker": "critical"}
_SYNONYMS |= {"confirmed": "confirm", "refuted": "refute", "uncertain": "unsure"}
_SYNONYMS |= {"resolved": "fixed"}

_STRING = re.compile(r'(?<=[:\[,])\s*+("(?:[^"\\\n]|\\.)*+")')
_CODE = re.compile(r"```.*?```|`[^`\n]++`", re.DOTALL)
_OUR_FORM = re.compile(r'"(?:title|id)": \.\.\.,')


def _word(value: object) -> object:
    return _SYNONYMS.get(word := str(value).strip().lower(), word)


def _line(value: object) -> int | None:
    return int(number[0]) if (number := re.match(r"\d{1,7}", str(value))) else None


def _text(most: int) -> BeforeValidator:
    """Bounds what travels in the workflow's history. The turn's own text stays whole."""

    def bounded(value: object) -> str:
        text = "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")
        return storable(text[:most])

    return BeforeValidator(bounded)


class _Entry(BaseModel):
    path: Annotated[str, _text(500)] = ""
    line: Annotated[int | None, BeforeValidator(_line)] = None
    quote: Annotated[str, _text(20_000)] = ""
    explanation: Annotated[str, _text(2_000)] = ""


class RaisedEntry(_Entry):
    title: Annotated[str, Field(min_length=1), _text(300)]
    severity: Annotated[Severity, BeforeValidator(_word)]


class CheckEntry(_Entry):
    id: Annotated[str, BeforeValidator(lambda id: str(id).strip().upper())]
    verdict: Annotated[Literal["confirm", "refute", "unsure", "fixed"], BeforeValidator(_word)]


@dataclass
class Entries(Generic[E]):
    read: list[E] | None = None
    """None if the reply has no list that can be read."""
    unread: int = 0
    """The entries that it seems to have besides."""
    problem: str | None = None


def read_entries(reply: str, key: str, kind: type[E]) -> Entries[E]:
    """Returns the entries of every list under a key, since a reply may have one for each file."""
    text, result = "\n".join(own_lines(_shielded(reply))), Entries[E]()
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    try:
        objects = [each for each in objects_in(text) if not _OUR_FORM.search(text, *each[1:])]
    except InvalidObjectError as error:
        return Entries(problem=str(error))
    for found, start, end in objects:
        source = text[start:end]
        listed = _listed(repaired_json(source) if found is None else found, key, required)
        read = []
        for entry in listed or ():
            try:
                read.append(kind.model_validate(entry))
            except ValidationError as error:
                result.problem = f"In one of its {key}: {explain(error)}."
        if found is None or listed is None:  # What it meant to hold can only be counted.
            meant = min(len(re.findall(rf"""\b{name}["']?\s*:""", source)) for name in required)
        else:
            meant = len(listed)
        result.unread += max(meant - len(read), 0)
        if read or (listed == [] and found is not None):
            result.read = [*(result.read or ()), *read]
    if result.read is None or result.unread:
        result.problem = result.problem or f'It has no valid JSON object with all its "{key}".'
    return result


def _listed(found: Any, key: str, required: Collection[str]) -> list[Any] | None:
    """Returns the list in an object, or the object itself if it is an entry that stands alone."""
    if isinstance(found, list):  # As repaired JSON may come.
        lists = [listed for each in found if (listed := _listed(each, key, required))]
        return [entry for listed in lists for entry in listed] or None
    if not isinstance(found, dict):
        return None
    if isinstance(found.get(key), list):
        return list(found[key])
    return [found] if found.keys() >= set(required) else None


def _shielded(reply: str) -> str:
    """Escapes what strings and code hold, so that no tag in them is taken for the model's own."""

    def escaped(string: re.Match[str]) -> str:
        with suppress(ValueError):
            plain = json.dumps(json.loads(string[1], strict=False))
            return plain.replace("<", r"\u003c").replace("[", r"\u005b").replace("`", r"\u0060")
        return string[0]

    return _CODE.sub(lambda code: code[0].replace("<", r"\u003c"), _STRING.sub(escaped, reply))


def read_duplicates(reply: str, ids: Collection[str]) -> list[list[str]]:
    """Reads the lines `SAME: F1 = F3`. A line that is anything else is left out."""
    lines = [line.upper().strip(" .*`<>") for line in labelled_values(reply, "same")[:500]]
    groups = [re.split(r"\s*(?:=|,)\s*", line.partition("(")[0].strip()) for line in lines]
    return [group for group in groups if len(set(group)) > 1 and set(group) <= set(ids)]
