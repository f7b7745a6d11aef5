"""Every name that the release put on the wire or in the store. The literals never change.

Code may move and be renamed: then the imports here follow it, and nothing else does.
"""

import base64
import gzip
import json
from pathlib import Path

import pytest
from temporalio import activity, workflow

from durable_debate import DebatePlugin
from durable_debate.batch.job import Job
from durable_debate.batch.rows import read_questions
from durable_debate.engine.turn_cache import digest_of
from durable_debate.models import wire
from durable_debate.models.errors import BadInputError, ClosedDebateError, DebateError
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn_request import TurnRequest
from durable_debate.storage.names import file_name

WORKFLOWS = {
    "Debate": {
        "signals": {"say", "pause", "resume"},
        "updates": {"say", "pause", "resume"},
        "queries": {"events", "record", "progress"},
    },
    "DebateBatch": {"signals": {"limit"}, "queries": {"progress", "state"}},
    "DebateErrand": {},
    "Pattern": {},
}
ACTIVITIES = {
    "plan_debate",
    "estimate_debate",
    "fit_debate_seats",
    "take_debate_turn",
    "save_debate_record",
    "read_debate_verdict",
    "read_debate_batch_page",
    "save_debate_batch_results",
    "save_debate_batch_state",
    "sum_up_debate",
    "use_debate_store",
}


def decoded(fields):
    """For `json.loads`: puts a payload's value in its place."""
    if "encoding" in fields.get("metadata", ()):
        return json.loads(base64.b64decode(fields["data"])) if "data" in fields else None
    return fields


def attributes(events, kind):
    return [event[key] for event in events if (key := f"{kind}EventAttributes") in event]


def test_the_workflows_keep_their_names_and_their_signals_updates_and_queries():
    definitions = map(workflow._Definition.must_from_class, DebatePlugin().workflows)
    found = {definition.name: definition for definition in definitions}

    assert found.keys() >= WORKFLOWS.keys()
    for name, handlers in WORKFLOWS.items():
        for kind, names in handlers.items():
            assert getattr(found[name], kind).keys() >= names, f"the {kind} of {name}"


def test_the_activities_keep_their_names():
    definitions = map(activity._Definition.must_from_callable, DebatePlugin().activities)

    assert {definition.name for definition in definitions} >= ACTIVITIES


def test_the_search_attributes_keep_their_names():
    released = {"DebateProtocol", "DebateOutcome", "DebateUserId", "DebateSessionId"}
    assert set(wire.SEARCH_ATTRIBUTES) >= released


def test_the_errors_that_travel_under_the_name_of_their_class_keep_it():
    names = [error.__name__ for error in (DebateError, BadInputError, ClosedDebateError)]

    assert names == ["DebateError", "BadInputError", "ClosedDebateError"]


@pytest.mark.parametrize(
    ("options", "batch_id"),
    [
        ({}, "batch-bad53450e5e5"),
        ({"timeout": "30", "deadline": "10m"}, "batch-bad53450e5e5"),
        ({"agents": ["claude", "gemini"]}, "batch-781167608495"),
        ({"agents": ["claude:opus"], "rounds": 1, "choices": ["yes", "no"]}, "batch-5b141bedc659"),
        ({"tier": "medium", "temperature": 0.7, "max_tokens": 2000}, "batch-9a53765ee267"),
        ({"protocol": "classic"}, "batch-94e6b85242df"),
    ],
)
def test_the_same_file_and_options_are_the_same_batch(tmp_path, options, batch_id):
    file = tmp_path / "questions.csv"
    file.write_text("question,gold\nShip on Friday?,no\nDéployer lundi ?,yes\n", encoding="utf-8")

    assert Job.of(read_questions(file), options).batch_id == batch_id


@pytest.mark.parametrize(
    ("history", "number", "digest"),
    [
        ("ballots", 1, "5f0a7d836ca0f1d0"),
        ("ballots", 4, "8b9831ba4c53bd8b"),  # A grouping.
        ("ballots", 5, "c1f3fcbbb9c0c744"),  # A ballot.
        ("steering", 4, "d8582ee3bd2fc70f"),  # A repair.
        ("steering", 10, "9ef7df04780546b4"),  # A conclusion, with a note and a file.
        ("panel", 11, "4cb0a2a8f45328c8"),  # A judge's scores.
        ("texts-by-reference", 7, "5abc1766110c1c2a"),
    ],
)
def test_a_released_request_keeps_its_digest(history, number, digest):
    path = Path(__file__).parent / "histories" / "0.2.0" / f"{history}.json.gz"
    events = json.loads(gzip.decompress(path.read_bytes()), object_hook=decoded)["events"]
    requests = [
        scheduled["input"]["payloads"][0]
        for scheduled in attributes(events, "activityTaskScheduled")
        if scheduled["activityType"]["name"] == "take_debate_turn"
    ]
    [request] = [request for request in requests if request["number"] == number]

    assert digest_of(TurnRequest.model_validate(request)) == digest


def test_a_text_keeps_its_reference():
    text = "Déployer vendredi. " * 20

    assert (
        StoredText(text=text).by_reference().model_dump().items()
        >= {
            "text": text[:200] + "…",
            "text_ref": "3d219f5af82efd1e20471d0c5742edf958d3fb7d40812b838fcf2e4b6ca0182f",
            "text_bytes": 400,
        }.items()
    )


@pytest.mark.parametrize(
    ("debate_id", "name"),
    [
        ("1a2b3c4d-ship-it", "1a2b3c4d-ship-it"),
        ("team/a b", "team%2Fa%20b"),
        (".x", "%2Ex"),
        ("x" * 201, "x" * 150 + "-84a0678c90937f5dcf9994d5866668da"),
    ],
    ids=["plain", "quoted", "hidden", "long"],
)
def test_a_debate_keeps_its_name_in_the_store(debate_id, name):
    assert file_name(debate_id) == name
