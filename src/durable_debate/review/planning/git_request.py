"""Turns a request for a review of a git repository into the config of a debate."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.review_request import ReviewRequest
from durable_debate.review.change.from_git import Change, open_change
from durable_debate.review.change.selection import Selection
from durable_debate.review.planning.request import exclusions_of, review_config
from durable_debate.review.planning.since.earlier_review import EarlierReview
from durable_debate.review.planning.since.same_change import continued


@contextmanager
def open_review(
    request: ReviewRequest, selection: Selection, earlier: EarlierReview | None
) -> Iterator[tuple[DebateConfig, Change]]:
    """Yields the config, whose `repo` is a folder to freeze while this is open. It blocks."""
    exclude, show_keys = exclusions_of(earlier, request.exclude), bool(request.show_keys)
    if earlier:
        selection = continued(selection, earlier)
        if not request.whole:
            earlier = _with_baseline_text(earlier, selection, exclude, show_keys)
    with open_change(selection, exclude, show_keys=show_keys) as change:
        request = request.copy_with(diff=change.diff, repo=str(change.root))
        yield review_config(request, earlier, change.scope, checkout=change.checkout), change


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
