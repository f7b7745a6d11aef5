"""Reads the files and folders that a person attaches."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from durable_debate.files.reading import (
    Decode,
    UnusableError,
    read_found,
    read_named,
    read_stream,
)
from durable_debate.models.config import MAX_ATTACHED_BYTES, MAX_FILES, Attachment
from durable_debate.models.errors import BadInputError
from durable_debate.models.left_out import EXCLUDED, IGNORED, TOOLING
from durable_debate.snapshots.git_ignores import walk_as_git_would
from durable_debate.snapshots.walk import (
    Exclusions,
    describe_left_out,
    printable,
)
from durable_debate.system.files import decode_source

Tell = Callable[[str], None]


def read_attachments(
    paths: Sequence[str], tell: Tell, encoding: str | None = None, exclude: Sequence[str] = ()
) -> list[Attachment]:
    """Reads files and folders. A named file is attached, refused or excluded, never skipped."""
    files: dict[Path, Attachment] = {}
    size = 0
    exclusions = Exclusions(exclude)
    for path in paths:
        if path != "-" and Path(path).is_dir():
            found: Iterable[Attachment] = _in_folder(Path(path), tell, encoding, exclude)
        elif path != "-" and exclusions.match(Path(path).as_posix()):  # As a shell's glob names it.
            tell(f"Left out, as it {EXCLUDED}: {_name(path)}")
            continue
        else:
            found = [_named(path, tell, encoding)]
        for file in found:
            if files.setdefault(Path(file.name).absolute(), file) is file:
                size += file.inline_bytes
            if len(files) > MAX_FILES or size > MAX_ATTACHED_BYTES:
                raise BadInputError(
                    f"with {file.name}, the attachments are over the limit of {MAX_FILES:,} files "
                    f"and {MAX_ATTACHED_BYTES // 10**6} MB. Name fewer."
                )
    return list(files.values())


def text_of(path: str, tell: Tell, encoding: str | None = None) -> str:
    """Returns the text of one file that a person named, or of stdin for `-`."""
    decoder = _decoder(path, tell, encoding)
    try:
        return (
            read_stream(sys.stdin.buffer, decoder)
            if path == "-"
            else read_named(Path(path), decoder)
        )
    except UnusableError as error:
        raise BadInputError(f"{_name(path)} {error}.") from None


def _decoder(path: Path | str, tell: Tell, encoding: str | None) -> Decode:
    return lambda data: decode_source(
        data, encoding, lambda notice: tell(f"{_name(path)} {notice}")
    )


def _name(path: Path | str) -> str:
    return "stdin" if path == "-" else printable(path)[-500:]


def _named(path: str, tell: Tell, encoding: str | None) -> Attachment:
    if not (text := text_of(path, tell, encoding)).strip():
        raise BadInputError(f"{_name(path)} is empty, so there is nothing to attach.")
    return Attachment(name=_name(path), text=text)


def _in_folder(
    folder: Path, tell: Tell, encoding: str | None, exclude: Sequence[str]
) -> Iterator[Attachment]:
    left_out: dict[str, str] = {}
    count = 0
    for relative, why in walk_as_git_would(folder, exclude):
        path = folder / relative
        if why:
            if why not in (IGNORED, EXCLUDED, TOOLING):  # Nobody expects those.
                left_out[_name(path)] = why
            continue
        try:
            text = read_found(relative, path, _decoder(path, tell, encoding))
        except UnusableError as error:
            left_out[_name(path)] = str(error)
            continue
        if text.strip():
            count += 1
            yield Attachment(name=_name(path), text=text)
    for notice in describe_left_out(left_out):
        tell(notice)
    if not count:
        raise BadInputError(f"{folder} holds no text that could be attached.")
