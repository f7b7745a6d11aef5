"""Places a review's quotes: in the changed code, in the other files, or in what was removed."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from durable_debate.citations.checking import QuoteChecker, distance, line_in, name_meant
from durable_debate.citations.readings import Reading, readings
from durable_debate.files.lines import has_pages, lines_of
from durable_debate.models.review import Claim, Excerpt, ReplacedLines
from durable_debate.models.stored_text import ref_of
from durable_debate.models.text import storable
from durable_debate.review.change.changed_files import read_diffs
from durable_debate.review.change.diffs import Row, is_diff
from durable_debate.review.placing.diff_search import DiffSearch, Found
from durable_debate.review.placing.fixes.fitting import fitted_fix
from durable_debate.review.placing.known_files import KnownFile, known_file
from durable_debate.review.placing.line_hashes import line_hash
from durable_debate.review.placing.similar_lines import SimilarLines
from durable_debate.review.placing.surroundings import surroundings_digest


class _Fit(NamedTuple):
    """How well a place fits a quote. The fields are in the order in which they decide."""

    has_its_signs: bool
    is_the_named_line: bool
    is_changed: bool
    is_whole_lines: bool
    is_in_the_diff: bool
    is_present: bool
    is_exact: bool
    nearness: int


class ExcerptFinder:
    """Its methods block."""

    def __init__(self, repository: Mapping[str, str] | None, attached: Mapping[str, str]) -> None:
        self._diffs, self._changed = read_diffs(attached)
        self._documents = {name: text for name, text in attached.items() if not is_diff(name, text)}
        self._repository = repository
        self._whole_files = QuoteChecker(repository or {}, self._documents)
        self._search = cache(lambda path: DiffSearch(self._changed[path]))
        self._known = lru_cache(4)(self._known_file)
        self._renamed = {old: f.path for f in self._changed.values() for old in f.old_paths}

    def find(self, path: str, quote: str, line: int | None = None) -> Excerpt:
        """Returns where a quote is. Of look-alikes, the one on a changed line is meant."""
        if not (places := self._places(path, quote, line)):
            name = self._changed_file(path) or self._other_file(path)
            return Excerpt(path=name or path, quote=storable(quote))
        return max(places, key=lambda place: place[0])[1]

    def with_source(self, placed: Claim, given: Claim) -> Claim:
        """Returns a placed claim with its line's hash, and with its fix if that fits its lines.

        `given` is the claim as the seat wrote it.
        """
        if not (placed.verified and placed.start_line):
            return placed.without_fix()
        file, fix = self._known(placed.path), None
        if given.fix and self._has_one_place(given):
            fix = fitted_fix(given.fix, given.quote, placed, file)
        return placed.copy_with(
            fix=fix,
            replaced=None if fix is None else file.around(placed),
            line_hash=line_hash(file, placed.start_line),
            surroundings_digest=surroundings_digest(file, placed),
        )

    def find_again(self, earlier: Excerpt) -> Excerpt | None:
        """Returns where an earlier review's quote is now: in its file, or moved to another.

        A claim keeps its fix only if its lines, and those around them, are as they were.
        """
        place = self._place_now(earlier)
        if not (place and place.start_line and isinstance(earlier, Claim)):
            return place
        file = self._known(place.path)
        claim = earlier.at(place).copy_with(
            line_hash=line_hash(file, place.start_line),
            surroundings_digest=surroundings_digest(file, place),
        )
        then, now = earlier.replaced, file.around(place)
        if then and now and _are_alike(then, now):
            return claim.copy_with(fix=earlier.fix, replaced=now)
        return claim

    def _place_now(self, earlier: Excerpt) -> Excerpt | None:
        if self._changed_file(earlier.path) or self._other_file(earlier.path):
            place = self.find(earlier.path, earlier.quote, earlier.start_line)
            if place.verified and place.removed == earlier.removed:
                return place
        like = (
            None
            if earlier.removed
            else self.nearest(earlier.path, earlier.quote, removed_too=False)
        )
        if like and (place := self.find(like.path, earlier.quote, like.start_line)).verified:
            return None if place.removed else place
        return None

    def nearest(self, path: str, quote: str, *, removed_too: bool = True) -> Excerpt | None:
        """Returns the true lines that a quote which is not there probably means."""
        name = self._changed_file(path) or self._other_file(path)
        if place := self._similar.nearest(quote, name):
            return place
        if removed_too and (place := self._similar_removed.nearest(quote, name)):
            return place
        text = (self._repository or {}).get(name or "")
        return (
            SimilarLines([(name, _rows_of(text))]).nearest(quote, name) if name and text else None
        )

    def path_now(self, path: str) -> str:
        return path if path in self._changed else self._renamed.get(path, path)

    def can_see(self, path: str) -> bool:
        """Whether the seats can tell what has become of a file."""
        return self._repository is not None or bool(
            self._changed_file(path) or self._other_file(path)
        )

    def is_deleted(self, path: str) -> bool:
        """Whether a file is known to be there no more, under any name."""
        if file := self._changed.get(self.path_now(path)):
            return file.is_deleted
        return self._repository is not None and not (
            path in self._repository or path in self._documents
        )

    def digest(self, path: str) -> str | None:
        """Returns a digest of a file, as far as it is known."""
        for files in (self._repository or {}, self._documents):
            if path in files:
                return ref_of(files[path])[:16]
        if not (file := self._changed.get(path)):
            return None
        return ref_of("\n".join(r.text for hunk in file.hunks for r in hunk if r.sign != "-"))[:16]

    def _places(self, path: str, quote: str, line: int | None) -> list[tuple[_Fit, Excerpt]]:
        line, quote = line or line_in(path), storable(quote)
        changed, unchanged = self._changed_file(path), self._other_file(path)
        # A seat may name the diff itself, or no file at all.
        names = [changed] if changed else [] if unchanged else list(self._changed)
        places = [place for name in names for place in self._in_the_diff(name, quote, line)]
        return [*places, *(self._in_whole_file(unchanged, quote, line) if unchanged else [])]

    def _has_one_place(self, claim: Claim) -> bool:
        """Whether a quote is found, and no other place fits it as well as the best."""
        places = self._places(claim.path, claim.quote, claim.start_line)
        best = max((fit for fit, _ in places), default=None)
        return len({(at.path, at.start_line) for fit, at in places if fit == best}) == 1

    def _known_file(self, path: str) -> KnownFile:
        text = (self._repository or {}).get(path)
        if text is None and path in self._documents:
            text = self._documents[path] + "\n" * (not has_pages(self._documents[path]))
        return known_file(text, self._changed.get(path), self._diffs)

    def _changed_file(self, path: str) -> str | None:
        name = name_meant(path, self._changed, self._renamed)
        return name if name in self._changed else self._renamed.get(name or "")

    def _other_file(self, path: str) -> str | None:
        return name_meant(path, self._repository or {}, self._documents)

    def _in_the_diff(self, path: str, quote: str, line: int | None) -> list[tuple[_Fit, Excerpt]]:
        for reading in readings(quote, path):
            if found := list(self._search(path).find(reading, quote)):
                return [_place(path, reading, each, line or reading.line) for each in found]
        return []

    def _in_whole_file(
        self, path: str, quote: str, line: int | None
    ) -> Iterator[tuple[_Fit, Excerpt]]:
        file = self._changed.get(path)
        added = {r.line for hunk in (file.hunks if file else ()) for r in hunk if r.sign == "+"}
        for name, reading, match in self._whole_files.matches(path, quote):
            first, last, meant = match.start_line, match.end_line, line or reading.line
            far = distance(meant, first, last)
            fit = _Fit(
                has_its_signs=False,
                is_the_named_line=bool(meant) and not far,
                is_changed=not added.isdisjoint(range(first, last + 1)),
                is_whole_lines=match.is_whole_lines,
                is_in_the_diff=False,
                is_present=True,
                is_exact=False,
                nearness=-far,
            )
            yield (
                fit,
                Excerpt(
                    path=name, start_line=first, end_line=last, quote=reading.text, verified=True
                ),
            )

    @cached_property
    def _similar(self) -> SimilarLines:
        documents = [(name, _rows_of(text)) for name, text in self._documents.items()]
        return SimilarLines([*self._runs_with("+ "), *documents])

    @cached_property
    def _similar_removed(self) -> SimilarLines:
        return SimilarLines(self._runs_with("-"))

    def _runs_with(self, signs: str) -> Iterator[tuple[str, list[Row]]]:
        for file in self._changed.values():
            for hunk in file.hunks:
                yield file.path, [row for row in hunk if row.sign in signs]


def _place(path: str, reading: Reading, found: Found, line: int | None) -> tuple[_Fit, Excerpt]:
    rows = found.rows
    first, last = rows[0].line, rows[-1].line
    far = distance(line, first, last)
    if found.is_removed:  # A seat may count its lines in either file.
        far = min(far, distance(line, rows[0].old_line, rows[-1].old_line))
        first = last = max(next(row.line for row in rows if row.sign == "-"), 1)
    fit = _Fit(
        has_its_signs=found.is_signed and found.is_exact,
        is_the_named_line=bool(line) and not far,
        is_changed=any(row.sign != " " for row in rows),
        is_whole_lines=found.is_whole_lines,
        is_in_the_diff=True,
        is_present=not found.is_removed,
        is_exact=found.is_exact,
        nearness=-far,
    )
    quote = "\n".join(row.text for row in rows) if found.is_signed else reading.text
    place = Excerpt(path=path, start_line=first, end_line=last, quote=quote, verified=True)
    return fit, place.copy_with(removed=found.is_removed)


def _are_alike(then: ReplacedLines, now: ReplacedLines) -> bool:
    """Compares the lines, and as many of their neighbours as both reviews had."""
    above = zip(then.before[::-1], now.before[::-1], strict=False)
    below = zip(then.after, now.after, strict=False)
    has_grown = then.ends_file and len(now.after) > len(then.after)
    return then.lines == now.lines and not has_grown and all(a == b for a, b in (*above, *below))


def _rows_of(text: str) -> list[Row]:
    return [Row(" ", line, number, number) for number, line in enumerate(lines_of(text), 1)]
