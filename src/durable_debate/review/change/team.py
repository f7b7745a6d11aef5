"""Reads a team's settings and rules from the base, where a change cannot rewrite them."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from pydantic import field_validator

from durable_debate.models import left_out
from durable_debate.models.errors import BadInputError
from durable_debate.models.frozen import Strict
from durable_debate.models.review import Severity
from durable_debate.models.review_scope import ReviewText
from durable_debate.snapshots.git_command import Git
from durable_debate.snapshots.walk import Exclusions, printable
from durable_debate.system.files import decode, parse_toml

SETTINGS_FILE = ".debate.toml"
_RULE_FILES = ("review.md", "agents.md", "claude.md")
"""A folder's rules are in the first of these that it has."""
_MOST_RULE_BYTES = 1_000_000


class ReviewSettings(Strict):
    """What is reviewed, and how strictly. Nothing here may name an agent, or cost money."""

    fail_on: Severity | None = None
    allow_gaps: bool | None = None
    exclude: list[str] = []

    @field_validator("fail_on", mode="before")
    @classmethod
    def _may_have_capitals(cls, severity: object) -> object:
        return severity.lower() if isinstance(severity, str) else severity

    @field_validator("exclude", mode="before")
    @classmethod
    def _may_be_one_glob(cls, globs: object) -> object:
        return [globs] if isinstance(globs, str) else globs


class _SettingsFile(Strict):
    review: ReviewSettings = ReviewSettings()


def governs_reviews(path: str) -> bool:
    """Whether a file decides how later changes are judged. The base cannot exclude it."""
    name = PurePosixPath(path).name.lower()
    return name in (*_RULE_FILES, SETTINGS_FILE, ".gitattributes", ".gitignore")


class Team:
    """What one commit asks of the reviews of changes to it. Its methods block."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git, self._commit = git, commit
        text = self._text(SETTINGS_FILE)
        self.has_settings = text is not None
        try:
            self.settings = parse_toml(text or "", SETTINGS_FILE, _SettingsFile).review
            self._exclusions = Exclusions(self.settings.exclude)
        except BadInputError as error:
            cause = str(error).rstrip(".")
            raise BadInputError(
                f"the settings of the base ({commit[:10]}) cannot be used. {cause}. "
                "Until they are mended there, review the output of `git diff` as a given diff."
            ) from None

    def why_not_wanted(self, path: str) -> str | None:
        is_excluded = self._exclusions.match(path) and not governs_reviews(path)
        return left_out.EXCLUDED_BY_TEAM if is_excluded else None

    def rules_for(self, paths: Iterable[str], exclusions: Exclusions) -> list[ReviewText]:
        """Returns the rules of the root and of these files' folders, the outermost first."""
        folders = {PurePosixPath(), *(f for path in paths for f in PurePosixPath(path).parents)}
        candidates = [
            path
            for path in map(PurePosixPath, self._files())
            if path.parent in folders and _is_a_rule_file(path) and not exclusions.match(str(path))
        ]
        candidates.sort(key=lambda path: (path.parent.parts, _RULE_FILES.index(path.name.lower())))
        rules: dict[PurePosixPath, ReviewText] = {}
        for path in candidates:
            if path.parent not in rules and (text := self._text(str(path)) or "").strip():
                rules[path.parent] = ReviewText(name=printable(path.as_posix()), text=text)
        return list(rules.values())

    def _files(self) -> list[str]:
        return self._git.names("ls-tree", "-z", "-r", "--name-only", "--full-tree", self._commit)

    def _text(self, path: str) -> str | None:
        """Returns a file of the commit. A link is followed, but never out of the repository."""
        if not path.isprintable():
            return None
        asked = f"{self._commit}:{path}\n".encode()
        reply = self._git.run("cat-file", "--batch", "--follow-symlinks", stdin=asked)
        heading, _, content = reply.partition(b"\n")
        if heading.endswith(b" missing") and path in self._files():
            raise BadInputError(
                f"this clone lacks the base's {path}. Run `git show {self._commit[:12]}:{path}` "
                "once, which fetches it, and then review again."
            )
        if heading.split()[1:2] != [b"blob"]:
            return None
        if len(content) > _MOST_RULE_BYTES:
            raise BadInputError(f"{path} of the base has over {_MOST_RULE_BYTES:,} bytes.")
        return decode(content.removesuffix(b"\n"))


def _is_a_rule_file(path: PurePosixPath) -> bool:
    """Below the root the name must be in capitals: `docs/review.md` is a page about reviews."""
    is_at_the_root = len(path.parts) == 1
    return path.name.lower() in _RULE_FILES and (is_at_the_root or path.stem.isupper())
