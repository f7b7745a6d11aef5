"""What a search of the debates matches: all of its terms, whatever their case and accents."""

import re
import unicodedata
from collections.abc import Iterable

from durable_debate.models.record import DebateRecord, DebateSummary

_TERM = re.compile(r'"(?P<phrase>[^"]*)"|(?P<word>(?:[^\s",;、]|(?<=\d),(?=\d))+)')
_PUNCTUATION = " .,:;!?¿¡。'`*()[]{}"
"""It is dropped from the ends of a term. Other signs count, as in `c++` and `5%`."""
_ACCENT = re.compile("[\u0300-\u036f]")
"""Those of Latin, Greek and Cyrillic letters. In other scripts a mark makes another letter."""
_PLAIN = str.maketrans("“”„«»\u2018\u2019øłđ\u0131", '"""""\'\'oldi')


def terms_of(search: str) -> list[str]:
    """Returns a search's words, and its phrases in double quotes."""
    folded = _folded([search])
    terms = (found["phrase"] or found["word"] or "" for found in _TERM.finditer(folded))
    bare = [term.strip(_PUNCTUATION) for term in terms]
    return list(filter(None, bare)) or folded.split()


def searched_text(record: DebateRecord) -> str:
    """Returns a record's id, question, verdict and dissent, folded as a search's terms are."""
    parts = [record.debate_id, record.topic.text, record.answer, record.headline]
    parts += record.conclusions
    parts += [position.answer for position in record.positions]
    parts += [text for position in record.dissent for text in (position.answer, position.text)]
    return _folded(parts)


def matches(search: str, summary: DebateSummary) -> bool:
    """Returns whether a debate is found by its summary, which is all that a cluster lists."""
    parts = [summary.debate_id, summary.topic.title, summary.answer, summary.headline]
    text = _folded([*parts, *summary.dissenting_answers])
    return all(term in text for term in terms_of(search))


def _folded(parts: Iterable[str | None]) -> str:
    """Returns the parts on one line, in lower case, with no accents and with plain quotes."""
    text = unicodedata.normalize("NFKD", " ".join(filter(None, parts))).casefold()
    return " ".join(unicodedata.normalize("NFC", _ACCENT.sub("", text)).translate(_PLAIN).split())
