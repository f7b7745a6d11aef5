"""Finds the lines that a loose quote, or one of code that has since changed, probably means."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from durable_debate.models.review import Excerpt
from durable_debate.review.change.diffs import Row

_WORD, _TOKEN = re.compile(r"\w+"), re.compile(r"\w+|\S")
_MOST_QUOTED_LINES, _MOST_TOKENS, _MOST_SHOWN_LINES, _MOST_SHOWN_CHARS = 60, 200, 15, 1_500
_COMMON = 1_000
"""A word on more lines than this tells nothing."""
_COMPARED = 12
_LEAST_LIKENESS = 0.5


class _Line(NamedTuple):
    path: str
    row: Row


class SimilarLines:
    def __init__(self, runs: Iterable[tuple[str, Sequence[Row]]]) -> None:
        """`runs`: lines that follow each other in a file, with its path."""
        self._lines: list[_Line] = []
        self._run_of: list[range] = []
        self._by_word: dict[str, list[int]] = defaultdict(list)
        for path, rows in runs:
            self._run_of += [range(len(self._lines), len(self._lines) + len(rows))] * len(rows)
            for row in rows:
                for word in set(_WORD.findall(row.text)):
                    self._by_word[word].append(len(self._lines))
                self._lines.append(_Line(path, row))

    def nearest(self, quote: str, path: str | None) -> Excerpt | None:
        """Returns the true lines that are most like a quote. Those in `path` come first."""
        quoted = [line for line in quote.split("\n") if _WORD.search(line)][:_MOST_QUOTED_LINES]
        scores: dict[int, float] = {}
        for line in quoted:
            if best := max(self._like(line, path), default=None):
                scores[-best[1]] = max(best[0], scores.get(-best[1], 0))
        if not scores:
            return None
        centre = max(scores, key=scores.__getitem__)
        reach = min(len(quoted) + 1, _MOST_SHOWN_LINES // 2)
        near = [at for at in scores if at in self._run_of[centre] and abs(at - centre) <= reach]
        lines = self._lines[min(near) : max(near) + 1]
        return Excerpt(
            path=lines[0].path,
            start_line=lines[0].row.line,
            end_line=lines[-1].row.line,
            quote="\n".join(line.row.text for line in lines)[:_MOST_SHOWN_CHARS],
            verified=True,
            removed=all(line.row.sign == "-" for line in lines),
        )

    def _like(self, quoted: str, path: str | None) -> Iterable[tuple[float, int]]:
        """Yields a score for each line that is like this one, and its negated index."""
        tokens = _TOKEN.findall(quoted)[:_MOST_TOKENS]
        shared = Counter[int]()
        for word in sorted(set(_WORD.findall(quoted))):
            if len(places := self._by_word.get(word, ())) <= _COMMON:
                shared.update(places)
        by_promise = sorted(shared, key=lambda at: (self._lines[at].path != path, -shared[at]))
        for at in by_promise[:_COMPARED]:
            line = self._lines[at]
            own = _TOKEN.findall(line.row.text)[:_MOST_TOKENS]
            likeness = SequenceMatcher(None, tokens, own, autojunk=False).ratio()
            if likeness >= _LEAST_LIKENESS:
                weight = (2 if line.path == path else 1) * (1.1 if line.row.sign == "+" else 1)
                yield likeness**2 * len(own) ** 0.5 * weight, -at
