"""Finds the values of Kubernetes Secrets, in YAML and in JSON."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

from durable_debate.masking.marks import Key
from durable_debate.masking.passwords import all_values

_KIND = "kubernetes-secret"
_IN_YAML = re.compile(r"""^([ -]*+)kind:[ \t]*["']?Secret["']?[ \t\r]*$""", re.M)
_DOCUMENT = re.compile(r"(?:(?![ \t]*---).*\n?)+|.*\n?")
_YAML_DATA = re.compile(r"^( *+)(?:data|stringData):[ \t\r]*\n((?:\1 .*\n?|[ \t\r]*\n)+)", re.M)
_IN_JSON = re.compile(r'"kind": ?"Secret"')
_JSON_DATA = re.compile(r'"(?:data|stringData)": ?\{((?:[^"{}]|"(?:[^"\\]|\\.)*+")*+)\}')
_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*+": ?"((?:[^"\\]|\\.)++)"')
_TEMPLATE = re.compile(r"\{\{|\$[{(]")
_BASE64_ENTRY = re.compile(r"^ ++[\w.-]++: ++[\"']?([A-Za-z0-9+/]{11,}+={0,2})[\"']?\r?$", re.M)


def secret_values(text: str) -> Iterator[Key]:
    """Yields the values under `data` and `stringData` of each Secret.

    Each is marked as certain, so that a review reports it: the seats cannot see a masked line.
    """
    if "Secret" in text:
        for start, end in (*_in_yaml(text), *_in_json(text)):
            if not _TEMPLATE.search(text, start, end):
                yield Key(start, end, _KIND, is_certain=True)


def _in_yaml(text: str) -> Iterator[tuple[int, int]]:
    for document in _DOCUMENT.finditer(text) if _IN_YAML.search(text) else ():
        # A `kind` at another depth than the data is a reference to a Secret, or part of a value.
        depths = {len(kind[1]) for kind in _IN_YAML.finditer(text, *document.span())}
        for data in _YAML_DATA.finditer(text, *document.span()):
            for key in all_values(data[2], _KIND) if len(data[1]) in depths else ():
                yield key.start + data.start(2), key.end + data.start(2)


def _in_json(text: str) -> Iterator[tuple[int, int]]:
    for data in _JSON_DATA.finditer(text) if _IN_JSON.search(text) else ():
        for value in _JSON_VALUE.finditer(text, *data.span(1)):
            yield value.span(1)


def encoded_values(text: str) -> Iterator[Key]:
    """Yields the YAML values that are text in base64, for a hunk that may be of a Secret."""
    for entry in _BASE64_ENTRY.finditer(text):
        with suppress(ValueError):
            if b64decode(entry[1]).decode("ascii").replace("\n", "").isprintable():
                yield Key(*entry.span(1), _KIND)
