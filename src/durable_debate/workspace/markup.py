"""Shows in a reply which of its quotes were found."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from durable_debate.models.evidence import Citation
from durable_debate.models.text import backticks
from durable_debate.workspace.citations import spellings
from durable_debate.workspace.quotes import Quote, find_quotes
from durable_debate.workspace.readings import readings

VERIFIED, NOT_FOUND = "⟦verified⟧", "⟦not found⟧"
"""Only we write these brackets: they are taken out of whatever a model wrote."""

_BRACKETS = str.maketrans("⟦⟧〚〛", "()()")
_IMITATION = re.compile(r"(?:[⟦〚【]|\[\[)\s{0,9}verified\s{0,9}(?:[⟧〛】]|\]\])", re.IGNORECASE)
_STRAY_TAG = re.compile(r"<(?=/?quote\b)", re.IGNORECASE)


def for_peers(reply: str, citations: Sequence[Citation]) -> str:
    """Returns a reply with our mark after each quote, and only our attributes in its tag."""

    def show(citation: Citation) -> str:
        path = re.sub(r'["<>\s]', " ", _defused(citation.path))
        where = ""
        if citation.verified:
            lines = f"{citation.start_line}-{citation.end_line}"
            where = f' page="{citation.page}"' if citation.page else f' lines="{lines}"'
        mark = VERIFIED if citation.verified else NOT_FOUND
        return f'<quote path="{path}"{where}>{_untagged(citation.quote)}</quote> {mark}'

    return _rewritten(reply, citations, show, _untagged)


def with_places(reply: str, citations: Sequence[Citation]) -> str:
    """Returns a reply as Markdown, with each quote as code, and its `path:line` after it."""

    def show(citation: Citation) -> str:
        text, where = _defused(citation.quote), " ".join(_defused(citation.location).split())
        where = _code(where) if where else "any file"
        mark = f"⟦{where}⟧" if citation.verified else f"⟦not found in {where}⟧"
        if "\n" not in text:
            return f"{_code(text)} {mark}" if text else mark
        fence = backticks(text, 3)
        return f"\n{fence}\n{text}\n{fence}\n{mark}"

    return _rewritten(reply, citations, show, _defused)


def _rewritten(
    reply: str,
    citations: Sequence[Citation],
    show: Callable[[Citation], str],
    prose: Callable[[str], str],
) -> str:
    """Pairs quotes with citations by their content, so the reply may have been shortened."""
    unused: defaultdict[str, deque[Citation]] = defaultdict(deque)
    for citation in citations:
        unused[citation.quote].append(citation)
    parts, position = [], 0
    for quote in find_quotes(reply):
        parts += [prose(reply[position : quote.start]), show(_take(quote, unused))]
        position = quote.end
    return "".join([*parts, prose(reply[position:])])


def _take(quote: Quote, unused: defaultdict[str, deque[Citation]]) -> Citation:
    names = spellings(quote.path)
    for reading in readings(quote.text, quote.path):
        for citation in unused[reading.text]:
            if not quote.path or citation.path in names:
                unused[reading.text].remove(citation)
                return citation
    return Citation(path=quote.path, quote=quote.text.strip())


def _defused(text: str) -> str:
    return _IMITATION.sub("(unchecked)", text).translate(_BRACKETS)


def _untagged(text: str) -> str:
    return _STRAY_TAG.sub("&lt;", _defused(text))


def _code(text: str) -> str:
    ticks, space = backticks(text, 1), " " * ("`" in text)
    return f"{ticks}{space}{text}{space}{ticks}"
