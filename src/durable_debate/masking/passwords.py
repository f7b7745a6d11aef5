"""Finds secrets that have no shape of their own, by the name or the file that they stand in.

A value that looks random is masked after any telling name. One that could be a word or a name is
masked only where the syntax shows that it is a setting's value.
"""

import re
from collections.abc import Iterator

from durable_debate.masking.marks import Key

_SIGNS = (
    rb"[ \t]{0,40}:[ \t]?[&\w][\w.|\[\]' ]{0,30}=",  # password: str =
    rb""",?\s{1,80}["']?value["']?[ \t]?[:=]|,"value":""",  # name: PASSWORD, value:
    rb":[ \t][>|]-?\r?\n",  # A block of YAML.
    rb"[ \t]{0,40}[:=][ \t]{0,40}\$\{\w{1,60}:-",  # A variable's default.
    rb"[ \t]{0,40}(?:=>|:=|[:=])(?:[ \t]?\(\r?\n)?",
    rb"(?P<loose>[,> ]|\)?[ \t](?:\|\||\?\?|or))",  # An argument, an XML tag, or a fallback.
)
_ASSIGNED = (
    rb"""(?:\\?["'])?\]?(?P<sign>(?:%b)[ \t]{0,40})"""
    % b"|".join(_SIGNS)
    + rb"""(?:[bru]?\\?(?P<quote>["'`])(?P<quoted>[^\s"'`\\]{6,}+)\\?(?P=quote)"""
    rb"""|(?!process\.env\.)"""
    rb"""(?P<bare>(?:(?!&\w+=)[^\s"'`()\[\]{}<>,;\\]){6,}+)(?![(\[])(?P<ends>["'`]?(?:\s|\Z))?)"""
)
_NAMES = (
    *(rb"pass(?:word|wd|phrase)?", rb"pwd(?<=[_;-]pwd)", rb"secret(?:_?key(?:_base)?)?", b"token"),
    rb"key(?:(?<=api.key)|(?<=apikey)|(?<=access.key)|(?<=private.key)|(?<=account.key)"
    rb"|(?<=accountkey)|(?<=signing.key)|(?<=encryption.key)|(?<=master.key)|(?<=masterkey)|-data)",
    *(rb"auth(?:ident)?", b"bearer"),
)
_SETTINGS = [re.compile(name + _ASSIGNED) for name in _NAMES]
"""One for each name, because a pattern that starts with plain letters is searched much faster."""
_DATA_FILE = re.compile(r"\.(?:ya?ml|json|toml|ini|cfg|conf|cnf|properties|tfvars)$", re.I)
_TRANSLATIONS = re.compile(r"(?:^|/)[a-z]{2}(?:[_-][A-Z]{2})?\.(?:json|ya?ml)$")
_STAND_IN = re.compile(
    r"\$\{.*\}|\$\{\w*$|\{[{%\w]*\}|\{\{|://|^<.*>$|^\*+$|^\$\(.*\)$"
    r"|^(?:\$[a-z_]+\d?$|#[\da-f]{6}$|%\(\w+\)|%s|[~.]{0,2}/[a-z.-]+(?:/|$))"
    r"|example|change.?(?:me|this)|your|xxx|\.\.\.|placeholder|dummy|redacted",
    re.I,
)
_COMMAND = re.compile(r"\$\(.*\)")
"""A shell runs it, so a review must see it."""
_TYPE = re.compile(r"(?:[A-Z]{1,2}[a-z]{2,}+\d{0,3}+){2,}")
_MEMBER = re.compile(r"[a-z_]+\d*(?:\.[a-z_]+\d*)+", re.I)
_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+(?![a-z])|\d++)[-_.]?+)++")
_RESOURCE_NAME = re.compile(r"[a-z\d]{2,12}(?:-[a-z\d]{1,12})+")
_RUN = re.compile(r"[A-Z]+[a-z]*|[a-z]+|\d+")
_AWS_PAIR = re.compile(r"""AKIA[A-Z2-7]{16}["',;:\t ]{1,5}([A-Za-z\d+/]{40})(?![\w+/])""")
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
        start, end = found.span("quoted" if found["quote"] else "bare")
        name, value = text[found.start() : found.start("sign")], text[start:end]
        is_bypass = (
            name.rstrip("\"']") == "pass" and text[found.start() - 1 : found.start()].isalpha()
        )
        is_a_yaml_tag = not found["quote"] and value[0] in "!&*"
        may_run = found["quote"] != b"'" and not path.endswith(".py") and _COMMAND.search(value)
        if is_bypass or may_run or (is_a_yaml_tag and not _looks_random(value[1:])):
            continue
        may_be_a_name = is_source and not found["quote"] and _has_words(value)
        is_random = _looks_random(value) and not may_be_a_name
        if is_random or _is_a_settings_value(found, name, value, path, is_source):
            yield Key(start, end, "password")


def _looks_random(value: str) -> bool:
    """Whether letters, capitals and digits change places too often for words."""
    if len(value) < 12 or not looks_like_a_password(value) or not value.isascii():
        return False
    return len(_RUN.findall(value)) * 4 > len(value) and not _WORDS.fullmatch(value)


def _has_words(value: str) -> bool:
    """Whether most of its letters are in words, as in the name of a type."""
    in_words = sum(map(len, re.findall("[A-Z][a-z]{2,}|[a-z]{4,}", value)))
    return in_words * 3 >= sum(map(str.isalpha, value)) * 2


def _is_a_settings_value(
    found: re.Match[bytes], name: str, value: str, path: str, is_source: bool
) -> bool:
    """Whether a value that is not plainly random is a secret, by its name and the syntax."""
    sign, is_data = found["sign"], bool(_DATA_FILE.search(path))
    is_named_password = name.lower().startswith("passw")
    if found["loose"]:  # Only as in `getenv("DB_PASSWORD", "...")`.
        return name.isupper() and bool(found["quote"]) and looks_like_a_password(value)
    if found["bare"] and found["ends"] is None and not sign.endswith(b":-"):
        return False  # It is part of an expression.
    is_of_a_shell = name.isupper() and sign == b"="
    may_be_code = is_source or sign.strip() != b":" or _TYPE.fullmatch(value)
    if may_be_code and not (found["quote"] or is_data or is_of_a_shell):
        return False
    is_prose = not (path or found["quote"] or is_of_a_shell)
    if not is_named_password and (is_prose or _RESOURCE_NAME.fullmatch(value)):
        return False
    is_long_data = is_data and len(value) >= 12 and not _TRANSLATIONS.search(path)
    is_a_label = "pass" in value.lower() or not value.isascii() or _STAND_IN.search(value)
    is_for_a_password = is_named_password and (name.isupper() or is_long_data)
    return looks_like_a_password(value) or (is_for_a_password and not is_a_label)


def aws_secrets_beside_their_ids(text: str) -> Iterator[Key]:
    """Yields the secrets in a row such as that of the CSV file which AWS hands out."""
    for pair in _AWS_PAIR.finditer(text):
        yield Key(*pair.span(1), "aws-secret-access-key", is_certain=True)


def all_values(text: str, kind: str) -> Iterator[Key]:
    """Yields the value of each setting, and each other line that is no comment."""
    for line in _LINE.finditer(text):
        if re.search(r"\w", line["value"]) and (line["name"] or not line["comment"]):
            yield Key(*line.span("value"), kind)
