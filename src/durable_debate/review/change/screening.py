"""Takes out of a diff what seats must not see, or could not review, and keeps account of it."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from durable_debate.files.credentials import is_source
from durable_debate.files.reading import MAX_FILE_BYTES, control_characters
from durable_debate.models import left_out
from durable_debate.models.review import Claim
from durable_debate.models.review_scope import MOST_SKIPPED
from durable_debate.review.change.diff_secrets import DiffSecrets
from durable_debate.review.change.diffs import FileDiff
from durable_debate.snapshots.packs import is_plain_path
from durable_debate.snapshots.walk import Exclusions, printable
from durable_debate.system.files import decode_source

_GENERATED_NAMES = (
    *("*.lock", "*.lockb", "*.lockfile", "package-lock.json", "npm-shrinkwrap.json", "go.sum"),
    *("pnpm-lock.yaml", "packages.lock.json", "Package.resolved", ".terraform.lock.hcl"),
    *("*.min.js", "*.min.mjs", "*.min.css", "*.js.map", "*.css.map"),
)
_MEDIA = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|ico|icns|bmp|tiff?|pdf|woff2?|[ot]tf|eot|mp[34]|wav|ogg|webm"
    r"|mov|zip|gz|tgz|bz2|xz|zst|jar|docx|xlsx|pptx)$",
    re.I,
)
"""Taken to be binary where a diff says so, and the file is not at hand to tell."""
_GITLINK = re.compile(r"(?:index \S+|(?:new|deleted) file mode) 160000")
_STRAY_CONTROLS = 4


def is_binary(content: bytes) -> bool:
    """Whether a file is binary. A few stray bytes do not make it so, though they do for git."""
    text = decode_source(content)
    is_mostly_text = control_characters(text) <= max(len(text) // 50, _STRAY_CONTROLS)
    return content.startswith(b"%PDF-") or not is_mostly_text


class DiffScreen:
    """Its methods block."""

    def __init__(
        self,
        exclude: Sequence[str] = (),
        folder: Path | None = None,
        overlay: Mapping[str, bytes | None] | None = None,
        *,
        show_keys: bool = False,
        spares: Callable[[str], str | None] = lambda path: None,
    ) -> None:
        """`folder` and `overlay` have the whole files, which show what a hunk may not.

        `spares` says why a path needs no review, for reasons other than `exclude`.
        """
        self._exclusions, self._folder, self._overlay = Exclusions(exclude), folder, overlay or {}
        self._show_keys, self._spares = show_keys, spares
        self.skipped: dict[str, str] = {}
        """By path: why, in words that complete a sentence that starts with the path."""
        self.secrets: list[Claim] = []
        """A finding for each file to which the change adds a key, or that is for credentials."""

    def kept(self, files: Iterable[FileDiff]) -> str:
        """Returns the diff of the files that pass, with their keys masked."""
        text = "".join(passed.text for file in files if (passed := self._screened(file)))
        return text.replace("\0", "␀")

    def skip(self, path: str, why: str) -> None:
        self.skipped[path if path.isprintable() else repr(printable(path))] = why

    def why_not_wanted(self, path: str) -> str | None:
        """Returns why a path needs no review, if the user or the team says so, or its name does."""
        if self._exclusions.match(path):
            return left_out.EXCLUDED
        is_listed = any(fnmatchcase(path.rpartition("/")[2], name) for name in _GENERATED_NAMES)
        return self._spares(path) or (left_out.GENERATED if is_listed else None)

    def content(self, path: str) -> bytes | None:
        """Returns a file as the change leaves it, if it is at hand. One over the limit is cut."""
        if path in self._overlay or not (self._folder and is_plain_path(path)):
            return self._overlay.get(path)
        file = self._folder / path
        if not os.path.isfile(file) or file.is_symlink():  # noqa: PTH113 - never raises.
            return None
        try:
            with file.open("rb") as stream:
                return stream.read(MAX_FILE_BYTES + 1)
        except OSError:
            return None

    def _screened(self, file: FileDiff) -> FileDiff | None:
        slash = "/" if _is_a_submodule(file) else ""  # A glob may name it as a folder.
        why = self.skipped.get(file.path) or self.why_not_wanted(file.path + slash)
        why_not_before = file.old_path and self.why_not_wanted(file.old_path)
        if why and file.old_path and not why_not_before:
            self.skip(file.old_path, f"was moved to a file that {why}")
        elif why_not_before and not why:
            why = f"was renamed from a file that {why_not_before}"
        if not why:
            content = None if file.is_deleted else self.content(file.path)
            is_text = content is not None and not file.is_withheld
            secrets = DiffSecrets(file, decode_source(content or b"") if is_text else None)
            self.secrets += filter(None, [secrets.finding(content)])
            if not (why := _why_secret(file, secrets) or _why_unfit(file, content)):
                return file if self._show_keys else secrets.masked()
        self.skip(file.path, why)
        return None


def within_limit(skipped: dict[str, str]) -> dict[str, str]:
    """Returns the skipped files, with those past the limit counted by their reason."""
    if len(skipped) <= MOST_SKIPPED:
        return skipped
    entries = sorted(skipped.items(), key=lambda entry: left_out.needs_no_review(entry[1]))
    named = MOST_SKIPPED - 100
    rest = Counter(why for _, why in entries[named:])
    counted = {f"({n:,} more, each of which {why})": why for why, n in rest.most_common(100)}
    return dict(entries[:named]) | counted


def why_binary(path: str) -> str:
    """Returns why a binary file is left out. A few bytes must not take code past the review."""
    return left_out.BINARY_SOURCE if is_source(path) else left_out.BINARY


def _why_secret(file: FileDiff, secrets: DiffSecrets) -> str | None:
    if secrets.is_for_credentials:
        return left_out.SECRET
    if not secrets.was_for_credentials:
        return None
    if file.old_path:
        return f"was renamed from a file that {left_out.SECRET}"
    return left_out.DELETED_SECRET if file.is_deleted else left_out.SECRET


def _is_a_submodule(file: FileDiff) -> bool:
    return any(map(_GITLINK.fullmatch, file.header))


def _why_unfit(file: FileDiff, content: bytes | None) -> str | None:
    if _is_a_submodule(file):
        return left_out.SUBMODULE
    if not (file.path.isprintable() or is_plain_path(file.path)):
        return left_out.ODD_NAME
    if file.is_withheld:
        is_no_text = _MEDIA.search(file.path) if content is None else is_binary(content)
        return why_binary(file.path) if is_no_text else left_out.WITHHELD
    return None
