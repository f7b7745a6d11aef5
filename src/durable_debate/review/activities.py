"""The activity that turns a pattern's request for a review into a config."""

import asyncio
from typing import Any

from temporalio import activity

from durable_debate.activities.heartbeat import reporting_errors
from durable_debate.models import wire
from durable_debate.models.errors import BadInputError
from durable_debate.models.review_request import ReviewRequest
from durable_debate.records.store import Records
from durable_debate.review.planning.earlier_review import EarlierReview
from durable_debate.review.planning.request import review_config

_MOST_BASELINE_BYTES = 700_000
"""The config is one payload, of at most 2 MB, which then holds the diff twice."""


class ReviewActivities:
    def __init__(self, records: Records) -> None:
        self._records = records

    @activity.defn(name=wire.PREPARE_REVIEW)
    async def prepare_review(self, given: dict[str, Any]) -> dict[str, Any]:
        """Returns the config for a `ReviewRequest`, to a pattern, which can read no record."""
        async with reporting_errors():
            request, earlier = ReviewRequest.model_validate(given), None
            if request.since:
                record = await asyncio.to_thread(self._records.find_anywhere, request.since)
                if not record:
                    raise BadInputError(f"since: there is no review {request.since!r}.")
                earlier = EarlierReview.of(record)
                if earlier.baseline and earlier.baseline.inline_bytes > _MOST_BASELINE_BYTES:
                    request = request.copy_with(whole=True)
            return (await asyncio.to_thread(review_config, request, earlier)).explicit_fields()
