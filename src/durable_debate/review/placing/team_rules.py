"""Finds the rule that a finding rests on in the team's rule files."""

from collections.abc import Mapping

from durable_debate.citations.checking import QuoteChecker
from durable_debate.files.lines import lines_of
from durable_debate.models.review import Excerpt

_MOST_CHARS = 1_000
_NO_EMPHASIS = str.maketrans("", "", "*`")
"""Models drop Markdown's marks when they copy a sentence, or add some."""


class RuleFinder:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files
        self._checker = QuoteChecker({n: text.translate(_NO_EMPHASIS) for n, text in files.items()})

    def find(self, words: str, path: str) -> Excerpt | None:
        """Returns the whole lines that have a rule's words, so that no "never" is cut off.

        `path` is that of the finding. The rule file nearest above it is searched first.
        """
        sought = words.translate(_NO_EMPHASIS).strip().strip("\"'“”").rstrip(".")
        if sought.isascii() and len(sought.split()) < 2:  # "none" would be found somewhere.
            return None

        def nearness(name: str) -> int:
            folder = name[: name.rfind("/") + 1]
            return len(folder) if path.startswith(folder) else -1

        for name in sorted(self._files, key=nearness, reverse=True):
            found = self._checker.check(name, sought)
            if (first := found.start_line) and (last := found.end_line):
                lines = "\n".join(lines_of(self._files[name])[first - 1 : last])
                quote = lines if len(lines) <= _MOST_CHARS else found.quote[:_MOST_CHARS]
                return Excerpt(
                    path=name, start_line=first, end_line=last, quote=quote, verified=True
                )
        return None
