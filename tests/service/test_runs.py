from unittest import mock

import pytest
from temporalio.client import WorkflowQueryFailedError

from durable_debate.client.runs import Run
from durable_debate.models.errors import DebateError
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store
from support.homes import says


async def test_a_completed_debate_that_cannot_be_read_back_is_not_called_failed(debate, temporal):
    record, _ = await debate({"*": says("yes")}, choices=["yes", "no"])
    run = Run(temporal, Store(Settings()), record.debate_id, None)
    unreadable = mock.AsyncMock(side_effect=WorkflowQueryFailedError("nondeterminism"))

    with (
        mock.patch("durable_debate.records.from_run.assemble_record", unreadable),
        pytest.raises(DebateError, match="is completed"),
    ):
        await run.record()
