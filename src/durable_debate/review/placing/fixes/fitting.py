"""Fits a fix to the whole lines in which its finding's quote was found."""

from collections.abc import Iterator

from durable_debate.citations.matching import SearchableText
from durable_debate.citations.readings import readings
from durable_debate.models.review import Excerpt, ReplacedLines
from durable_debate.review.placing.fixes.code_shape import WORD, stripped
from durable_debate.review.placing.fixes.doubts import is_advice, is_doubtful
from durable_debate.review.placing.fixes.indents import indented
from durable_debate.review.placing.fixes.line_parts import completed, rest_of_the_lines
from durable_debate.review.placing.fixes.markup import Edit, without_markup
from durable_debate.review.placing.known_files import KnownFile

_NEIGHBOURS = 40
"""How far from its quote a model may have begun or ended a fix."""
_MOST_REPLACED_CHARS = 4_000


def fitted_fix(fix: str, quote: str, place: Excerpt, file: KnownFile) -> str | None:
    """Returns what replaces the whole lines. `fix` and `quote` are as the seat gave them."""
    site = file.around(place, _NEIGHBOURS)
    if not site or sum(map(len, site.lines)) > _MOST_REPLACED_CHARS:
        return None
    searchable = SearchableText("\n".join(site.lines))
    for form in _forms_of(quote, place.path):
        if match := next(searchable.find(form), None):
            edit = without_markup(fix, form.split("\n"), site)
            if not edit or is_advice(edit.new, edit.old, place.path):
                return None
            is_whole = match.is_whole_lines and match[:2] == (1, len(site.lines))
            new = _whole_lines(edit, site, is_whole or edit.old != form.split("\n"))
            return None if new is None or is_doubtful(new, site, place, file) else "\n".join(new)
    return None


def _forms_of(quote: str, path: str) -> Iterator[str]:
    """Yields what a quote may stand for in the new file, and last without a diff's signs."""
    forms = [reading.text for reading in readings(quote, path)]
    yield from forms
    for rows in (form.split("\n") for form in forms):
        if all(row[:1] in "+- " for row in rows):
            yield "\n".join(row[1:] for row in rows if row[:1] != "-")


def _whole_lines(edit: Edit, site: ReplacedLines, quotes_whole_lines: bool) -> list[str] | None:
    if edit.is_exact or not edit.new:
        return edit.new
    new: list[str] | None = _without_neighbours(edit.new, site)
    if new and not quotes_whole_lines:
        rest = rest_of_the_lines(edit.old, site.lines)
        new = rest and completed(new, edit.old, *rest)
    return indented(new, edit.old[0], site.lines) if new else None


def _without_neighbours(new: list[str], site: ReplacedLines) -> list[str]:
    """Drops the unchanged lines around the quote that a model has copied into its fix."""

    def is_copied(lines: list[str], neighbours: list[str]) -> bool:
        """The first line may have lost its indent. A lone `}` or `end` may be the fix's own."""
        is_equal = stripped(lines[:1]) == stripped(neighbours[:1]) and lines[1:] == neighbours[1:]
        return is_equal and len(WORD.findall(" ".join(lines))) > 1

    if new[0].strip() != site.lines[0].strip():
        above = (n for n in range(1, len(new)) if is_copied(new[:n], site.before[-n:]))
        new = new[max(above, default=0) :]
    if new[-1].strip() != site.lines[-1].strip():
        below = (n for n in range(1, len(new)) if new[-n] in site.after[:1])
        count = max((n for n in below if is_copied(new[-n:], site.after[:n])), default=0)
        new = new[: len(new) - count]
    return new
