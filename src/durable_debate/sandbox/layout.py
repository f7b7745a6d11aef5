"""All that a command sees, as arguments for bubblewrap. What is not listed here is not there."""

import os
from pathlib import Path
from typing import NamedTuple

from durable_debate.sandbox.interpreters import Interpreter, node_on, python_of
from durable_debate.sandbox.mounts import Mount, links_on_the_way, resolve_mounts
from durable_debate.sandbox.private_paths import PrivatePaths
from durable_debate.settings import Settings

MEGABYTE = 1 << 20
HOME = Path("/home/sandbox")
TEMPORARY = (Path("/tmp"), Path("/dev/shm"), HOME)
"""The empty folders that a command can write in."""
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

_USER_ID = "1000"
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--uid", _USER_ID, "--gid", _USER_ID, "--hostname", "sandbox"),
    *("--new-session", "--die-with-parent", "--clearenv"),
)
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
_FROM_ETC = (
    *("alternatives", "ld.so.cache", "localtime", "mime.types", "os-release", "protocols"),
    *("services", "ssl/certs/ca-certificates.crt"),
)
OWN_FILES = {
    "/etc/passwd": f"sandbox:x:{_USER_ID}:{_USER_ID}::{HOME}:/bin/sh\n",
    "/etc/group": f"sandbox:x:{_USER_ID}:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_ENVIRONMENT = {
    "HOME": str(HOME),
    "USER": "sandbox",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "NO_COLOR": "1",
    # Python takes bytecode for current if the source has the same size and second.
    "PYTHONDONTWRITEBYTECODE": "1",
    # Or what a stopped command printed would be lost.
    "PYTHONUNBUFFERED": "1",
}


class _Entry(NamedTuple):
    arguments: tuple[str | Path, ...]
    """Those for bubblewrap, which the entry's path follows."""
    is_empty: bool = False


_COVER = _Entry(("--tmpfs",), is_empty=True)


class Layout:
    """The files and the environment of one sandbox. Making it blocks, and checks the mounts."""

    def __init__(self, settings: Settings, copies: Path, checkout: Path | None) -> None:
        config = settings.file.sandbox
        self._private = PrivatePaths(settings, copies)
        self._checkout = checkout and checkout.resolve()
        self._entries: dict[Path, _Entry] = {}
        self._programs: list[Path] = []
        self._environment = dict(_ENVIRONMENT)
        self.top = _place_of_copy(self._checkout)
        """Where the scratch copy is. Commands start there."""
        self._add_system(config.disk_mb)
        mounts = resolve_mounts(config.mounts, self._checkout, self.top, self._private)
        for mount in mounts:
            self._add_mount(mount)
        for mount in mounts:
            if mount.alias:
                self._add_links(mount.alias)
            self._add_programs(mount, settings.env.get("PATH", ""))

    def arguments(self, base: Path) -> list[str]:
        """Returns bubblewrap's options, for a scratch copy on top of the folder `base`."""
        entries = self._entries | {self.top: _overlay(base)}
        arguments: list[str | Path] = [*_ISOLATION, "--proc", "/proc", "--dev", "/dev"]
        for path in sorted(entries):  # A folder comes before what is in it.
            arguments += [*entries[path].arguments, path]
        # Even without capabilities, root could change the kernel's settings in /proc/sys.
        covers = [str(path) for path, entry in entries.items() if entry is _COVER]
        for read_only in ("/proc", "/dev", *covers):
            arguments += ["--remount-ro", read_only]
        search_path = ":".join([*map(str, self._programs), SYSTEM_PATH])
        for name, value in (self._environment | {"PATH": search_path}).items():
            arguments += ["--setenv", name, value]
        return [*map(str, arguments), "--chdir", str(self.top)]

    def _add_system(self, disk_mb: int) -> None:
        for path in map(Path, _SYSTEM):
            if path.is_symlink():
                self._entries[path] = _Entry(("--symlink", path.readlink()))
            elif path.is_dir():
                self._entries[path] = _Entry(("--ro-bind", path))
                self._cover_private(Mount(path, path))
        for path in (Path("/etc", name) for name in _FROM_ETC):
            self._entries[path] = _Entry(("--ro-bind-try", path))
        if (keys := Path("/proc/keys")).exists():  # It lists the names in the user's keyring.
            self._entries[keys] = _Entry(("--ro-bind", os.devnull))
        # A little over the limit, so that a command that fills one is seen to be over it.
        size = str((disk_mb + 1) * MEGABYTE)
        for path in TEMPORARY:
            self._entries[path] = _Entry(("--size", size, "--tmpfs"), is_empty=True)

    def _add_mount(self, mount: Mount) -> None:
        # Unlike a read-only bind, an overlay takes a tool's cache, and passes on no socket.
        is_folder = mount.source.is_dir()
        entry = _overlay(mount.source) if is_folder else _Entry(("--ro-bind", mount.source))
        self._entries[mount.target] = entry
        self._cover_private(mount)

    def _cover_private(self, mount: Mount) -> None:
        for path in self._private.within(mount.source):
            target = mount.target / path.relative_to(mount.source)
            if self._is_shown(target):
                cover = _COVER if path.is_dir() else _Entry(("--ro-bind", os.devnull))
                self._entries.setdefault(target, cover)

    def _add_programs(self, mount: Mount, search_path: str) -> None:
        """Puts a mount's programs on PATH, and lets in the interpreter that they need."""
        if mount.target.name == "bin":
            self._programs.append(mount.target)
        for name in ("bin", ".bin"):
            if os.access(mount.source / name, os.X_OK):
                self._programs.append(mount.target / name)
        if os.access(mount.source / "pyvenv.cfg", os.F_OK):
            self._environment.setdefault("VIRTUAL_ENV", str(mount.target))
            if python := python_of(mount.source):
                self._add_interpreter(python)
        if mount.target.name == "node_modules" and (node := node_on(search_path)):
            self._add_interpreter(node)
            self._programs.append(node.program.parent)

    def _add_interpreter(self, interpreter: Interpreter) -> None:
        prefix = interpreter.program.parents[1]
        parts = [Path(os.path.realpath(p)) for p in (interpreter.program, *interpreter.libraries)]
        if self._checkout and prefix.is_relative_to(self._checkout):
            return  # The branch may have made it.
        if any(prefix not in part.parents or self._private.objection_to(part) for part in parts):
            return
        for part in parts:
            if not self._is_shown(part):
                self._add_mount(Mount(part, part))
        for name in (*interpreter.names, *interpreter.libraries):
            self._add_links(name)

    def _add_links(self, path: Path) -> None:
        """Repeats the links that lead from a path to something that has been let in."""
        for link, target in links_on_the_way(path).items():
            is_in_the_copy = link.is_relative_to(self.top)
            if not (is_in_the_copy or self._is_shown(link)):
                self._entries.setdefault(link, _Entry(("--symlink", target)))

    def _is_shown(self, path: Path) -> bool:
        """Whether a path is in something that has been let in, and is not covered up."""
        nearest = next(
            (self._entries[p] for p in (path, *path.parents) if p in self._entries), None
        )
        return nearest is not None and not nearest.is_empty


def _overlay(source: Path) -> _Entry:
    return _Entry(("--overlay-src", source, "--tmp-overlay"))


def _place_of_copy(checkout: Path | None) -> Path:
    """Returns the checkout's own path, which an editable install names, unless that is taken."""
    taken = (*map(Path, (*_SYSTEM, "/etc", "/usr/local")), *TEMPORARY)
    if checkout is None or any(path.is_relative_to(checkout) for path in taken):
        return Path("/repo")
    return checkout
