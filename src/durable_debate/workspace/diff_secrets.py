"""Masks the private keys in a file's diff, and reports the keys and credentials that it adds."""

from dataclasses import replace
from hashlib import sha256

from durable_debate.models.review import PRODUCT, Claim
from durable_debate.workspace import credentials, keys
from durable_debate.workspace.diffs import FileDiff, Hunk, Row

_DIGEST_CHARS = 4
"""Enough to tell that a secret has changed, and too few to check a guess at it."""
_EXPLANATION = (
    "Whoever can read the repository, or its history, could use it. The seats were not shown it. "
    "Take it out of the change, and replace it if it was ever pushed. If it is made up or public, "
    "dismiss this finding."
)


class DiffSecrets:
    def __init__(self, file: FileDiff, whole: str | None) -> None:
        """`whole`: the file after the change, if it is at hand."""
        self._file, self._rows, self._has_whole = file, file.rows, whole is not None
        self._old, shown = ("\n".join(r.text for r in self._rows if r.sign != s) for s in "+-")
        self._new = whole or shown
        self._masked_lines = {
            line: masked
            for text in (self._old, shown, whole or "")
            for line, masked in zip(text.split("\n"), keys.mask_keys(text).split("\n"), strict=True)
            if line != masked
        }

    @property
    def was_for_credentials(self) -> bool:
        path, text = self._file.old_path or self._file.path, self._old or self._new
        return not self._file.is_added and self._is_for_credentials(path, text)

    @property
    def is_for_credentials(self) -> bool:
        return not self._file.is_deleted and self._is_for_credentials(self._file.path, self._new)

    def masked(self) -> FileDiff:
        hunks = []
        for hunk in self._file.hunks:
            numbers, mark, context = hunk.heading.partition(" @@")  # Git repeats an earlier line.
            rows = [row._replace(text=self._masked_row(row)) for row in hunk.rows]
            hunks.append(Hunk(numbers + mark + keys.mask_base64(context), rows))
        return replace(self._file, hunks=hunks)

    def finding(self, content: bytes | None) -> Claim | None:
        """Returns a finding if the change adds a key, or credentials. It quotes nothing."""
        file = self._file
        removed = {w for row in self._rows if row.sign == "-" for w in keys.base64_in(row.text)}
        added = [row for row in self._rows if row.sign == "+"]
        of_keys = [row for row in added if row.text in self._masked_lines]
        if new_keys := [row for row in of_keys if keys.base64_in(row.text) - removed]:
            secret = "".join(row.text for row in new_keys).encode(errors="replace")
            return self._claim("Adds a private key", new_keys[0].line, secret)
        if not self.is_for_credentials:
            return None
        is_new = (file.is_added or file.old_path) and (self._new.strip() or file.is_withheld)
        is_certain = is_new and credentials.is_named_for_credentials(file.path)
        if not (is_certain or credentials.has_a_secret("\n".join(row.text for row in added))):
            return None
        line = added[0].line if added else 1
        return self._claim("Adds credentials", line, content or file.text.encode(errors="replace"))

    def _is_for_credentials(self, path: str, text: str) -> bool:
        is_whole = self._has_whole or self._file.is_added or self._file.is_deleted
        is_a_key = is_whole and keys.is_only_keys(keys.mask_keys(self._new or self._old))
        return is_a_key or credentials.may_hold_credentials(path, text)

    def _masked_row(self, row: Row) -> str:
        """A hunk may show the middle of a key without its markers."""
        if masked := self._masked_lines.get(row.text):
            return masked
        if self._has_whole:
            is_of_a_key = row.sign == "-" and bool(self._masked_lines)
        else:
            is_of_a_key = keys.is_like_a_keys_middle(row.text)
        return keys.mask_base64(row.text) if is_of_a_key else row.text

    def _claim(self, title: str, line: int, secret: bytes) -> Claim:
        return Claim(
            seat=PRODUCT,
            title=title,
            severity="high",
            path=self._file.path,
            start_line=line,
            end_line=line,
            verified=True,
            explanation=_EXPLANATION,
            file_digest=sha256(secret).hexdigest()[:_DIGEST_CHARS],
        )
