"""Shows in a reply which of its quotes were found."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from durable_debate.citations.checking import spellings
from durable_debate.citations.readings import readings
from durable_debate.engine.quotes import Quote, find_quotes
from durable_debate.engine.spans import spans_in
from durable_debate.models.evidence import Citation
from durable_debate.models.linked_text import LinkedText, joined
from durable_debate.models.text import backticks, code_span, trimmed

VERIFIED, NOT_FOUND = "⟦verified⟧", "⟦not found⟧"
"""Only we write these brackets: they are taken out of what a model wrote.

For people they stay in a verified quote and a block of code, where they cannot pass for our mark.
"""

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

    parts, position = [], 0
    for quote, citation in _cited(reply, citations):
        parts += [_untagged(reply[position : quote.start]), show(citation)]
        position = quote.end
    return "".join([*parts, _untagged(reply[position:])])


def with_places(reply: str, citations: Sequence[Citation]) -> LinkedText:
    """Returns a reply as Markdown, with each quote as code, and its `path:line` after it.

    A tag within other code is part of that code. Backticks around nothing but tags are dropped.
    """
    cited, parts, position = deque(_cited(reply, citations)), list[str](), 0

    def take_until(end: int) -> None:
        nonlocal position
        while cited and cited[0][0].end <= end:
            quote, citation = cited.popleft()
            if quote.start >= position:
                parts.extend([_defused(reply[position : quote.start]), _with_place(citation)])
                position = quote.end
        parts.append(_defused(reply[position:end]))

    for span in spans_in(reply, ["code_block", "inline_code"]):
        take_until(span.start)
        if _is_only_quotes(span.code):
            while cited and cited[0][0].end <= span.end:
                parts.append(_with_place(cited.popleft()[1]))
        else:
            code = reply[span.start : span.end]
            parts.append(code if span.kind == "code_block" else _defused(code))
        position = span.end
    take_until(len(reply))
    return joined(parts)


def _is_only_quotes(code: str) -> bool:
    edges = [0, *(at for quote in find_quotes(code) for at in (quote.start, quote.end)), len(code)]
    gaps = [code[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return len(gaps) > 1 and not "".join(gaps).strip()


def _with_place(citation: Citation) -> LinkedText:
    text = citation.quote if citation.verified else _defused(citation.quote)
    where = " ".join(_defused(citation.location).split())
    lead = "" if citation.verified else "not found in "
    written = f"⟦{lead}{code_span(where) if where else 'any file'}⟧"
    mark = LinkedText.to(citation, written, lead + (where or "any file"))
    if "\n" not in text and not text[:1].isspace():
        return joined([code_span(text), mark] if text else [mark], " ")
    fence = backticks(text, 3)
    return joined([f"\n{fence}\n{text}\n{fence}\n", mark])


def _cited(reply: str, citations: Sequence[Citation]) -> Iterator[tuple[Quote, Citation]]:
    """Pairs quotes with citations by their content, so the reply may have been shortened."""
    unused: defaultdict[str, deque[Citation]] = defaultdict(deque)
    for citation in citations:
        unused[citation.quote.strip()].append(citation)
    for quote in find_quotes(reply):
        yield quote, _take(quote, unused)


def _take(quote: Quote, unused: defaultdict[str, deque[Citation]]) -> Citation:
    names = spellings(quote.path)
    for reading in readings(quote.text, quote.path):
        for citation in (alike := unused[reading.text.strip()]):
            if not quote.path or citation.path in names:
                alike.remove(citation)
                return citation
    return Citation(path=quote.path, quote=trimmed(quote.text))


def _defused(text: str) -> str:
    return _IMITATION.sub("(unchecked)", text).translate(_BRACKETS)


def _untagged(text: str) -> str:
    return _STRAY_TAG.sub("&lt;", _defused(text))
