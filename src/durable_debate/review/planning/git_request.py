"""Turns a request for a review of a git repository into the config of a debate."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.models.review_request import ReviewRequest
from durable_debate.review.change.from_git import Change, open_change
from durable_debate.review.change.selection import Selection
from durable_debate.review.planning.earlier_review import EarlierReview
from durable_debate.review.planning.request import exclusions_of, review_config
from durable_debate.snapshots.git_command import Git


@contextmanager
def open_review(
    request: ReviewRequest, selection: Selection, earlier: EarlierReview | None
) -> Iterator[tuple[DebateConfig, Change]]:
    """Yields the config, whose `repo` is a folder to freeze while this is open. It blocks."""
    exclude, show_keys = exclusions_of(earlier, request.exclude), bool(request.show_keys)
    rules_commit = None
    if earlier:
        git = Git(selection.folder)
        _require_same_repository(git, earlier)
        if not selection.paths:
            selection = replace(selection, paths=[str(git.root / path) for path in earlier.paths])
        if not (selection.base or selection.staged or selection.commit):
            selection, rules_commit = _same_change(selection, earlier), earlier.rules_commit
        if not request.whole:
            earlier = _with_baseline_text(earlier, selection, exclude, show_keys)
    with open_change(selection, exclude, show_keys=show_keys, rules_commit=rules_commit) as change:
        request = request.copy_with(diff=change.diff, repo=str(change.root))
        yield review_config(request, earlier, change.scope, checkout=change.checkout), change


def _require_same_repository(git: Git, earlier: EarlierReview) -> None:
    """Refuses a review of another repository, all of whose findings would seem to be fixed."""
    base = earlier.base
    if base and not git.optional_line("rev-parse", "--verify", "-q", f"{base}^{{tree}}"):
        raise BadInputError(
            f"{earlier.debate_id} started from commit {base[:10]}, which this repository lacks. "
            "Fetch it, or name a review of this repository with " + flag("since") + "."
        )


def _same_change(selection: Selection, earlier: EarlierReview) -> Selection:
    if not earlier.base:
        raise BadInputError(
            f"{earlier.debate_id} did not take its change from git. Say what to review now, "
            "such as with " + flag("diff") + " or " + flag("base") + "."
        )
    return replace(selection, base=earlier.base, staged=earlier.staged)


def _with_baseline_text(
    earlier: EarlierReview, selection: Selection, exclude: list[str], show_keys: bool
) -> EarlierReview:
    """Asks git for a baseline that names only its commits. If they are gone, all is read again."""
    baseline = earlier.baseline
    if not baseline or baseline.text or not (baseline.base and baseline.head):
        return earlier
    then = replace(selection, base=baseline.base, commit=baseline.head, staged=False)
    with suppress(BadInputError), open_change(then, exclude, show_keys=show_keys) as change:
        return replace(earlier, baseline=baseline.copy_with(text=change.diff))
    return earlier
