"""Finds bubblewrap, and says why it cannot work on a machine."""

import re
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from durable_debate.models.errors import BadInputError
from durable_debate.settings import Settings
from durable_debate.system.programs import Program, Report

_OLDEST = (0, 11)
_APPARMOR_RULE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))
_ELSEWHERE = "set `task_queue` under [sandbox] in the config, to send the runs to a Linux worker"


def _has_overlays(program: Path) -> bool:
    """Whether a bubblewrap is new enough for overlays, and not setuid, which turns them off."""
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run([program, "--version"], capture_output=True, env={}, timeout=10)
        if version := re.match(rb"bubblewrap (\d+)\.(\d+)", said.stdout):
            is_setuid = program.stat().st_mode & stat.S_ISUID
            return (int(version[1]), int(version[2])) >= _OLDEST and not is_setuid
    return False


BUBBLEWRAP = Program("bwrap", "bubblewrap 0.11.*", is_suitable=_has_overlays)


def find_bubblewrap(settings: Settings) -> Path | None:
    """Returns bubblewrap, or None if it has yet to be fetched."""
    _require_linux()
    return BUBBLEWRAP.find(settings.file.programs.bwrap, settings.env, settings.cache)


async def get_bubblewrap(settings: Settings, report: Report) -> Path:
    """Returns bubblewrap, which is fetched if the machine has none that will do."""
    _require_linux()
    return await BUBBLEWRAP.get(settings.file.programs.bwrap, settings.env, settings.cache, report)


def _require_linux() -> None:
    if (system := sys.platform) != "linux":
        raise BadInputError(
            f"code cannot run on {'macOS' if system == 'darwin' else system}, because the sandbox "
            f"needs Linux. Use a Linux virtual machine, or {_ELSEWHERE}."
        )


def explain_failure(program: Path, said: str) -> str:
    """Returns why the sandbox did not start and what would help, from what bubblewrap printed."""
    said = " ".join(said.split()).rstrip(".") or "it ended without a message"
    return f"the sandbox cannot start here ({said}). {_remedy(program, said)}, or {_ELSEWHERE}."


def _remedy(program: Path, said: str) -> str:
    if re.search("Unknown option|setuid mode", said):
        return (
            "It needs bubblewrap 0.11 or later, not setuid. Remove `bwrap` under [programs] to "
            "have one fetched"
        )
    if "overlay" in said:
        return (
            "It needs overlays, which came with Linux 5.11, and a folder with another file system "
            "mounted in it cannot be one of the `mounts`. Check both"
        )
    if not re.search("namespace|unshare|[ug]id.map|loopback|mount proc|make / slave|pivot", said):
        return "Check `mounts` under [sandbox], and `bwrap` under [programs]"
    if any(mark.exists() for mark in _CONTAINER_MARKS):
        return (
            "This container forbids user namespaces, or a /proc of their own. With Docker, start "
            "it with --security-opt for each of seccomp=unconfined, apparmor=unconfined and "
            "systempaths=unconfined"
        )
    if _APPARMOR_RULE.exists() and _APPARMOR_RULE.read_text().strip() == "1":
        return (
            "AppArmor forbids user namespaces, as it does by default on Ubuntu. Give "
            f"{program} an AppArmor profile with the rule `userns,`"
        )
    return (
        "This system forbids user namespaces. Allow them with the sysctl settings "
        "user.max_user_namespaces and kernel.unprivileged_userns_clone"
    )
