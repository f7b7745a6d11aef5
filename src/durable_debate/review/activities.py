"""A review's own activities: they prepare a pattern's config, and a finding's test."""

import asyncio
from typing import Any

from temporalio import activity

from durable_debate.activities.heartbeat import reporting_errors
from durable_debate.models import wire
from durable_debate.models.errors import BadInputError
from durable_debate.models.proof_request import PreparedTest, ProofRequest
from durable_debate.models.review_request import ReviewRequest
from durable_debate.models.sandbox import Script
from durable_debate.models.stored_text import StoredText
from durable_debate.records.store import Records
from durable_debate.review.change.diffs import parse_diff
from durable_debate.review.planning.request import review_config
from durable_debate.review.planning.since.earlier_review import EarlierReview
from durable_debate.review.proving.sides import sides_of
from durable_debate.snapshots.store import Snapshots
from durable_debate.storage.texts import Store

_MOST_BASELINE_BYTES = 700_000
"""The config is one payload, of at most 2 MB, which then holds the diff twice."""


class ReviewActivities:
    def __init__(self, records: Records, store: Store) -> None:
        self._records, self._store = records, store
        self._snapshots = Snapshots(store, records.home)

    @property
    def activities(self) -> list[Any]:
        return [self.prepare_review, self.prepare_test]

    @activity.defn(name=wire.PREPARE_TEST)
    async def prepare_test(self, request: ProofRequest) -> PreparedTest:
        """Stores the script of each side, so that a run's input is only a reference."""
        async with reporting_errors():
            return await asyncio.to_thread(self._prepared, request)

    def _prepared(self, request: ProofRequest) -> PreparedTest:
        texts, test = self._store.texts(request.workspace.debate_id), request.test
        snapshot = self._snapshots.open(request.workspace.snapshot)
        diffs = [file for diff in request.diffs for file in parse_diff(texts.whole(diff).text)]
        scripts = {}
        for side, files in sides_of(snapshot, request.fix, diffs).items():
            script = Script(command=test.command, files=files | test.files)
            scripts[side] = texts.keep(StoredText(text=script.model_dump_json()), inline=False)
        return PreparedTest(
            scripts=scripts,
            replaces=[path for path in test.files if path in snapshot],
        )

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
