"""Makes the config of a review of a change or of texts, with its repository frozen."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from durable_debate.models.config import DebateConfig
from durable_debate.models.evidence import SnapshotSummary
from durable_debate.models.review_request import ReviewRequest
from durable_debate.review.change.selection import Selection
from durable_debate.review.planning.git_request import open_review
from durable_debate.review.planning.since.earlier_review import EarlierReview

Freeze = Callable[..., Awaitable[SnapshotSummary]]
"""`DebateClient.freeze`."""


def is_from_git(request: ReviewRequest, earlier: EarlierReview | None, *, is_chosen: bool) -> bool:
    """Whether git gives the change. `is_chosen`: a base, a commit, the index or paths are named.

    Documents alone are reviewed alone, unless the earlier review had a change beside them.
    """
    goes_on_in_git = bool(earlier and earlier.base)
    return request.diff is None and (is_chosen or goes_on_in_git or not request.documents)


async def frozen_review(
    request: ReviewRequest, selection: Selection, earlier: EarlierReview | None, freeze: Freeze
) -> DebateConfig:
    with ExitStack() as stack:
        opening = open_review(request, selection, earlier)
        config, change = await asyncio.to_thread(stack.enter_context, opening)
        return await with_frozen_folder(
            config, change.root, freeze, overlay=change.overlay, encoding=selection.encoding
        )


async def with_frozen_folder(
    config: DebateConfig, folder: Path | None, freeze: Freeze, **options: Any
) -> DebateConfig:
    """Returns the config with a folder frozen as its `repo`, if it has one."""
    if not (folder and config.repo):
        return config
    exclude, show_keys = config.exclude or (), bool(config.show_keys)
    snapshot = await freeze(folder, exclude=exclude, show_keys=show_keys, **options)
    return config.copy_with(repo=snapshot, exclude=None)
