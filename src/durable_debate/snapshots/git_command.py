"""Runs git so that it changes nothing in a repository, and starts no program of a config's."""

import os
import subprocess
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from durable_debate.files.reading import MAX_FILE_BYTES
from durable_debate.models.errors import BadInputError
from durable_debate.snapshots.walk import printable

_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    f"core.bigFileThreshold={MAX_FILE_BYTES}",
    "diff.suppressBlankEmpty=false",
)
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",  # A partial clone would fetch, through ssh or a credential helper.
    "GIT_ALLOW_PROTOCOL": "",  # The same for a git that does not know that variable.
    "GIT_DIFF_OPTS": "",
    "LC_ALL": "C",
}
_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
"""Git sets these for a hook. They mean the repository of the current folder, and no other."""
_FILTER_KEYS = ("clean", "smudge", "process", "required")
PLAIN_PATCH = ("--patch", "--unified=3", "--no-color", "--no-ext-diff", "--no-textconv")


def joined(fields: Iterable[str]) -> bytes:
    """Returns the input of a command that reads with `-z`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


class GitError(BadInputError):
    """A git command has failed."""


class Git:
    """The repository that holds a folder. Its methods block."""

    def __init__(self, folder: Path, *, create_as: str | None = None) -> None:
        """`create_as`: makes an empty repository there, with this hash function."""
        if not folder.is_dir():
            raise BadInputError(f"{printable(folder)} is not a folder.")
        self.root, self._settings = folder, list(_SETTINGS)
        foreign = () if folder.samefile(Path()) else _LOCATION
        self._env = {k: v for k, v in os.environ.items() if k not in foreign} | _ENVIRONMENT
        if create_as:
            self.run("init", "--quiet", "--template=", f"--object-format={create_as}")
        try:
            self.root = Path(self.line("rev-parse", "--show-toplevel"))
        except BadInputError as error:
            raise BadInputError(
                f"{error} Run this in a git repository, name one with --repo, or give --diff or -f."
            ) from None
        keys = self.names("config", "-z", "--list", "--name-only")
        self.filters = {key[7:].rpartition(".")[0] for key in keys if key.startswith("filter.")}
        """The names of the filters that are configured, and turned off here."""
        for name in self.filters:
            if "=" in name:
                raise BadInputError(f"git's filter {name!r} cannot be turned off. Use --diff.")
            self._settings += [f"filter.{name}.{key}=" for key in _FILTER_KEYS]

    @cached_property
    def empty_tree(self) -> str:
        return self.line("hash-object", "-t", "tree", "--stdin")

    @cached_property
    def is_shallow(self) -> bool:
        return self.line("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def branch(self) -> str | None:
        """The full name of the branch that is checked out."""
        name = self.optional_line("symbolic-ref", "--quiet", "HEAD")
        return name and printable(name)

    def branch_named(self, name: str) -> str | None:
        """Returns the full name of the branch that a commit's name stands for, if it is one."""
        full = self.optional_line("rev-parse", "--verify", "-q", "--symbolic-full-name", name) or ""
        return printable(full) if full.startswith(("refs/heads/", "refs/remotes/")) else None

    def holds(self, commit: str, ancestor: str) -> bool:
        """Whether the history of a commit has another, or that is the commit itself."""
        return self.optional_line("merge-base", "--is-ancestor", ancestor, commit) is not None

    def own_file(self, name: str) -> Path:
        """Returns where git keeps one of its own files, such as `index`."""
        return self.root / self.line("rev-parse", "--git-path", name)

    def run(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, worst_code: int = 0
    ) -> bytes:
        """Returns what git prints. `index`: a file to use in place of the repository's."""
        settings = [word for setting in self._settings for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", "--no-pager", *settings, *arguments],
                cwd=self.root,
                env=self._env | ({"GIT_INDEX_FILE": str(index)} if index else {}),
                input=stdin,
                capture_output=True,
                check=False,
            )
        except FileNotFoundError:
            raise BadInputError("git is not on PATH.") from None
        if not 0 <= done.returncode <= worst_code:
            said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise GitError(f"git {arguments[0]}: {said[-1000:].rstrip('.')}.")
        return done.stdout

    def line(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).removesuffix("\n")

    def optional_line(self, *arguments: str) -> str | None:
        try:
            return self.line(*arguments)
        except BadInputError:
            return None

    def names(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> list[str]:
        """Returns the fields that a command prints with `-z`."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, index=index)).split("\0")[:-1]

    def compare_files(self, old: Path, new: Path) -> bytes:
        """Returns the patch between two files that lie outside the repository."""
        asked = ("diff", "--no-index", "--text", *PLAIN_PATCH, "--", str(old), str(new))
        return self.run(*asked, worst_code=1)  # 1 says that they differ.

    def commit(self, ref: str) -> str | None:
        """Returns the commit that a name stands for. A name is never read as an option."""
        if ref.startswith(("-", "^")):
            return None
        found = self.optional_line("rev-parse", "--verify", "--quiet", ref)
        return found and self.optional_line("rev-parse", "--verify", "-q", f"{found}^{{commit}}")
