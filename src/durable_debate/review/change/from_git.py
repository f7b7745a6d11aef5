"""Reads the change to review from a git repository."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from durable_debate.files.credentials import is_named_for_credentials
from durable_debate.files.reading import UnusableError
from durable_debate.models import left_out
from durable_debate.models.errors import BadInputError
from durable_debate.models.review import Claim
from durable_debate.models.text import shorten
from durable_debate.review.change.attributes import filtered_now, left_out_by_base
from durable_debate.review.change.content_diff import compare
from durable_debate.review.change.diffs import FileDiff, parse_diff
from durable_debate.review.change.screening import DiffScreen
from durable_debate.snapshots.git_command import PLAIN_PATCH, Git, joined
from durable_debate.snapshots.walk import printable
from durable_debate.system.files import is_mostly_utf8

_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
_DEEPEN = "Run `git fetch --unshallow`, or check out with `fetch-depth: 0` in GitHub Actions."
_PATCH = (
    *PLAIN_PATCH,
    *("--find-renames", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
    "--ignore-submodules=dirty",  # To look inside one, git would run with that one's config.
)


@dataclass(frozen=True)
class Change:
    root: Path
    base: str
    """The commit that the diff starts from, or the empty tree before the first commit."""
    checkout: str
    """The repository and its branch, in words."""
    source: str
    """What was compared, in words."""
    diff: str
    skipped: dict[str, str]
    secrets: list[Claim]
    """A finding for each key or credential file that it adds."""
    overlay: dict[str, bytes | None]
    """What turns the working tree into the content under review, for `freeze`."""


def read_change(
    folder: Path,
    base: str | None = None,
    *,
    staged: bool = False,
    exclude: Sequence[str] = (),
    encoding: str | None = None,
    show_keys: bool = False,
) -> Change:
    """Returns what has changed in the whole repository that holds a folder. It blocks.

    Args:
        base: The diff starts at the merge base with this. Default: the default branch, or
            HEAD with `staged`.
        staged: The diff ends at the index, and not at the working tree.
    """
    git = Git(folder)
    start, named = _start(git, base, staged)
    overlay = _index_overlay(git) if staged else {}
    screen = DiffScreen(exclude, git.root, overlay, show_keys=show_keys)
    try:
        patch = (
            git.run("diff-index", "--cached", *_PATCH, start, "--")
            if staged
            else _working_tree_patch(git, start, screen)
        )
        files = _parsed(patch, encoding, screen)
        diff = screen.kept(_reviewable(git, start, files, screen, staged, encoding))
    except BadInputError:
        if not git.optional_line("config", "--get-regexp", r"^remote\..*\.promisor$"):
            raise
        raise BadInputError(
            "this is a partial clone, which lacks the files as they were before the change. Run "
            f"`git diff {'--cached ' * staged}{start[:12]}` once, which fetches them, and then "
            "review again."
        ) from None
    source = f"{'the staged changes' if staged else 'the working tree'} against {named}"
    overlay |= dict.fromkeys(overlay.keys() & _ignored(git)) if overlay else {}
    return Change(
        git.root, start, _checkout(git), source, diff, screen.skipped, screen.secrets, overlay
    )


def _checkout(git: Git) -> str:
    """Returns "shop on main", or "shop at 3fa9c1d2e4" where no branch is checked out."""
    name = shorten(printable(git.root.name), 60)
    if branch := git.optional_line("symbolic-ref", "--quiet", "HEAD"):
        return f"{name} on {shorten(printable(branch).removeprefix('refs/heads/'), 100)}"
    return f"{name} at {str(git.commit('HEAD'))[:10]}"


def _start(git: Git, base: str | None, staged: bool) -> tuple[str, str]:
    """Returns where the diff starts, and that in words."""
    head, nothing = git.commit("HEAD"), git.line("hash-object", "-t", "tree", "--stdin")
    if base == nothing or (base is None and not head):
        return nothing, "an empty repository"
    shallow = git.line("rev-parse", "--is-shallow-repository") == "true"
    if base is None:
        base = "HEAD" if staged else _default_branch(git)
    if base is None:
        if shallow or git.line("remote"):  # Else committed work would pass unseen.
            deepen = f" This clone is shallow. {_DEEPEN}" if shallow else ""
            raise BadInputError(f"the default branch is not known. Name it with --base.{deepen}")
        return str(head), f"HEAD ({str(head)[:10]}), as there is no default branch"
    if not (commit := git.commit(base)):
        advice = f"This clone is shallow. {_DEEPEN}" if shallow else "Fetch it, or name another."
        raise BadInputError(f"the base {printable(base)!r} is not a commit here. {advice}")
    if not (start := git.optional_line("merge-base", commit, "HEAD")):
        advice = f"This clone is shallow. {_DEEPEN}" if shallow else "Name another with --base."
        raise BadInputError(f"{printable(base)} and HEAD have no commit in common. {advice}")
    if base == start:
        return start, f"commit {start[:10]}"
    name = printable(base).removeprefix("refs/heads/").removeprefix("refs/remotes/")[:200]
    return start, f"{name} ({'merge base ' * (start != commit)}{start[:10]})"


def _default_branch(git: Git) -> str | None:
    """Prefers a remote's, so that on the default branch the commits not yet pushed count."""
    remotes = sorted(git.line("remote").split(), key=lambda name: name != "origin")
    folders = [*(f"refs/remotes/{remote}" for remote in remotes), "refs/heads"]
    names = ["HEAD", *_DEFAULT_BRANCHES, git.optional_line("config", "init.defaultBranch")]
    wanted = [f"{folder}/{name}" for folder in folders for name in names if name]
    listed = git.line("for-each-ref", "--format=%(refname) %(symref)", *wanted).splitlines()
    targets = dict(line.split(" ", 1) for line in listed)
    return next((targets[ref] or ref for ref in wanted if ref in targets), None)


def _working_tree_patch(git: Git, start: str, screen: DiffScreen) -> bytes:
    """Enters the untracked files in a copy of the index, so that git sees them, and renames."""
    empty, entries = git.line("hash-object", "--stdin"), []
    for path in git.names("ls-files", "-z", "--others", "--exclude-standard"):
        if why := screen.why_not_wanted(path) or _why_git_cannot_read(git.root, path):
            screen.skip(path.rstrip("/"), why)
        else:
            entries.append(f"100644 {empty}\t{path}")
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        if (own := git.root / git.line("rev-parse", "--git-path", "index")).exists():
            shutil.copy2(own, index)  # With its time, by which git knows which entries to doubt.
        git.run("update-index", "-z", "--index-info", stdin=joined(entries), index=index)
        return git.run("diff-index", *_PATCH, start, "--", index=index)


def _why_git_cannot_read(root: Path, path: str) -> str | None:
    if path.endswith("/"):
        return left_out.SUBMODULE
    is_readable = (root / path).is_symlink() or os.access(root / path, os.R_OK)
    return None if is_readable else left_out.UNREADABLE


def _index_overlay(git: Git) -> dict[str, bytes | None]:
    """Returns the index's content for each path at which the working tree may differ."""
    untracked = git.names("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore")
    overlay: dict[str, bytes | None] = {}
    for path in untracked:
        inside = (git.root / path).rglob("*") if path.endswith("/") else [git.root / path]
        overlay |= {file.relative_to(git.root).as_posix(): None for file in inside}
    fields = git.names("diff-files", "-z", "--raw", "--no-renames", "--ignore-submodules=all")
    blobs = {}
    for entry, path in zip(fields[::2], fields[1::2], strict=True):
        mode, _, blob, _, status = entry.split()
        if status == "U":
            raise BadInputError(
                f"{printable(path)} has a merge conflict. Resolve it, and stage it."
            )
        if mode.startswith(":100"):
            blobs[path] = blob
        else:
            overlay[path] = None
    batch, at = git.run("cat-file", "--batch", stdin="\n".join(blobs.values()).encode()), 0
    for path in blobs:
        start = batch.index(b"\n", at) + 1
        if not (size := batch[at:start].split()[-1]).isdigit():
            raise BadInputError(f"git does not have the staged content of {printable(path)}.")
        overlay[path], at = batch[start : start + int(size)], start + int(size) + 1
    return overlay


def _parsed(patch: bytes, encoding: str | None, screen: DiffScreen) -> list[FileDiff]:
    """Reads each file's part alone, so that one name that cannot be read spoils no other."""
    files = []
    for part in filter(None, re.split(rb"(?m)^(?=diff --git )", patch)):
        codec = encoding if encoding and not is_mostly_utf8(part) else "utf-8"
        text = part.decode(codec, errors="replace")
        try:
            files += parse_diff(text)
        except BadInputError:
            names = text.partition("\n")[0].removeprefix("diff --git ")
            screen.skip(names, "has a diff that cannot be read")
    return files


def _reviewable(
    git: Git,
    start: str,
    files: Sequence[FileDiff],
    screen: DiffScreen,
    staged: bool,
    encoding: str | None,
) -> Iterator[FileDiff]:
    """Yields the files' diffs, made anew where attributes or a rename would hide their text."""
    paths = {path for file in files for path in (file.path, file.old_path) if path}
    spared = left_out_by_base(git, start, paths)
    filtered = filtered_now(git, paths, staged=staged)

    def why_not_wanted(path: str) -> str | None:
        return screen.why_not_wanted(path) or spared.get(path)

    def compared(path: str, old_path: str | None, is_there: bool) -> list[FileDiff]:
        try:
            if why := why_not_wanted(path):
                raise UnusableError(why)
            new = _content(git, screen, path) if is_there else None
            old = git.run("cat-file", "blob", f"{start}:{old_path}") if old_path else None
            return compare(git, path, old, new, encoding)
        except UnusableError as error:
            screen.skip(path, str(error))
            return []

    for file in files:
        old_path = file.old_path or file.path
        if why := why_not_wanted(file.path) and why_not_wanted(old_path):
            screen.skip(file.path, why)
        elif is_named_for_credentials(file.path) or is_named_for_credentials(old_path):
            yield file
        elif file.old_path and (why_not_wanted(old_path) or why_not_wanted(file.path)):
            yield from compared(old_path, old_path, False) + compared(file.path, None, True)
        elif file.is_withheld or file.path in filtered:
            yield from compared(file.path, None if file.is_added else old_path, not file.is_deleted)
        else:
            yield file


def _content(git: Git, screen: DiffScreen, path: str) -> bytes:
    """Returns a changed file. Outside a sparse checkout, only the index has it."""
    if (content := screen.content(path)) is not None:
        return content
    if os.path.lexists(git.root / path) or not git.optional_line("cat-file", "-t", f":0:{path}"):
        raise UnusableError(left_out.UNREADABLE)
    return git.run("cat-file", "blob", f":0:{path}")


def _ignored(git: Git) -> set[str]:
    """Returns the files that are tracked though git ignores them. A snapshot leaves them out."""
    asked = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return set(git.names(*asked))
