"""Reads `[sandbox] mounts`: what a command sees besides the snapshot and the system."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from durable_debate.models.errors import BadInputError
from durable_debate.sandbox.private_paths import PrivatePaths

_MOST_LINKS = 40
_USUAL = (".venv", "venv", "node_modules")


@dataclass(frozen=True)
class Mount:
    source: Path
    """Its real path on this machine."""
    target: Path
    """Where a command sees it."""
    alias: Path | None = None
    """The path by which the config names it. Its links must be there too."""


def resolve_mounts(
    names: list[str], checkout: Path | None, top: Path, private: PrivatePaths
) -> list[Mount]:
    """Returns the mounts that apply to a checkout, whose copy a command sees at `top`."""
    mounts = []
    for name in names:
        path = Path(os.path.expanduser(name))  # noqa: PTH111  # Path's raises for an unknown user.
        if ".." in path.parts or not path.parts or "\0" in name:
            raise _refusal(name, "is not a plain path", "Name a folder, such as .venv")
        if path.is_absolute():
            real = Path(os.path.realpath(path))
            mount = Mount(real, real, alias=path)
            if not os.access(path, os.R_OK):
                raise _refusal(name, "does not exist, or cannot be read", "Correct or remove it")
            if any(checkout in link.parents for link in links_on_the_way(path)):
                raise _refusal(name, "leads through a link in the repository", "Name its real path")
        elif checkout and _is_really_in(checkout, path):
            mount = Mount(checkout / path, top / path)
        else:
            continue
        if objection := private.objection_to(mount.source):
            raise _refusal(name, objection, "Name only the folders that commands need")
        if mount.target == top:
            raise _refusal(name, "is the repository itself", "Name a folder in it, such as .venv")
        if not (mount.source.is_dir() or mount.source.is_file()):
            raise _refusal(name, "is neither a folder nor a plain file", "Remove it")
        mounts.append(mount)
    return mounts


def mount_notices(names: list[str], checkout: Path) -> list[str]:
    """Returns what the user should know about a checkout's dependencies that are not mounted."""
    paths = [Path(name) for name in names]
    notices = [
        f"{path} is not mounted in the sandbox, because a link leads to it. If you trust where "
        "that leads, add the real path to `mounts` under [sandbox]."
        for path in paths
        if not path.is_absolute()
        and os.access(checkout / path, os.F_OK)
        and not _is_really_in(checkout, path)
    ]
    unmounted = [
        name
        for name in _USUAL
        if _is_really_in(checkout, Path(name)) and not {Path(name), checkout / name} & {*paths}
    ]
    if unmounted:
        notices.append(
            f"Commands cannot see {' or '.join(unmounted)}, so the project's tests may not run. "
            f"Put this under [sandbox] in the config: mounts = {json.dumps([*names, *unmounted])}"
        )
    return notices


def links_on_the_way(path: Path) -> dict[Path, Path]:
    """Returns the target of each link that is followed to reach a path."""
    links: dict[Path, Path] = {}
    for _ in range(_MOST_LINKS):
        link = next((p for p in (*reversed(path.parents), path) if p.is_symlink()), None)
        if link is None:
            break
        links[link] = link.readlink()
        path = Path(os.path.normpath(link.parent / links[link] / path.relative_to(link)))
    return links


def _is_really_in(checkout: Path, relative: Path) -> bool:
    """Whether a path is there with no link on the way, which a reviewed branch could bring."""
    path = checkout / relative
    return os.access(path, os.F_OK) and Path(os.path.realpath(path)) == path


def _refusal(name: str, problem: str, remedy: str) -> BadInputError:
    return BadInputError(f"sandbox.mounts in the config has {name!r}, which {problem}. {remedy}.")
