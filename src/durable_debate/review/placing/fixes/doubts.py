"""The signs that a fix is not the text that belongs in place of its lines."""

import ast
import json
import re
from collections.abc import Callable
from pathlib import PurePosixPath

from durable_debate.files.lines import on_one_line
from durable_debate.masking.marks import MARK
from durable_debate.models.review import Excerpt, ReplacedLines
from durable_debate.review.placing.fixes.code_shape import (
    WORD,
    bare_code,
    indent_of,
    open_brackets,
    stripped,
)
from durable_debate.review.placing.known_files import KnownFile

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffd]")
_NO_FIX = re.compile(r"\W*(?:none|null|n/?a|no fix\b.*|not applicable|unknown|todo|tbd)\W*", re.I)
_ELISION = re.compile(
    r"\W*(?:\.\.\.|…)(?:\s\W*|\W*(?:\w+ )*(?:rest|existing|unchanged|same|other)\b.*|\W*)"
    r"|(?:#|//|/\*|<!--) *\(?(?:the )?(?:rest of|existing code|unchanged|same as)\b.*",
    re.I,
)
_ADVICE = re.compile(
    r"(?:use|add|replace|change|remove|delete|drop|check|ensure|consider|validate|wrap|move|make"
    r"|avoid|guard|restore|revert|handle|rename|update|keep)(?: (?![-+*/|&:]?=)\S+){2,}(?<![;{,(])",
    re.I,
)
_SENTENCE = re.compile(r"[A-Z][a-z]+,?(?: (?:[a-z']+|`[^`]+`),?){2}.*(?<![;{,(])")
_PROSE_FILES = {".md", ".mdx", ".rst", ".txt", ".adoc", ".tex"}
_PARSERS: dict[str, Callable[[str], object]] = {".py": ast.parse, ".json": json.loads}
_MOST_PARSED_LINES = 20_000


def is_advice(new: list[str], old: list[str], path: str) -> bool:
    """Whether a fix says what to do, or that there is none, where it should be the new text."""
    if not new or new[0].strip() in stripped(old):
        return False
    first, was = new[0].strip(), old[0].strip()
    if len(new) == 1 and _NO_FIX.fullmatch(first):
        return True
    if _is_prose(path):
        return bool(_ADVICE.fullmatch(first)) and first.split()[:1] != was.split()[:1]
    return any(form.fullmatch(first) and not form.fullmatch(was) for form in (_ADVICE, _SENTENCE))


def is_doubtful(new: list[str], site: ReplacedLines, place: Excerpt, file: KnownFile) -> bool:
    """Whether whole lines change nothing, or would probably spoil the file."""
    old, text = site.lines, "\n".join(new)
    added = [line for line in new if line.strip() not in stripped(old)]
    if list(map(str.rstrip, new)) == list(map(str.rstrip, old)):
        return True
    # The model was not shown what stands behind a mark, or in place of these characters.
    if MARK.search(text) or _UNPRINTABLE.search(text) or old != list(map(on_one_line, old)):
        return True
    if any(_ELISION.fullmatch(line.strip()) for line in added) or _repeats_a_neighbour(new, site):
        return True
    if _is_prose(place.path):
        return False
    return (
        open_brackets(new) != open_brackets(old)
        or _has_other_indents(new, site)
        or (_has_escaped_breaks(added) and not _has_escaped_breaks(old))
        or _breaks_the_syntax(new, place, file)
    )


def _is_prose(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _PROSE_FILES


def _repeats_a_neighbour(new: list[str], site: ReplacedLines) -> bool:
    """Whether a fix starts or ends outside its lines, so that some would stand twice."""
    if not _filled(new):
        return False
    new, old = _filled(new), _filled(site.lines)
    above, below = _filled(site.before)[::-1], _filled(site.after)
    reach = max(len(new) - 1, 1)
    first = next((line for line in stripped(new[:2]) if line not in stripped(old)), None)
    last = new[-1].strip()
    if first in stripped(above[:reach]):
        return True
    # Lines that only close a block look alike, and differ in their indent.
    if len(WORD.findall(last)) > 1:
        return last != old[-1].strip() and last in stripped(below[:reach])
    return new[-1] != old[-1] and new[-1] in below[: reach if WORD.search(last) else 1]


def _filled(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip()]


def _has_other_indents(new: list[str], site: ReplacedLines) -> bool:
    """Whether a fix indents with spaces among tabs, or with tabs among spaces."""
    usual = set("".join(map(indent_of, [*site.before, *site.lines, *site.after])))
    return bool(usual) and not usual.issuperset("".join(map(indent_of, new)))


def _has_escaped_breaks(lines: list[str]) -> bool:
    return any("\\n" in bare_code(line) for line in lines)


def _breaks_the_syntax(new: list[str], place: Excerpt, file: KnownFile) -> bool:
    parse = _PARSERS.get(PurePosixPath(place.path).suffix)
    if not (parse and file.is_whole and place.start_line) or len(file.lines) > _MOST_PARSED_LINES:
        return False

    def is_valid(lines: list[str]) -> bool:
        try:
            parse("\n".join(lines))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
        return True

    old = file.run(1, len(file.lines))
    fixed = [*old[: place.start_line - 1], *new, *old[place.end_line :]]
    return not is_valid(fixed) and is_valid(old)
