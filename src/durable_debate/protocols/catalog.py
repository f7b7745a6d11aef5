"""Protocols and perspectives by name, and protocols from files. Built-in ones are files too."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.protocol import BUILT_IN_REVIEW, Perspective, Protocol
from durable_debate.system.files import read_toml

_DATA = Path(__file__).parent
_REVIEW_FILE = _DATA.parent / "review" / "protocol.toml"
_MAX_FILE_BYTES = 100_000


def is_a_file(protocol: str) -> bool:
    return protocol.lower().endswith(".toml")


def built_in_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted((_DATA / "builtin").glob("*.toml"))}


def descriptions() -> dict[str, str]:
    """Returns a line on each built-in protocol, by name."""
    return {name: _built_in(name).description for name in built_in_files()}


def file_of(name: str) -> Path:
    if name not in (known := built_in_files() | {BUILT_IN_REVIEW: _REVIEW_FILE}):
        hint = "A file must end in .toml, and is read by the client, never by a worker."
        raise BadInputError(f"{unknown('protocol', name, known)} {hint}")
    return known[name]


def resolve(protocol: str | Protocol) -> Protocol:
    """Returns a built-in protocol by name, or checks an inline one. It reads no user's file."""
    if isinstance(protocol, str):
        return _built_in(protocol)
    _check_templates(protocol, "protocol.")
    return protocol


def read(path: Path) -> Protocol:
    if path.is_file() and path.stat().st_size > _MAX_FILE_BYTES:
        raise BadInputError(f"{path} is over {_MAX_FILE_BYTES:,} bytes, too long for a protocol.")
    protocol = read_toml(path, Protocol, name=path.stem)
    _check_templates(protocol, f"{path}: ")
    return protocol


@cache
def perspectives() -> dict[str, Perspective]:
    """Returns the perspectives in the order in which seats take them, then the frameworks."""
    files = (_DATA / "perspectives.toml", _DATA / "frameworks.toml")
    tables = [tomllib.loads(file.read_text("utf-8")) for file in files]
    return {name: Perspective(**entry) for table in tables for name, entry in table.items()}


def normalize_perspective(name: str) -> str:
    """Returns the same key for "Virtue Ethics" and "virtue_ethics"."""
    return re.sub(r"[\s-]+", "_", name.lower())


@cache
def _built_in(name: str) -> Protocol:
    """Loads a built-in protocol. Tests check its templates, so no command loads Jinja for it."""
    return read_toml(file_of(name), Protocol, name=name)


def _check_templates(protocol: Protocol, where: str) -> None:
    from durable_debate.protocols.instructions import fault_in

    for key, source in _templates(protocol):
        if fault := fault_in(source):
            raise BadInputError(f"{where}{key}: {fault}")


def _templates(protocol: Protocol) -> Iterator[tuple[str, str]]:
    yield "charter", protocol.charter
    for number, stage in enumerate(protocol.stages):
        yield f"stages.{number}.instruction", stage.instruction
        for place, offer in enumerate(stage.interjections):
            yield f"stages.{number}.interjections.{place}.instruction", offer.instruction
