"""Finds the files in a folder, and tells by their names which to leave out."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from durable_debate.files.credentials import SECRET_FOLDERS, is_named_for_credentials
from durable_debate.models.errors import BadInputError
from durable_debate.models.left_out import EXCLUDED, IGNORED, LINK, SECRET, TOOLING, UNREADABLE
from durable_debate.models.messages import flag
from durable_debate.snapshots.git_files import common_dir, repository_root
from durable_debate.system.files import read_text

_TOOLING = {".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", ".ds_store"}

_Ignores = list[tuple[str, GitIgnoreSpec]]
"""The rules of each ignore file, with the folder that they apply to, outermost first."""


class WalkedFile(NamedTuple):
    """A file, or a folder that was not entered."""

    path: str
    """Relative to the folder that was walked."""
    left_out: str | None = None
    """Why, in words that complete a sentence that starts with the path."""


class Exclusions:
    """The `--exclude` globs, in the syntax of .gitignore."""

    def __init__(self, globs: Sequence[str], folder: Path = Path()) -> None:
        """A glob may start from `folder`, or spell that folder out as the person did."""
        self._prefixes = ["", f"{folder.as_posix()}/"] if folder.parts else [""]
        lines = [printable(glob[1:] if glob.startswith("./") else glob) for glob in globs]
        if invalid := next((line for line in lines if not _is_valid(line)), None):
            raise BadInputError(
                flag("exclude") + f" takes a glob, as in .gitignore, not {invalid!r}."
            )
        self._spec = _compiled(lines) if lines else None

    def match(self, path: str) -> bool:
        """Returns whether a path is excluded. That of a folder ends with a slash."""
        spec = self._spec
        return spec is not None and any(
            spec.match_file(printable(prefix + path)) for prefix in self._prefixes
        )

    def why_left_out(self, path: str) -> str | None:
        """Returns why a file is left out for its path alone, if it is."""
        folders = (f"{folder}/" for folder in path.split("/")[:-1])
        why = next(filter(None, map(_left_out_by_name, [*folders, path])), None)
        return why or (EXCLUDED if self.match(path) else None)


def walk(folder: Path, exclude: Sequence[str] = ()) -> Iterator[WalkedFile]:
    """Yields what is in a folder, in order. It follows no link, and reads only ignore files."""
    real, exclusions = folder.resolve(), Exclusions(exclude, folder)
    top = f"{real.as_posix().rstrip('/')}/"
    # A stack, since folders can be nested deeper than Python recurses.
    pending: list[WalkedFile | tuple[str, _Ignores]] = [("", _ignores_above(real))]
    while pending:
        if isinstance(item := pending.pop(), WalkedFile):
            yield item
            continue
        prefix, ignores = item
        try:
            with os.scandir(top + prefix) as scan:
                children = sorted(scan, key=lambda child: child.name, reverse=True)
        except OSError:
            yield WalkedFile(prefix.rstrip("/") or ".", UNREADABLE)
            continue
        ignores = [*ignores, *_ignores_in(real / prefix, real / prefix / ".gitignore")]
        for child in children:
            path, slash = prefix + child.name, "/" * child.is_dir(follow_symlinks=False)
            if child.name.lower() in _TOOLING:
                pending.append(WalkedFile(path, TOOLING))
            elif _is_ignored(top + path + slash, ignores):
                pending.append(WalkedFile(path, IGNORED))
            elif exclusions.match(path + slash):
                pending.append(WalkedFile(path, EXCLUDED))
            elif why := _left_out_by_name(path + slash):
                pending.append(WalkedFile(path, why))
            elif slash:
                pending.append((path + slash, ignores))
            elif child.is_symlink():
                pending.append(WalkedFile(path, LINK))
            else:
                pending.append(WalkedFile(path, None if child.is_file() else UNREADABLE))


def _left_out_by_name(path: str) -> str | None:
    """Returns why a path is always left out, if it is. That of a folder ends with a slash."""
    name = path.rstrip("/").rpartition("/")[2].lower()
    if name in _TOOLING:
        return TOOLING
    is_secret = name in SECRET_FOLDERS if path.endswith("/") else is_named_for_credentials(path)
    return SECRET if is_secret else None


def describe_left_out(
    left_out: Mapping[str, str], most: int = 20, lead: str = "Left out"
) -> list[str]:
    """Returns one notice for each reason, with the first paths that were left out for it."""
    by_reason: dict[str, list[str]] = {}
    for path, why in left_out.items():
        by_reason.setdefault(why, []).append(path)
    return [
        f"{lead}, as it "
        + why
        + f": {', '.join(paths[:most])}"
        + (f" and {len(paths) - most:,} more" if len(paths) > most else "")
        for why, paths in by_reason.items()
    ]


def printable(path: Path | str) -> str:
    """Returns a path with the bytes that are not UTF-8 replaced."""
    return os.fsencode(path).decode(errors="replace")


def _ignores_above(folder: Path) -> _Ignores:
    """Returns the rules that a folder inherits from the repository that it is in."""
    if not (root := repository_root(folder)):
        return []
    above = [folder, *folder.parents]
    found = _ignores_in(root, common_dir(root) / "info/exclude")
    for parent in above[above.index(root) : 0 : -1]:
        found += _ignores_in(parent, parent / ".gitignore")
    asked_for_by_name = folder != root and _is_ignored(f"{folder}/", found)
    return [] if asked_for_by_name else found


def _ignores_in(folder: Path, file: Path) -> _Ignores:
    if not os.path.isfile(file):  # noqa: PTH113 - `Path` raises if the folder is locked.
        return []
    lines = [line for line in read_text(file).splitlines() if _is_valid(line)]  # As git does.
    return [(f"{folder.as_posix().rstrip('/')}/", _compiled(lines))]


def _is_valid(rule: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([rule], backend="simple")
    except (ValueError, re.error):
        return False
    return True


def _compiled(rules: list[str]) -> GitIgnoreSpec:
    """Returns rules that are matched all at once in linear time, or, if too many, one by one."""
    backend: Literal["re2", "hyperscan"]
    try:
        from re2 import error

        backend = "re2"
    except ModuleNotFoundError:  # It has no wheel for Python 3.15 on macOS 13 and 14.
        from hyperscan import error

        backend = "hyperscan"
    try:
        return GitIgnoreSpec.from_lines(rules, backend=backend)
    except error:
        return GitIgnoreSpec.from_lines(rules, backend="simple")


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    """Returns the verdict of the innermost file that has a rule for this path."""
    for folder, spec in reversed(ignores):
        if (verdict := spec.check_file(printable(path[len(folder) :])).include) is not None:
            return verdict
    return False
