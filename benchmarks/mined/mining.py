"""Finds the commits of a repository that fix a bug and add a test, and ones that seem clean."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from durable_debate.snapshots.git_command import PLAIN_PATCH, Git

MOST_CHANGED_LINES = 100
LATER_COMMITS = 50
"""How many commits must follow one before it can be presumed clean."""

FIX_WORDS = r"\b(fix(e[sd])?|bug(fix)?|hotfix|regression)\b"
_REVERT = re.compile(r"\brevert", re.I)
_TEST_PATH = re.compile(
    r"(^|/)(?i:tests?|specs?|__tests__|testdata|fixtures|e2e)/"
    r"|(^|/)(test[_.-]|tests\.|conftest\.)[^/]*$|[._-](test|spec)s?\.\w+$|[a-z]Tests?\.\w+$"
)
_OTHER_PATH = re.compile(
    r"(^|/)(\.|(docs?|news|changes|changelogs?(\.d)?|newsfragments|release-?notes)/)"
    r"|\.(md|mdx|rst|txt|adoc|lock|toml|ini|cfg|config\.\w+)$|-lock\.\w+$|(^|/)package\.json$"
    r"|(^|/)(changes|changelog|history|news|authors|readme)(\.(html|json|xml|ya?ml))?$",
    re.I,
)
_INLINE_TEST = re.compile(rb"^\+\s*(>>> |#\[(\w+::)?test\])", re.M)


@dataclass(frozen=True)
class ChangedFile:
    path: str
    added: int
    removed: int
    is_text: bool
    """False for a binary file, a link and a submodule."""

    @property
    def role(self) -> Literal["test", "code", "other"]:
        """`other` is documentation, a changelog, the settings of a tool, or a hidden file."""
        if _TEST_PATH.search(self.path):
            return "test"
        return "other" if _OTHER_PATH.search(self.path) else "code"


@dataclass(frozen=True)
class Commit:
    """A commit that changes a little code and adds to a test."""

    id: str
    parent: str
    subject: str
    code: tuple[ChangedFile, ...]
    tests: tuple[ChangedFile, ...]

    @property
    def name(self) -> str:
        return self.id[:10]


class History:
    """The commits that lead to HEAD, newest first. It only reads the repository."""

    def __init__(self, git: Git, fix_words: str = FIX_WORDS) -> None:
        self._git, self._fix_words = git, re.compile(fix_words, re.I)
        listed = git.run("rev-list", "--no-merges", "--min-parents=1", "--format=%P %s", "HEAD")
        self._entries: list[tuple[str, str, str]] = re.findall(
            r"^commit (\w+)\n(\w+) (.*)$", listed.decode(errors="replace"), re.M
        )

    def fixes(self) -> Iterator[Commit]:
        """Yields those whose subject says that they fix something. A backport comes only once."""
        seen: set[bytes] = set()
        for entry in self._entries:
            is_a_fix = self._fix_words.search(entry[2]) and not _REVERT.search(entry[2])
            if is_a_fix and (commit := self._with_code_and_test(*entry)):
                patch = self._code_patch(commit)
                edit = b"".join(b"".join(re.findall(rb"^[-+].*", patch, re.M)).split())
                if edit not in seen and not _INLINE_TEST.search(patch):
                    seen.add(edit)
                    yield commit

    def presumably_clean(self) -> Iterator[Commit]:
        """Yields older ones that are no fix, and whose added code is all still there at HEAD."""
        for entry in self._entries[LATER_COMMITS:]:
            if self._fix_words.search(entry[2]) or _REVERT.search(entry[2]):
                continue
            commit = self._with_code_and_test(*entry)
            adding = [file for file in commit.code if file.added] if commit else []
            if commit and adding and all(self._has_lasted(commit, file) for file in adding):
                yield commit

    def _with_code_and_test(self, id: str, parent: str, subject: str) -> Commit | None:
        files = list(self._changed_files(parent, id))
        code = tuple(file for file in files if file.role == "code")
        tests = tuple(file for file in files if file.role == "test")
        is_small = 0 < sum(file.added + file.removed for file in code) <= MOST_CHANGED_LINES
        if is_small and all(file.is_text for file in code) and any(file.added for file in tests):
            return Commit(id, parent, subject, code, tests)
        return None

    def _changed_files(self, old: str, new: str) -> Iterator[ChangedFile]:
        asked = ("diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat")
        fields = self._git.names(*asked, old, new)
        count = len(fields) // 3  # Each file has its modes and path, and further on its counts.
        for modes, counts in zip(fields[: 2 * count : 2], fields[2 * count :], strict=True):
            added, removed, path = counts.split("\t", 2)
            is_regular = all(mode[:3] in ("100", "000") for mode in modes[1:].split()[:2])
            if is_regular and added != "-":
                yield ChangedFile(path, int(added), int(removed), is_text=True)
            else:
                yield ChangedFile(path, 0, 0, is_text=False)

    def _code_patch(self, commit: Commit) -> bytes:
        paths = [f":(literal){file.path}" for file in commit.code]
        return self._git.run("diff-tree", *PLAIN_PATCH, commit.parent, commit.id, "--", *paths)

    def _has_lasted(self, commit: Commit, file: ChangedFile) -> bool:
        """Whether `git blame` still gives the commit as many lines as it added to the file."""
        asked = ("blame", "--porcelain", "--no-textconv", "--ignore-revs-file=")
        blame = self._git.optional_line(*asked, f"{commit.parent}..HEAD", "--", file.path) or ""
        return len(re.findall(rf"^{commit.id} ", blame, re.M)) >= file.added


def content(git: Git, commit: str, path: str) -> bytes | None:
    """Returns a file as a commit has it, or None if the commit has no such file."""
    blob = git.optional_line("rev-parse", "--verify", "--quiet", f"{commit}:{path}")
    return git.run("cat-file", "blob", blob) if blob else None
