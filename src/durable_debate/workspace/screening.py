"""Takes out of a diff what seats must not see, or could not review, and keeps account of it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from durable_debate.models import left_out
from durable_debate.models.review import PRODUCT, Claim
from durable_debate.models.stored_text import ref_of
from durable_debate.system.files import decode_source
from durable_debate.workspace.credentials import holds_credentials
from durable_debate.workspace.diffs import FileDiff, Hunk, Row
from durable_debate.workspace.file_text import MAX_FILE_BYTES, control_characters
from durable_debate.workspace.keys import KnownKeys, is_only_keys, mask_keys
from durable_debate.workspace.packs import is_plain_path
from durable_debate.workspace.walk import Exclusions, printable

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
_DIGEST_CHARS = 4
"""Enough to tell that a secret has changed, and too few to check a guess at it."""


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
    ) -> None:
        """`folder` and `overlay` have the whole files, which show what a hunk may not."""
        self._exclusions, self._folder, self._overlay = Exclusions(exclude), folder, overlay or {}
        self.skipped: dict[str, str] = {}
        """By path: why, in words that complete a sentence that starts with the path."""
        self.secrets: list[Claim] = []
        """A finding for each file to which the change adds a key, or that is for credentials."""

    def kept(self, files: Iterable[FileDiff]) -> str:
        """Returns the diff of the files that pass, with their private keys masked."""
        return "".join(passed.text for file in files if (passed := self._screened(file)))

    def skip(self, path: str, why: str) -> None:
        self.skipped[path if path.isprintable() else repr(printable(path))] = why

    def why_not_wanted(self, path: str) -> str | None:
        """Returns why a path needs no review, if the user or the list of lock files says so."""
        if self._exclusions.match(path):
            return left_out.EXCLUDED
        is_listed = any(fnmatchcase(path.rpartition("/")[2], name) for name in _GENERATED_NAMES)
        return left_out.GENERATED if is_listed else None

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
        why = self.skipped.get(file.path) or self.why_not_wanted(file.path)
        why_not_before = file.old_path and self.why_not_wanted(file.old_path)
        if why and file.old_path and not why_not_before:
            self.skip(file.old_path, f"was moved to a file that {why}")
        elif why_not_before and not why:
            why = f"was renamed from a file that {why_not_before}"
        if not why:
            content = None if file.is_deleted else self.content(file.path)
            whole = "" if content is None or file.is_withheld else decode_source(content)
            if not (why := self._why_secret(file, whole) or _why_unfit(file, content)):
                return self._masked(file, whole)
        self.skip(file.path, why)
        return None

    def _why_secret(self, file: FileDiff, whole: str) -> str | None:
        new = whole or "\n".join(file.new_lines.values())
        old = "\n".join(row.text for row in file.rows if row.sign != "+")
        if file.old_path and holds_credentials(file.old_path, old or new):
            return f"was renamed from a file that {left_out.SECRET}"
        is_whole = whole or file.is_added or file.is_deleted
        holds_a_key = is_whole and is_only_keys(mask_keys(new or old))
        is_secret = holds_a_key or holds_credentials(file.path, new)
        if is_secret and (file.is_added or file.old_path) and (new.strip() or file.is_withheld):
            self._report(file, "Adds a file that may hold credentials", 1, "", new)
        elif is_secret and (added := _added_keys(file, KnownKeys([whole, new, old]))):
            self._report(file, "Adds a private key", added[0].line, "", new)
        return left_out.SECRET if is_secret or holds_credentials(file.path, old) else None

    def _masked(self, file: FileDiff, whole: str) -> FileDiff:
        sides = ("\n".join(row.text for row in file.rows if row.sign != sign) for sign in "+-")
        keys = KnownKeys([whole, *sides])
        if added := _added_keys(file, keys):
            first, secret = added[0], "".join(row.text for row in added)
            self._report(file, "Adds a private key", first.line, keys.mask(first.text), secret)

        def shown(line: str) -> str:
            return keys.mask(line).replace("\0", "␀")

        hunks = []
        for hunk in file.hunks:
            numbers, mark, context = hunk.heading.partition(" @@")  # Git repeats an earlier line.
            rows = [row._replace(text=shown(row.text)) for row in hunk.rows]
            hunks.append(Hunk(numbers + mark + shown(context), rows))
        return replace(file, hunks=hunks)

    def _report(self, file: FileDiff, title: str, line: int, quote: str, secret: str) -> None:
        explanation = (
            "Whoever can read the repository, or its history, could use it. The seats were not "
            "shown it. Take it out of the change, and replace it if it was ever pushed. If it is "
            "made up or public, dismiss this finding."
        )
        self.secrets.append(
            Claim(
                seat=PRODUCT,
                title=title,
                severity="high",
                path=file.path,
                start_line=line,
                end_line=line,
                quote=quote[:500],
                verified=True,
                explanation=explanation,
                file_digest=ref_of(secret)[:_DIGEST_CHARS],
            )
        )


def _why_unfit(file: FileDiff, content: bytes | None) -> str | None:
    if any(map(_GITLINK.fullmatch, file.header)):
        return left_out.SUBMODULE
    if not (file.path.isprintable() or is_plain_path(file.path)):
        return left_out.ODD_NAME
    if file.is_withheld:
        is_no_text = _MEDIA.search(file.path) if content is None else is_binary(content)
        return left_out.BINARY if is_no_text else left_out.WITHHELD
    return None


def _added_keys(file: FileDiff, keys: KnownKeys) -> list[Row]:
    """Returns the lines that add part of a key. A key that only moves within its file is old."""
    rows = file.rows if keys else []
    removed = {piece for row in rows if row.sign == "-" for piece in keys.pieces_in(row.text)}
    return [row for row in rows if row.sign == "+" and set(keys.pieces_in(row.text)) - removed]
