"""The shape of a reply: its own words, its labelled lines, and the JSON form of both."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from durable_debate.engine.prose import ANSWER, TRAILER, closing_start, labelled, without_reasoning
from durable_debate.engine.spans import MASK, Span, masked, spans_in, spans_of, sub_in_prose
from durable_debate.parsing.fenced_answers import with_answers_unfenced

_FENCE = re.compile(r"\s*(?:(?:```|~~~)[\w-]*|\\[\[\]]|\$\$)\s*")
_BRACKETED = re.compile(
    r"(?!`<\S*>`$)[*`_]*(?:<([^<]*)>|\[((?:your|the|one|a) [^\]]*)\]|(\.{3}|…))[*`_]*", re.I
)
_TEMPLATE_WORDS = re.compile(
    r"\b(?:answers?|label|your|choice|number|proposal|0 to 1(?:00)?)\b|\.{3}|…|\|", re.I
)
CITES_A_PEER = re.compile(
    r"\W{0,6}(?:as )?(?:peer|agent|seat|debater|opponent)\b.{0,120}:\W{0,3}", re.I
)
_DEBRIS = re.compile(
    r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b]{0,200}(?:\x07|\x1b\\)|\(B)"
    r"|[\x00-\x08\u200b\u200e\u200f\u2060\ufeff]"
    r"|</s>|<(?:end_of_turn|eos)>|<[|\uff5c][\w\u2581]{1,30}[|\uff5c]>|\[end of text\]"
)
"""A terminal's escape codes, invisible characters, and a model's end-of-text marks."""
_DEBRIS_AT_THE_END = re.compile(rf"(?:{_DEBRIS.pattern})+\s*\Z")
_CLOSING_KEYS = ("answer", "confidence", "amendment", "missing")
_MAX_REPAIRED_CHARS, _MAX_REPAIRED_BRACKETS = 20_000, 100


def cleaned(text: str) -> str:
    """Returns a reply without its reasoning, and without debris in its prose."""
    # A mark right after the last fence would keep that fence from closing.
    text = without_reasoning(text[:-100] + _DEBRIS_AT_THE_END.sub("", text[-100:]))
    return sub_in_prose(_DEBRIS, lambda _: "", text)


def own_lines(text: str, *, code: bool = False, concluded: bool = False) -> list[str]:
    """Returns the lines that a reply says itself: not its reasoning, and not what it quotes.

    A block of code is one line of `MASK`, unless it holds the reply's answer or `code` is set.
    `concluded` says that the answer has been found elsewhere.
    """
    own, cited, trailer = [], False, labelled(TRAILER)
    text = cleaned(text)
    if (unfenced := with_answers_unfenced(text, concluded=concluded)) != text:
        text = cleaned(unfenced)
    for line in _own_text(text, code).splitlines():
        # The labelled lines right under "Peer 1 said:" are that peer's.
        cited = cited and bool(trailer.match(line))
        if not cited:
            own.append(line)
        cited = cited or bool(CITES_A_PEER.fullmatch(line))
    return own


def _own_text(text: str, code: bool) -> str:
    parts, position = [], 0
    for span in spans_of(text):
        parts.append(text[position : span.start])
        position = span.end + (span.kind == "block_quote")  # That goes with its line break.
        if span.kind == "code_block":
            parts.append(span.code if code else MASK)
        elif span.kind == "inline_code":
            parts.append(text[span.start : span.end])
        elif span.kind == "json":
            parts.append(" ".join(text[span.start : span.end].splitlines()))
    return "".join([*parts, text[position:]])


def without_samples(text: str) -> str:
    """Masks what cannot be a reply's own object: quotes, and code that is more than data."""
    return masked(text, filter(_is_a_sample, spans_of(text)))


def _is_a_sample(span: Span) -> bool:
    is_data = span.language.startswith("json") or span.code.lstrip().startswith(("{", "["))
    return not (span.kind == "json" or (span.kind == "code_block" and is_data))


def closing_lines(text: str) -> str:
    """Returns only the lines with one of our labels."""
    lines, trailer = own_lines(text), labelled(TRAILER)
    start = closing_start(lines)
    return "\n".join([*filter(trailer.match, lines[:start]), *filter(None, lines[start:])])


@dataclass(frozen=True)
class LabelledLine:
    """A line with a label, among the `written_lines` of a reply."""

    value: str
    start: int
    end: int
    """The index of the first line after it, and after its value."""


def written_lines(text: str, *, concluded: bool = False) -> list[str]:
    """Returns a reply's own lines, without blank lines and fences."""
    lines = own_lines(text, concluded=concluded)
    return [line for line in lines if line.strip() and not _FENCE.fullmatch(line)]


def labelled_values(text: str, label: str) -> list[str]:
    """Returns the values of the lines with a label, in order, but no echo of our template."""
    return [line.value for line in labelled_lines(written_lines(text), label)]


def labelled_lines(lines: Sequence[str], label: str) -> list[LabelledLine]:
    """Returns the lines with a label and a value, in order."""
    pattern, trailer, found = labelled(label), labelled(TRAILER), []
    for index, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=False)):
        if match := pattern.match(line):
            value, end = (match[1] or "").strip(), index + 1
            if not value and not trailer.match(following):
                value, end = following.strip().removeprefix("- "), end + 1
            for mark in ("**", "`"):
                if (prose := masked(value)).count(mark) % 2:  # It opened before the label.
                    at = prose.rindex(mark)
                    value = value[:at] + value[at + len(mark) :]
            found.append(LabelledLine(value, index, end))
    if bare := [each for each in found if each.value and not _BRACKETED.fullmatch(each.value)]:
        return bare
    # A model may keep the template's brackets around its own words.
    return [
        replace(each, value=inner[1])
        for each in found
        if (inner := _BRACKETED.fullmatch(each.value))
        and inner[1]
        and not _TEMPLATE_WORDS.search(inner[1])
    ]


def object_in(text: str) -> dict[str, Any] | None:
    """Returns the JSON object that a reply is, or ends with. Keys are in lower case."""
    return object_and_rest(text)[0]


def object_and_rest(text: str) -> tuple[dict[str, Any] | None, str]:
    """Returns the same object, and what the reply says after it."""
    text = without_samples(cleaned(text)).strip(f"{MASK} \t\r\n").removesuffix("```").strip()
    starts = [match.end() - 1 for match in re.finditer(r"^(?:```\w* ?)?\{", text, re.M)]
    if not starts or not (text.endswith("}") or starts[0] == 0):
        return None, ""
    source = text[starts[-1] :]
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(source)
    except (ValueError, RecursionError):
        value, end = repaired_json(source), source.rfind("}") + 1 or len(source)
    if not isinstance(value, dict):
        return None, ""
    return {key.lower(): item for key, item in value.items()}, source[end:]


def repaired_json(source: str) -> object:
    """Repairs broken JSON, unless it has too many brackets: the time grows with their square."""
    import json_repair

    source = source[:_MAX_REPAIRED_CHARS]
    if source.count("{") + source.count("[") > _MAX_REPAIRED_BRACKETS:
        return None
    try:
        return json_repair.loads(source)
    except (ValueError, RecursionError):
        return None


def readable(text: str) -> str:
    """Returns a reply as people are shown it: the words in a JSON object, any other text whole."""
    if not text.lstrip().startswith(("{", "```")):
        return text
    fields = object_in(text) or {}
    says_more = len(spans_in(text, ["code_block"])) > 1 or re.search(r"\w", masked(text))
    if says_more and (labelled_values(text, ANSWER) or not fields.keys() & {"argument", "answer"}):
        return text  # The object is a sample.
    spoken = [
        said if name == "argument" else f"{name.replace('_', ' ').upper()}: {said}"
        for name, said in fields.items()
        if isinstance(said, str) and said and name not in _CLOSING_KEYS
    ]
    is_only_data = fields and (text.rstrip().endswith("}") and text.lstrip().startswith("{"))
    return "\n\n".join(spoken) if spoken or is_only_data else text


def readable_so_far(text: str) -> str:
    """Returns `readable` for an unfinished reply, whose object may have no argument yet."""
    shown = readable(text)
    return "" if shown == text and text.lstrip().startswith("{") else shown
