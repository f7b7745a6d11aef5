"""Decides which folders the tools may read: the project that the host is working in."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeGuard
from urllib.parse import unquote

from mcp.types import ListRootsResult, Root

from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import in_field
from durable_debate.settings import Settings
from durable_debate.snapshots.git_command import Git
from durable_debate.snapshots.git_files import repository_root
from durable_debate.snapshots.walk import Exclusions, printable

HERE = "."
"""The `repo` that stands for the project."""


def is_a_path(repo: str | None) -> TypeGuard[str]:
    """Whether `repo` means a folder of the project. A bare name is one under a worker's [repos]."""
    if not repo or repo in Settings().file.repos:
        return False
    return repo.startswith(".") or "/" in repo


@dataclass(frozen=True)
class Project:
    """The folders that are open to the tools, with all that is in them. Its methods block."""

    folders: Sequence[Path]
    start: Path | None
    """Where the host started the server. None if that folder is gone."""

    @classmethod
    def of(cls, chosen: Sequence[Path], roots: ListRootsResult | None) -> Self:
        """Takes the folders that the user chose, else the host's roots, else the start folder."""
        start = None
        with suppress(OSError):
            start = Path.cwd()
        if chosen:
            offered = list(chosen)
        elif roots and roots.roots:
            offered = [path for root in roots.roots if (path := _local_path(root))]
        else:
            offered = [start] if start else []
        real = dict.fromkeys(map(_real, offered))
        return cls([folder for folder in real if _could_be_a_project(folder)], start)

    def folder(self, repo: str) -> Path:
        """Returns the folder that `repo` means: `HERE`, or another path in the project."""
        if not self.folders:
            raise BadInputError(
                "no project is open. The home folder, those above it, and folders of logins are "
                "never taken for one. Pass the text itself, or have the user name the project "
                "with `debate mcp --project DIR`."
            )
        if "\0" not in repo:
            folder = _real(repo if Path(repo).is_absolute() else self._current() / repo)
            if self._holds(folder) and folder.is_dir():
                return folder
        raise BadInputError(
            in_field("repo", f"{repo!r:.200} is not a folder of the project ({self._listed()}).")
        )

    def require_reviewable(self, folder: Path, paths: Sequence[str]) -> None:
        """Raises unless the project holds all of a folder's git repository, and these paths."""
        if not repository_root(folder):
            raise BadInputError(
                f"{printable(folder)} is in no git repository. Name one with `repo`, or pass "
                "`documents`."
            )
        if not self._holds(top := _real(Git(folder).root)):
            raise BadInputError(
                f"{printable(folder)} is only a part of its git repository, and the rest is not "
                f'open to this server. Pass a `diff`, with `repo` "{HERE}" for the seats to read. '
                "Or have the user start the host at the top of the repository, or name that with "
                "`debate mcp --project DIR`."
            )
        for given in paths:  # A link may itself be reviewed, but not what lies behind it.
            path = Path(os.path.normpath(folder / given))
            if "\0" in given or not (path == top or _real(path.parent).is_relative_to(top)):
                raise BadInputError(in_field("paths", f"{given!r:.200} is not in the project."))

    def _current(self) -> Path:
        """Returns the only folder, or the innermost one that the server was started in."""
        around = [one for one in self.folders if self.start and self.start.is_relative_to(one)]
        if not around and len(self.folders) > 1:
            raise BadInputError(in_field("repo", f"name one of the folders {self._listed()}."))
        return max(around or self.folders, key=lambda folder: len(folder.parts))

    def _holds(self, path: Path) -> bool:
        """Whether a real path is in the project, and not in a folder such as `.git` or `.ssh`."""
        inside = [path.relative_to(one) for one in self.folders if path.is_relative_to(one)]
        return any(not _is_never_read(relative) for relative in inside)

    def _listed(self) -> str:
        return ", ".join(map(printable, self.folders))


def _local_path(root: Root) -> Path | None:
    path = unquote(root.uri.path or "", errors="surrogateescape")
    is_local = root.uri.host in (None, "", "localhost")
    return Path(path) if is_local and path and "\0" not in path else None


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises for a loop of links.


def _could_be_a_project(folder: Path) -> bool:
    """Hosts with no project open start their servers in `/` or in the home folder."""
    return (
        folder.is_dir()
        and not _real(Path.home()).is_relative_to(folder)
        and not folder.is_relative_to(_real(Settings().home))
        and not _is_never_read(Path(folder.name))
    )


def _is_never_read(folder: Path) -> bool:
    return bool(folder.parts and Exclusions([]).why_left_out(f"{folder.as_posix()}/"))
