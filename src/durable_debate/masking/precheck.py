"""Spares a plain question the time that it takes to load the rules: a third of a second."""

import re

_LONG_WORD = re.compile(r"[\w+/=-]{16,}", re.ASCII)
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z/-]{1,23}")
_LOGIN = re.compile(r"://\S{0,400}@|curl")


def may_have_a_known_shape(text: str) -> bool:
    """Whether one of the scanner's rules could match."""
    words = (word[0] for word in _LONG_WORD.finditer(text))
    return not all(map(_PLAIN_WORD.fullmatch, words)) or bool(_LOGIN.search(text))


def is_plain_prose(text: str) -> bool:
    """Whether a text has no setting, no diff and nothing like a key, so that no rule can match."""
    return not (re.search("[:=@>]|(?i:bearer )|PASSW", text) or may_have_a_known_shape(text))
