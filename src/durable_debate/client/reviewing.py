"""Makes the config of a review of a git repository, with the repository frozen."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from durable_debate.models.config import DebateConfig
from durable_debate.models.evidence import SnapshotSummary
from durable_debate.models.review_request import ReviewRequest
from durable_debate.review.change.selection import Selection
from durable_debate.review.planning.earlier_review import EarlierReview
from durable_debate.review.planning.git_request import open_review


async def frozen_review(
    request: ReviewRequest,
    selection: Selection,
    earlier: EarlierReview | None,
    freeze: Callable[..., Awaitable[SnapshotSummary]],
) -> DebateConfig:
    """`freeze` is `DebateClient.freeze`."""
    with ExitStack() as stack:
        opening = open_review(request, selection, earlier)
        config, change = await asyncio.to_thread(stack.enter_context, opening)
        if not config.repo:
            return config
        snapshot = await freeze(
            change.root,
            exclude=config.exclude or (),
            overlay=change.overlay,
            encoding=selection.encoding,
            show_keys=bool(config.show_keys),
        )
        return config.copy_with(repo=snapshot, exclude=None)
