import asyncio
from dataclasses import replace

import pytest
from temporalio.testing import ActivityEnvironment

from durable_debate.activities.heartbeat import heartbeating
from durable_debate.models import wire
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.events import Speaking


@pytest.mark.parametrize(
    ("timeout", "is_live"),
    [(wire.HEARTBEAT_TIMEOUT, True), (100 * wire.CLUSTER_HEARTBEAT_TIMEOUT, False)],
)
async def test_on_a_cluster_a_new_call_is_worth_a_beat_and_new_text_is_not(timeout, is_live):
    environment, beats = ActivityEnvironment(), []
    environment.info = replace(environment.info, heartbeat_timeout=timeout)
    environment.on_heartbeat = lambda details: beats.append(details["text"])
    turn = {"number": 1, "seat": "a", "stage": "opening", "state": "writing"}
    states = [(1, "A"), (1, "A word"), (1, "A word more"), (2, "Anew")]

    def details():
        attempts, text = states.pop(0)
        return Speaking(**turn, text=text, attempt_stats=AttemptStats(attempts=attempts))

    async def speak():
        async with heartbeating(details):
            while states:
                await asyncio.sleep(0.01)

    await environment.run(speak)

    assert beats == (["A", "A word", "A word more", "Anew"] if is_live else ["A", "Anew"])
