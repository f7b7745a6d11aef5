"""Today's workflow code replays the kept histories, so runs in flight survive an upgrade."""

import gzip
import json
from pathlib import Path
from unittest import mock

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer
from temporalio.workflow import NondeterminismError

from durable_debate import DebatePlugin
from durable_debate.protocols import catalog
from durable_debate.workflows import display
from durable_debate.workflows.debate import Debate
from support.releases import LAST

HISTORIES = Path(__file__).parent / "histories"
KEPT = sorted(HISTORIES.glob("*/*.json.gz"))
each_release = pytest.mark.parametrize("version", sorted({path.parent.name for path in KEPT}))

SWITCHES = {
    "budgets": (
        "durable_debate.engine.budget.Budget.reserve",
        lambda self, requests, *keep, **more: list(requests),
    ),
    "early stopping": ("durable_debate.engine.transcript.Transcript.agreed", lambda self: False),
    "normalisation": (
        "durable_debate.engine.proposals.Proposals._key",
        lambda self, answer: answer,
    ),
    "currencies": ("durable_debate.engine.proposals.Proposals._key", lambda self, a: a[-2:]),
    "escalation": (
        "durable_debate.engine.transcript.Transcript.spare_the_rest",
        lambda self: False,
    ),
    "digests": ("durable_debate.engine.turn_cache.digest_of", lambda request: "another"),
}
"""For each rule: what to patch, and what to put there, to switch it off."""


def name_of(path):
    return path.name.removesuffix(".json.gz")


def kept(version, name):
    return HISTORIES / version / f"{name}.json.gz"


async def replay(path):
    events = json.loads(gzip.decompress(path.read_bytes()))
    started = events["events"][0]["workflowExecutionStartedEventAttributes"]
    history = WorkflowHistory.from_json(started["workflowId"], events)
    await Replayer(workflows=[], plugins=[DebatePlugin()]).replay_workflow(history)


def test_the_histories_of_the_last_release_are_kept():
    assert kept(LAST, "rounds") in KEPT


@each_release
def test_a_history_is_kept_of_each_protocol_and_of_steering_a_fork_and_a_pattern(version):
    names = {name_of(path) for path in KEPT if path.parent.name == version}

    assert names >= {*catalog.built_in_files(), "steering", "fork", "pattern"}


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}/{name_of(path)}")
async def test_a_kept_history_replays(path):
    await replay(path)


@pytest.mark.parametrize(
    ("rule", "history"),
    [
        ("budgets", "budget-tokens"),
        ("budgets", "budget-dollars"),
        ("early stopping", "consensus-at-once"),
        ("early stopping", "consensus-in-round-1"),
        ("early stopping", "consensus-of-a-majority"),
        ("normalisation", "normalised-spelling"),
        ("normalisation", "normalised-fractions"),
        ("currencies", "normalised-currencies"),
        ("escalation", "escalation-spared"),
        ("digests", "fork-reusing-ballots"),
    ],
)
@each_release
async def test_switching_off_a_rule_fails_the_replay(version, rule, history):
    with mock.patch(*SWITCHES[rule]), pytest.raises(NondeterminismError):
        await replay(kept(version, history))


@each_release
async def test_a_change_to_the_order_of_commands_fails_the_replay(version):
    publish, make_listable, deferred = Debate._publish, display.make_listable, []

    async def publish_and_list_afterwards(self, *arguments):
        with mock.patch.object(display, "make_listable", deferred.append):
            result = await publish(self, *arguments)
        make_listable(*deferred)
        return result

    with (
        mock.patch.object(Debate, "_publish", publish_and_list_afterwards),
        pytest.raises(NondeterminismError),
    ):
        await replay(kept(version, "rounds"))
