"""The paths on this machine that no command may see."""

import os
import pwd
from contextlib import suppress
from pathlib import Path

from durable_debate.settings import Settings

_NAMING_CREDENTIALS = (
    "AWS_SHARED_CREDENTIALS_FILE",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "TEMPORAL_CONFIG_FILE",
    "TEMPORAL_TLS_CLIENT_KEY_PATH",
)
"""Variables whose value is the path of a key, or of a folder with one."""
_LOCAL_CONFIG = ("/usr/etc", "/usr/local/etc")
"""These are what /etc is, for programs that were installed by hand."""


class PrivatePaths:
    """All of its paths are real ones, with no link in them. Making it blocks."""

    def __init__(self, settings: Settings, copies: Path) -> None:
        homes = [settings.environ.get("HOME")]
        with suppress(KeyError):  # A container's user may have no entry.
            homes.append(pwd.getpwuid(os.getuid()).pw_dir)
        self._homes = _real(*homes)
        store = None if settings.store.startswith("s3:") else settings.store
        self._debates = _real(settings.home, store, copies)
        self._keys = _real(
            settings.config_path,
            settings.home / ".env",
            settings.encryption.key_file,
            *map(settings.env.get, _NAMING_CREDENTIALS),
        )
        others = _real(settings.cache, *settings.file.repos.values(), *_LOCAL_CONFIG)
        self._all = self._homes | self._debates | self._keys | others

    def objection_to(self, folder: Path) -> str | None:
        """Returns why a real path must not be let in, if so."""
        if any(home.is_relative_to(folder) for home in self._homes):
            return "would show your whole home"
        if any(own.is_relative_to(folder) or folder.is_relative_to(own) for own in self._debates):
            return "would show the data of other debates"
        if any(folder.is_relative_to(key) for key in self._keys):
            return "would show the config or a key"
        return None

    def within(self, folder: Path) -> list[Path]:
        """Returns those that lie in a real folder, and so have to be covered up."""
        return sorted(p for p in self._all if folder in p.parents and os.access(p, os.F_OK))


def _real(*paths: str | Path | None) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths if path}
