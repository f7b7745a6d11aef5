"""Masks the keys in one text. Lines keep their numbers, and all else stays as it was written."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise, product

from durable_debate.files import credentials
from durable_debate.masking import kubernetes, passwords, private_keys
from durable_debate.masking.marks import (
    MARK,
    Key,
    line_by_line,
    with_marks,
    without_overlaps,
)
from durable_debate.masking.scanner import known_keys

_COLOUR = r"\x1b\[[\d;]{0,20}m"
_HUNK = r"@@+ -\d[\d ,+-]*+@@+"
_NAMES = r"--- (?P<old>.+)\n\+\+\+ (?P<new>.+)\n"
_STARTS_A_FILE = re.compile(rf"^(?:{_NAMES})(?=@@)|^(?:diff |commit [0-9a-f]{{7}})", re.M)
_NOT_CONTENT = re.compile(rf"^(?:{_HUNK}|\\ No newline.*|[+-])", re.M)
_CHANGED_WORDS = re.compile(r"\[-(?P<old>[^\n]{1,500}?)-\]|\{\+(?P<new>[^\n]{1,500}?)\+\}")
_CUT_CONTEXT = re.compile(rf"^{_HUNK} (?=.{{78}}).*?(?<![\w+/-])([\w+/-]{{16,}}+)\r?$", re.M)
"""Git repeats an earlier line in a hunk's heading, and cuts it at 80 bytes, even within a key."""


def mask_keys(text: str, path: str = "", *, has_whole_files: bool = False) -> str:
    """Returns a text with a mark in place of each key. It blocks."""
    return with_marks(text, find_keys(text, path, has_whole_files=has_whole_files))


def find_keys(text: str, path: str = "", *, has_whole_files: bool = False) -> list[Key]:
    """Returns the keys in a text, in order, each within one line. It blocks.

    Args:
        path: That of the file. It tells code from settings.
        has_whole_files: The text is of a change whose whole files were looked at, so that
            nothing needs to be guessed from a name or a hunk alone.
    """
    found = _in_a_file(text, path)
    if not has_whole_files and credentials.may_hold_credentials(path, text):
        found = chain(found, passwords.all_values(text, "credentials"))
    if "@@ -" in text:
        found = chain(found, _in_diffs(text, has_whole_files))
    parts = (part for key in found for part in line_by_line(key, text))
    return without_overlaps(key for key in parts if not _is_masked(text, key))


def _is_masked(text: str, key: Key) -> bool:
    """Whether a key is only what an earlier masking left, so that masking twice changes nothing."""
    around = max(key.start - 70, 0), key.end + 70
    if any(m.start() <= key.start and key.end <= m.end() for m in MARK.finditer(text, *around)):
        return True
    value = text[key.start : key.end]
    return bool(MARK.search(value)) and not re.search(r"\w", MARK.sub("", value))


def _in_a_file(text: str, path: str) -> Iterator[Key]:
    yield from private_keys.private_keys(text)
    yield from known_keys(text)
    yield from kubernetes.secret_values(text)
    yield from passwords.aws_secrets_beside_their_ids(text)
    is_code = credentials.is_source(path) or "\n+++ " in text  # A diff is searched again by file.
    yield from passwords.named_passwords(text, path, is_source=is_code)


def _in_diffs(text: str, has_whole_files: bool) -> Iterator[Key]:
    """Searches each file's hunks as that file. Unlike a review, it takes a diff that is broken."""
    plain = re.sub(_COLOUR, "", text) if "\x1b" in text else text
    offsets = _offsets_without_colours(text) if plain != text else range(len(text))
    for header, following in pairwise([*_STARTS_A_FILE.finditer(plain), None]):
        if header and header["new"]:
            hunks = plain[header.end() : following.start() if following else None]
            names = {header[side].partition("\t")[0].strip('"\r') for side in ("old", "new")}
            paths = {re.sub("^[a-z]/", "", name) for name in names - {"/dev/null"}}
            for path, version in product(sorted(paths), _versions(hunks)):
                for key in _in_hunks(version, path, has_whole_files):
                    start, last = header.end() + key.start, header.end() + key.end - 1
                    yield key._replace(start=offsets[start], end=offsets[last] + 1)


def _versions(hunks: str) -> list[str]:
    """Returns a file's hunks without any prose after them. A word diff gives its two sides."""
    prose = re.search(r"^[^-+ @\\\r\n]", hunks, re.M)
    lines = hunks[: prose.start()] if prose else hunks
    if re.search(r"^[-+]", lines, re.M) or not _CHANGED_WORDS.search(hunks):
        return [lines]
    return [_CHANGED_WORDS.sub(partial(_one_side, side), hunks) for side in ("old", "new")]


def _one_side(side: str, change: re.Match[str]) -> str:
    """Returns the words of one side in their place, with spaces for all else of the change."""
    return f"  {change[side]}  " if change[side] else " " * len(change[0])


def _offsets_without_colours(text: str) -> list[int]:
    """Returns the offset of each character that is no part of a colour's code."""
    return [found.start() for found in re.finditer(rf"{_COLOUR}|(.)", text, re.S) if found[1]]


def _in_hunks(hunks: str, path: str, has_whole_files: bool) -> Iterator[Key]:
    content = _NOT_CONTENT.sub(lambda found: " " * len(found[0]), hunks)
    found = list(_in_a_file(content, path))
    if credentials.is_named_for_credentials(path) or (
        not has_whole_files and credentials.may_hold_credentials(path, content)
    ):
        found += passwords.all_values(content, "credentials")
    if not (has_whole_files or hunks.startswith("@@ -0,0 ")):
        found += private_keys.possible_key_lines(credentials.without_certificates(content))
        found += kubernetes.encoded_values(content) if path.endswith((".yml", ".yaml")) else ()
    for context in _CUT_CONTEXT.finditer(hunks):
        if passwords.looks_like_a_password(context[1]):
            found.append(Key(*context.span(1), "cut-key"))
    return (part for key in found for part in line_by_line(key, content))
