"""Turns a debate's `repo` into a snapshot."""

import os
from pathlib import Path
from typing import TypeVar

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.messages import coded, in_field
from durable_debate.settings import Settings
from durable_debate.snapshots.freeze import freeze
from durable_debate.snapshots.packs import ObjectStore
from durable_debate.snapshots.walk import describe_left_out

C = TypeVar("C", bound=DebateConfig)


def named_folder(name: str, settings: Settings) -> Path:
    """Returns the folder that the config lists under a name. The name is never taken as a path."""
    if name not in (repos := settings.file.repos):
        raise BadInputError(
            in_field("repo", unknown("repository", name, repos))
            + " "
            + coded("list_repo", "Give a folder to `debate --repo`, or list it")
            + " under [repos] in the worker's config."
        )
    return settings.config_path.parent / repos[name]


def is_a_path(repo: str, settings: Settings) -> bool:
    """Whether `--repo` is the path of a folder. A name that the config lists comes first."""
    path = os.path.expanduser(repo)  # noqa: PTH111  That of pathlib raises for an unknown user.
    return bool(repo) and repo not in settings.file.repos and Path(path).is_dir()


def folder_of(repo: str, settings: Settings) -> Path:
    """Returns the folder that `--repo` means on this machine."""
    return Path(repo).expanduser() if is_a_path(repo, settings) else named_folder(repo, settings)


def local_folder(repo: str, settings: Settings) -> Path | None:
    """Returns the same, or None for a name that only a cluster's worker may know."""
    is_here = is_a_path(repo, settings) or repo in settings.file.repos
    return folder_of(repo, settings) if is_here else None


def with_snapshot(
    config: C, folder: Path, blobs: ObjectStore | None, encoding: str | None = None
) -> tuple[C, list[str]]:
    """Returns the config with a folder frozen as its `repo`, and what to tell of that. It blocks.

    `blobs`: None for a dry run, which stores nothing.
    """
    frozen = freeze(
        folder, blobs, config.exclude or (), encoding=encoding, show_keys=bool(config.show_keys)
    )
    files = frozen.snapshot.files
    size = f"{files:,} file{'s' * (files != 1)}, {frozen.snapshot.bytes:,} bytes"
    notices = [f"The seats can read {size}.", *describe_left_out(frozen.left_out)]
    return config.copy_with(repo=frozen.snapshot, exclude=None), notices + frozen.notices[:10]
