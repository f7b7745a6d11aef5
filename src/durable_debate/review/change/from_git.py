"""Reads the change to review from a git repository, with its team's rules and its intent."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from durable_debate.models import left_out
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.models.review_scope import ReviewScope, ReviewText
from durable_debate.models.text import shorten
from durable_debate.review.change.diffs import parse_diff
from durable_debate.review.change.git_diff import index_overlay, screened_diff
from durable_debate.review.change.scratch_checkout import scratch_checkout
from durable_debate.review.change.screening import DiffScreen, within_limit
from durable_debate.review.change.selection import Selection, is_within
from durable_debate.review.change.start import Start, first_parent_of, require_commit, start_of
from durable_debate.review.change.team import SETTINGS_FILE, Team
from durable_debate.snapshots.git_command import Git, GitError
from durable_debate.snapshots.walk import Exclusions, printable

_MOST_COMMITS = 50


@dataclass(frozen=True)
class Change:
    root: Path
    """The folder to freeze for the seats. That of a commit lasts only while the change is open."""
    checkout: str
    """The repository and its branch, in words."""
    diff: str
    scope: ReviewScope
    overlay: dict[str, bytes | None]
    """What turns `root` into the content under review, for `freeze`."""


@contextmanager
def open_change(
    selection: Selection,
    exclude: Sequence[str] = (),
    *,
    show_keys: bool = False,
) -> Iterator[Change]:
    """Yields what has changed in the whole repository that holds a folder. It blocks."""
    git = Git(selection.folder)
    commit, start = _ends_of(git, selection)
    if (rules_from := selection.rules_from) and (tip := git.commit(rules_from)):
        start = start._replace(base_tip=tip, base_branch=git.branch_named(rules_from))
    paths = selection.paths_from(git.root)
    _require_paths(git, paths, [start.commit, commit or "HEAD"])
    with ExitStack() as stack:
        with _explaining_a_partial_clone(git, start, commit, selection.staged):
            tree = stack.enter_context(scratch_checkout(git, commit)) if commit else git
            reader = _Reader(tree, selection, start, paths, exclude, show_keys)
            change = reader.read(_checkout(git, commit), _source(selection, commit, start, paths))
        branch = git.branch if not commit or git.holds("HEAD", commit) else None
        yield replace(change, scope=change.scope.copy_with(branch=branch))


class _Reader:
    """Reads a change that ends at the working tree or the index of `git`."""

    def __init__(
        self,
        git: Git,
        selection: Selection,
        start: Start,
        paths: list[str],
        exclude: Sequence[str],
        show_keys: bool,
    ) -> None:
        self._git, self._selection, self._start = git, selection, start
        self._paths, self._exclude, self._show_keys = paths, exclude, show_keys
        self._staged = selection.staged or bool(selection.commit)
        self._team = Team(git, start.base_tip)

    def read(self, checkout: str, source: str) -> Change:
        git, start, team = self._git, self._start, self._team
        overlay = index_overlay(git) if self._staged else {}
        screen = DiffScreen(
            self._exclude, git.root, overlay, show_keys=self._show_keys, spares=self._why_spared
        )
        diff = screened_diff(git, start.commit, screen, self._staged, self._selection.encoding)
        changed = {path for file in parse_diff(diff) for path in (file.path, file.old_path) if path}
        settings, head = team.settings, git.commit("HEAD")
        scope = ReviewScope(
            source=source,
            skipped=within_limit(screen.skipped),
            secrets=screen.secrets,
            base=start.commit,
            head=head,
            uncommitted=sorted(changed & self._uncommitted()),
            staged=self._selection.staged,
            paths=self._paths,
            base_branch=start.base_branch,
            rules_commit=start.base_tip,
            rules=team.rules_for(changed, Exclusions(self._exclude)),
            settings_file=SETTINGS_FILE if team.has_settings else None,
            team_exclude=settings.exclude,
            fail_on=settings.fail_on,
            allow_gaps=settings.allow_gaps,
            intent=[text for text in self._intent(head) if text.text.strip()],
        )
        overlay |= dict.fromkeys(overlay.keys() & self._ignored()) if overlay else {}
        return Change(git.root, checkout, diff, scope, overlay)

    def _why_spared(self, path: str) -> str | None:
        if self._paths and not is_within(path, self._paths):
            return left_out.OUTSIDE_THE_PATHS
        return self._team.why_not_wanted(path)

    def _intent(self, head: str | None) -> Iterator[ReviewText]:
        yield ReviewText(name="The author's description", text=self._selection.intent)
        if not head:
            return
        since = [] if self._start.commit == self._git.empty_tree else [f"^{self._start.commit}"]
        asked = ("rev-list", f"--max-count={_MOST_COMMITS}", "--encoding=UTF-8", "--format=%B%x00")
        listed = self._git.run(*asked, head, *since, "--").decode(errors="replace")
        # Each entry starts with a line that names its commit.
        messages = [entry.strip().partition("\n")[2] for entry in listed.split("\0")]
        text = "\n\n".join(filter(None, messages))
        yield ReviewText(name="The commit messages, newest first", text=text)

    def _uncommitted(self) -> set[str]:
        asked = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all")
        entries = self._git.names(*asked, "--untracked-files=all")
        return {entry[3:] for entry in entries if not (self._staged and entry[0] in " ?")}

    def _ignored(self) -> set[str]:
        """Returns the files that are tracked though git ignores them. A snapshot lacks them."""
        return set(self._git.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))


def _ends_of(git: Git, selection: Selection) -> tuple[str | None, Start]:
    """Returns the commit that the change ends at, if it does, and where it starts."""
    if selection.commit is None:
        return None, start_of(git, selection.base, staged=selection.staged)
    if selection.staged:
        raise BadInputError("a change ends at a commit or at the index. Give only one of the two.")
    commit = require_commit(git, selection.commit, repr(printable(selection.commit)))
    if selection.base is None:
        return commit, first_parent_of(git, commit)
    return commit, start_of(git, selection.base, end=commit)


def _require_paths(git: Git, paths: Sequence[str], commits: Sequence[str]) -> None:
    """Refuses a mistyped path, with which everything would be left out, and the review pass."""
    for path in paths:
        places = (f"{commit}:{path}" for commit in (*commits, ":0"))
        is_known = any(git.optional_line("rev-parse", "--verify", "-q", each) for each in places)
        if not (is_known or (git.root / path).exists()):
            missing = f"the repository has no file or folder {printable(path)!r}."
            hint = " For a commit or a branch, use " + flag("commit") + " or " + flag("base") + "."
            raise BadInputError(missing + hint if git.commit(path) else missing)


@contextmanager
def _explaining_a_partial_clone(
    git: Git, start: Start, commit: str | None, staged: bool
) -> Iterator[None]:
    try:
        yield
    except GitError:
        if not git.optional_line("config", "--get-regexp", r"^remote\..*\.promisor$"):
            raise
        command = f"git diff {'--cached ' * staged}{start.commit[:12]}"
        if commit:
            command += f" {commit[:12]} && git diff --shortstat {git.empty_tree} {commit[:12]}"
        raise BadInputError(
            "this is a partial clone, which lacks some of the files that the review needs. Run "
            f"`{command}` once, which fetches them, and then review again."
        ) from None


def _source(selection: Selection, commit: str | None, start: Start, paths: Sequence[str]) -> str:
    end = "the staged changes" if selection.staged else "the working tree"
    end = selection.name or (f"commit {commit[:10]}" if commit else end)
    only = f", only {shorten(printable(', '.join(paths)), 100)}" if paths else ""
    return f"{shorten(end, 150)} against {start.words}{only}"


def _checkout(git: Git, commit: str | None) -> str:
    """Returns "shop on main", or "shop at 3fa9c1d2e4" where no branch is checked out."""
    name = shorten(printable(git.root.name), 60)
    if commit:
        return name
    if branch := git.branch:
        return f"{name} on {shorten(branch.removeprefix('refs/heads/'), 100)}"
    return f"{name} at {str(git.commit('HEAD'))[:10]}"
