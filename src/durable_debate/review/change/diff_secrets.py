"""Masks the keys in a file's diff, and reports the keys and credentials that it adds."""

from dataclasses import replace
from hashlib import sha256

from durable_debate.files import credentials
from durable_debate.masking import private_keys
from durable_debate.masking.marks import with_marks
from durable_debate.masking.texts import find_keys
from durable_debate.models.review import PRODUCT, Claim
from durable_debate.review.change.diffs import FileDiff, Hunk, Row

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
        self._masked_lines: dict[str, str] = {}
        self._certain: dict[str, dict[str, str]] = {}
        """By line: each value in it that is surely a key, with its kind."""
        wholes = [self._whole_before(whole), whole] if whole else []
        for text in dict.fromkeys([self._old, shown, *wholes]):
            self._search(text)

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
            hunks.append(Hunk(numbers + mark + self._masked_context(context), rows))
        return replace(self._file, hunks=hunks)

    def finding(self, content: bytes | None) -> Claim | None:
        """Returns a finding if the change adds a key, or credentials. It quotes nothing."""
        file = self._file
        added = [row for row in self._rows if row.sign == "+"]
        new_keys = [
            (row.line, kind, value)
            for row in added
            for value, kind in self._certain.get(row.text, {}).items()
            if value not in self._old
        ]
        if new_keys:
            line, kind, _ = new_keys[0]
            title = "Adds a private key" if kind == private_keys.KIND else f"Adds a key ({kind})"
            secret = "".join(value for _, _, value in new_keys).encode(errors="replace")
            return self._claim(title, line, secret)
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
        either = self._new or self._old
        masked = with_marks(either, private_keys.private_keys(either))
        is_a_key = is_whole and private_keys.is_only_private_keys(masked)
        return is_a_key or credentials.may_hold_credentials(path, text)

    def _whole_before(self, whole: str) -> str:
        """Returns the file before the change. What tells a removed key may lie outside its hunk."""
        added = {row.line for row in self._rows if row.sign == "+"}
        kept = [(n, line) for n, line in enumerate(whole.split("\n"), 1) if n not in added]
        removed = [(row.line, row.text) for row in self._rows if row.sign == "-"]
        return "\n".join(line for _, line in sorted([*removed, *kept], key=lambda pair: pair[0]))

    def _search(self, text: str) -> None:
        keys = find_keys(text, self._file.path, has_whole_files=True)
        for line, masked in zip(text.split("\n"), with_marks(text, keys).split("\n"), strict=True):
            if line != masked:
                self._masked_lines[line] = masked
        for key in (key for key in keys if key.is_certain):
            start, end = text.rfind("\n", 0, key.start) + 1, text.find("\n", key.end)
            line = text[start : end if end >= 0 else None]
            self._certain.setdefault(line, {})[text[key.start : key.end]] = key.kind

    def _masked_row(self, row: Row) -> str:
        """A hunk may show the middle of a key without its markers."""
        if masked := self._masked_lines.get(row.text):
            return masked
        if self._has_whole:
            return row.text
        return with_marks(row.text, private_keys.possible_key_lines(row.text))

    def _masked_context(self, context: str) -> str:
        """Masks the earlier line that a hunk's heading repeats, and may have cut short."""
        start = context.strip()
        for line, masked in self._masked_lines.items():
            if line.strip() == start or (len(context.encode()) >= 78 and line.startswith(start)):
                return f" {masked[:200]}"
        return private_keys.mask_base64(context)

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
