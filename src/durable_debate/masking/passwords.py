"""Finds secrets that have no shape of their own, by the name or the file that they stand in."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

from durable_debate.masking.marks import Key

_ASSIGNED = (
    rb"""(?:\\?["'])?\]?(?P<sign>[ \t]{0,40}(?:=>|:=|[:=])[ \t]{0,40})"""
    rb"""(?:\\?(?P<quote>["'])(?P<quoted>[^\s"'\\]{6,}+)\\?(?P=quote)"""
    rb"""|(?P<bare>[^\s"'`()\[\]{}<>,;\\]{6,}+)(?P<ends>["'`]?(?:\s|\Z))?)"""
)
_NAMES = (
    *(rb"pass(?:word|wd|phrase)?", rb"pwd(?<=[_-]pwd)", rb"secret(?:_?key(?:_base)?)?", b"token"),
    rb"key(?:(?<=api.key)|(?<=apikey)|(?<=access.key)|(?<=private.key)|(?<=account.key)"
    rb"|(?<=accountkey)|(?<=signing.key)|(?<=encryption.key)|-data)",
    rb"auth(?:ident)?",
)
_SETTINGS = [re.compile(name + _ASSIGNED) for name in _NAMES]
"""One for each name, because a pattern that starts with plain letters is searched much faster."""
_DATA_FILE = re.compile(r"\.(?:ya?ml|json|toml|ini|cfg|conf|cnf|properties|tfvars)$", re.I)
_STAND_IN = re.compile(
    r"\$[{(]|\{[{%\w]*\}|\{\{|://|^(?:\$[a-z_]+\d?$|#[\da-f]{6}$|[<*&!]|%[(s]|[~.]{0,2}/[a-z.]+/)"
    r"|example|change.?(?:me|this)|your|xxx|\.\.\.|placeholder|dummy|redacted",
    re.I,
)
_TYPE = re.compile(r"(?:[A-Z]{1,2}[a-z]{2,}+\d{0,3}+){2,}")
_MEMBER = re.compile(r"[a-z_]+\d*(?:\.[a-z_]+\d*)+", re.I)

_IS_A_SECRET = re.compile(r"""kind:[ \t]*["']?Secret["']?[ \t\r]*$""", re.M)
_DOCUMENT = re.compile(r"(?:(?![ \t]*---).*\n?)+|.*\n?")
_DATA = re.compile(r"^( *+)(?:data|stringData):[ \t\r]*\n((?:\1 .*\n?|[ \t\r]*\n)+)", re.M)
_BASE64_ENTRY = re.compile(r"^ ++[\w.-]++: ++[\"']?([A-Za-z0-9+/]{11,}+={0,2})[\"']?\r?$", re.M)
_LINE = re.compile(
    r"""^[ \t]*+(?P<comment>#[ \t]*+)?(?:export )?"""
    r"""(?P<name>["']?[\w.-]{1,60}+["']?[ \t]*+(?::|=(?=[^=\r\n]))|[A-Z_0-9]{1,60}=)?+"""
    r"""[ \t]*+(?P<value>[^\r\n]*)""",
    re.M,
)


def looks_like_a_password(value: str) -> bool:
    """Tells a password from a word, a name in code, or a stand-in such as `${PASSWORD}`."""
    if len(value) < 7 or _STAND_IN.search(value) or _MEMBER.fullmatch(value):
        return False
    capitals, small = sum(map(str.isupper, value)), sum(map(str.islower, value))
    is_jumbled = len(value) >= 12 and min(capitals, small) * 4 > len(value)
    return is_jumbled or bool(capitals + small and re.search(r"\d", value))


def named_passwords(text: str, path: str, *, is_source: bool) -> Iterator[Key]:
    """Yields the values of settings with names such as `password`, `token` or `api_key`."""
    data = text.encode("ascii", "replace").lower()  # It has one byte for each character.
    for found in (found for pattern in _SETTINGS for found in pattern.finditer(data)):
        if found["bare"] and found["ends"] is None:  # It is part of an expression.
            continue
        start, end = found.span("quoted" if found["quote"] else "bare")
        name, value = text[found.start() : found.start("sign")], text[start:end]
        is_data = bool(_DATA_FILE.search(path))
        is_of_a_shell = name.isupper() and found["sign"] == b"="
        may_be_code = is_source or found["sign"].strip() != b":" or _TYPE.fullmatch(value)
        if may_be_code and not (found["quote"] or is_data or is_of_a_shell):
            continue
        is_for_a_password = name.startswith("PASSW") or (
            is_data and name.lower().startswith("passw") and len(value) >= 12
        )
        is_a_label = "pass" in value.lower() or not value.isascii() or _STAND_IN.search(value)
        if looks_like_a_password(value) or (is_for_a_password and not is_a_label):
            yield Key(start, end, "password")


def kubernetes_secrets(text: str) -> Iterator[Key]:
    """Yields the values under `data` and `stringData` in each YAML document that is a Secret."""
    for document in _DOCUMENT.finditer(text) if _IS_A_SECRET.search(text) else ():
        if _IS_A_SECRET.search(text, *document.span()):
            for data in _DATA.finditer(text, *document.span()):
                for key in all_values(data[2], "kubernetes-secret"):
                    start, end = key.start + data.start(2), key.end + data.start(2)
                    if not re.search(r"\{\{|\$[{(]", text[start:end]):
                        yield key._replace(start=start, end=end)


def encoded_values(text: str) -> Iterator[Key]:
    """Yields the YAML values that are text in base64, for a hunk that may be of a Secret."""
    for entry in _BASE64_ENTRY.finditer(text):
        with suppress(ValueError):
            if b64decode(entry[1]).decode("ascii").replace("\n", "").isprintable():
                yield Key(*entry.span(1), "kubernetes-secret")


def all_values(text: str, kind: str) -> Iterator[Key]:
    """Yields the value of each setting, and each other line that is no comment."""
    for line in _LINE.finditer(text):
        if re.search(r"\w", line["value"]) and (line["name"] or not line["comment"]):
            yield Key(*line.span("value"), kind)
