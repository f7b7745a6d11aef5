"""Reads the files and freezes the repository that a command's debates are given."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from durable_debate.cli.options import config_keys, warn
from durable_debate.client.lookup import DebateLookup
from durable_debate.models.config import DebateConfig
from durable_debate.models.evidence import SnapshotSummary
from durable_debate.settings import Settings


def with_material(
    flags: dict[str, Any], own_files: Sequence[Path] = (), *, dry_run: bool
) -> dict[str, Any]:
    """Returns config fields from flags. Freezes `repo`, and leaves `own_files` out of folders.

    Those are the questions and the results. They would show the golds to the seats, and each
    run or edit would change the material, so that every row had to be paid for again.
    A file that `-f` names stays.
    """
    keys, own = config_keys(flags), {path.resolve() for path in own_files}
    if "files" in keys:
        unwanted = own - {Path(path).resolve() for path in flags["files"]}
        files = [file for file in keys["files"] if Path(file.name).resolve() not in unwanted]
        keys = keys | {"files": files}
    if "repo" not in keys:
        return keys
    from durable_debate.planning.repo import folder_of, with_snapshot

    folder = folder_of(keys["repo"], settings := Settings())
    exclude = _exclusions(flags, folder, own_files)
    config = DebateConfig.model_validate(
        {"topic": "?", "exclude": exclude, "show_keys": keys.get("show_keys")}
    )

    async def frozen() -> tuple[DebateConfig, list[str]]:
        store = None if dry_run else await DebateLookup(settings, _tell).reachable_store()
        blobs = store.reachable_blobs if store else None
        return await asyncio.to_thread(with_snapshot, config, folder, blobs, flags["encoding"])

    config, notices = asyncio.run(frozen())
    for notice in notices:
        warn(notice)
    return {key: value for key, value in keys.items() if key != "exclude"} | {"repo": config.repo}


def checkout_of(flags: dict[str, Any]) -> Path | None:
    """Returns the folder that `--repo` names, if this machine has it."""
    if not flags["repo"]:
        return None
    from durable_debate.planning.repo import local_folder

    return local_folder(flags["repo"], Settings())


def unmasked_repo(flags: dict[str, Any], own_files: Sequence[Path]) -> SnapshotSummary:
    """Returns a snapshot of `repo` with its secrets unmasked. Nothing is stored."""
    from durable_debate.planning.repo import folder_of
    from durable_debate.snapshots.freeze import freeze

    folder = folder_of(flags["repo"], Settings())
    exclude = _exclusions(flags, folder, own_files)
    return freeze(folder, None, exclude, encoding=flags["encoding"], show_keys=True).snapshot


def _exclusions(flags: dict[str, Any], folder: Path, own_files: Sequence[Path]) -> list[str]:
    root, own = folder.resolve(), {path.resolve() for path in own_files}
    inside = [path.relative_to(root).as_posix() for path in own if path.is_relative_to(root)]
    globs = ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in sorted(inside)]
    return [*flags.get("exclude", ()), *globs]


def _tell(notice: object) -> None:
    warn(str(notice))
