"""Every name that the release put on the wire or in the store. The literals never change.

Code may move and be renamed: then the imports here follow it, and nothing else does.
"""

import asyncio
import base64
import gzip
import json
from collections import defaultdict
from pathlib import Path

import pytest
from pydantic import TypeAdapter
from temporalio import activity, workflow
from temporalio.client import WorkflowFailureError

from compatibility import released_payloads as released
from durable_debate import DebatePlugin
from durable_debate.batch.job import Job
from durable_debate.batch.rows import read_questions
from durable_debate.engine.turn_cache import digest_of
from durable_debate.models import wire
from durable_debate.models.batch import BatchState, Page
from durable_debate.models.errand import Errand, SeatResolution, StoreRequest
from durable_debate.models.errors import BadInputError, ClosedDebateError, DebateError
from durable_debate.models.estimate import Estimate
from durable_debate.models.events import EventPage, Preparing, Speaking
from durable_debate.models.fork import DebateInput
from durable_debate.models.plan import Plan
from durable_debate.models.record import DebateResult, DebateSummary
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import Failure, Turn, TurnRequest
from durable_debate.patterns import PatternInput, PatternResult
from durable_debate.storage.names import file_name
from support.histories import opened_history
from support.homes import says
from support.records import ended, event_of

MODELS = {
    released.DebateInput: DebateInput,
    released.Plan: Plan,
    released.TurnRequest: TurnRequest,
    released.Turn: Turn,
    released.Failure: Failure,
    released.Speaking: Speaking,
    released.Preparing: Preparing,
    released.EventPage: EventPage,
    released.DebateResult: DebateResult,
    released.DebateSummary: DebateSummary,
    released.BatchState: BatchState,
    released.Page: Page,
    released.Errand: Errand,
    released.Fitting: SeatResolution,
    released.StoreRequest: StoreRequest,
    released.Estimate: Estimate,
    released.PatternInput: PatternInput,
    released.PatternResult: PatternResult,
}
"""Today's model for each payload. Those inside them, such as seats, are reached from these."""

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
    "sum_up_debate",
    "use_debate_store",
}
PAYLOADS = {
    "Debate": ([released.DebateInput], released.DebateResult),
    "DebateBatch": ([released.BatchState], released.Progress),
    "plan_debate": ([released.DebateInput], released.Plan),
    "take_debate_turn": ([released.TurnRequest], released.Turn),
    "save_debate_record": ([], None),
    "read_debate_batch_page": ([str], released.Page),
    "sum_up_debate": ([released.RowResult, str], released.RowResult),
}
"""The arguments and the result of what an ordinary debate or batch runs."""
LIMITS = {"minimum": "ge", "exclusiveMinimum": "gt", "maximum": "le"}
"""A schema has pydantic's own word for a limit that follows a validator."""


def decoded(fields):
    """For `json.loads`: puts a payload's value in its place."""
    if fields.get("metadata") == {"encoding": base64.b64encode(b"binary/plain").decode()}:
        return None  # A permit, in a header.
    if "encoding" in fields.get("metadata", ()):
        return json.loads(base64.b64decode(fields["data"])) if "data" in fields else None
    return fields


def attributes(events, kind):
    return [event[key] for event in events if (key := f"{kind}EventAttributes") in event]


async def history_of(handle):
    history = await opened_history(handle._client, handle.id, handle.run_id)
    return json.loads(history.to_json(), object_hook=decoded)["events"]


ADDED_VALUES = {("TurnRequest", ".expects"): {"object", "findings", "duplicates", "checks"}}
"""Only a debate that asks for something new sends these. A released worker cannot read them, and
so leaves that turn to a newer one."""


def check(shape, value):
    """Raises unless the value has the release's keys and types."""
    TypeAdapter(shape).validate_json(json.dumps(value), strict=True)


def check_payloads(events):
    """Checks the arguments and results in a history, and returns the names of what ran."""
    runs = [
        (event["workflowExecutionStartedEventAttributes"], "workflowType", None)
        for event in events[:1]
    ] + [
        (scheduled, "activityType", event["eventId"])
        for event in events
        if (scheduled := event.get("activityTaskScheduledEventAttributes"))
    ]
    ends = attributes(events, "activityTaskCompleted")
    ends += attributes(events, "workflowExecutionCompleted")
    results = {end.get("scheduledEventId"): end["result"]["payloads"][0] for end in ends}
    for start, kind, event_id in runs:
        arguments, result = PAYLOADS[start[kind]["name"]]
        for shape, value in zip(arguments, start.get("input", {}).get("payloads", ()), strict=True):
            check(shape, value)
        if event_id in results:
            check(result, results[event_id])
    return {start[kind]["name"] for start, kind, _ in runs}


class Keys:
    """A payload's JSON schema, flattened to paths such as `.seats[].price.input`."""

    def __init__(self, shape):
        self.types, self.required, self.closed = defaultdict(set), set(), set()
        schema = TypeAdapter(shape).json_schema()
        self._definitions = schema.get("$defs", {})
        self._walk(schema, "")

    def _walk(self, schema, path):
        if "$ref" in schema:
            return self._walk(self._definitions[schema["$ref"].rpartition("/")[2]], path)
        if alternatives := schema.get("anyOf") or schema.get("oneOf"):
            for alternative in alternatives:
                self._walk(alternative, path)
            return None
        values = [schema["const"]] if "const" in schema else schema.get("enum", [None])
        limits = tuple(schema.get(key, schema.get(alias)) for key, alias in LIMITS.items())
        self.types[path] |= {(schema.get("type"), value, limits) for value in values}
        inner = {f".{key}": value for key, value in schema.get("properties", {}).items()}
        inner |= {f"[{n}]": item for n, item in enumerate(schema.get("prefixItems", ()))}
        for value in schema.get("patternProperties", {}).values():
            inner["{}"] = value
        for step, key in (("[]", "items"), ("{}", "additionalProperties")):
            if isinstance(schema.get(key), dict):
                inner[step] = schema[key]
        self.required |= {(path, f"{path}.{key}") for key in schema.get("required", ())}
        for step, value in inner.items():
            if schema.get("additionalProperties") is False:
                self.closed.add(path + step)
            self._walk(value, path + step)
        return None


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


@pytest.mark.parametrize("shape", MODELS, ids=lambda shape: shape.__name__)
def test_a_payload_keeps_its_keys_with_their_types_and_limits_and_needs_no_new_one(shape):
    then, now = Keys(shape), Keys(MODELS[shape])

    for path, types in then.types.items():
        if path in then.closed:  # It may take more, such as null for unset, if that is not sent.
            assert now.types[path] >= types, path
        else:
            added = ADDED_VALUES.get((shape.__name__, path), ())
            assert {each for each in now.types[path] if each[1] not in added} == types, path
    assert {path for parent, path in now.required if parent in then.types} <= then.types.keys()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"agent": "priced", "budget_usd": 5, "budget_tokens": 500_000, "vote_rule": "borda"},
        {"protocol": "panel", "tier": "small", "temperature": 0.2, "max_tokens": 500},
    ],
    ids=["defaults", "budgets", "panel"],
)
async def test_a_debate_that_asks_for_nothing_new_sends_only_what_the_release_reads(
    debate, temporal, options
):
    steps = {
        "*/ballot/*": {"rank": "shown"},
        "*/judging/*": {"rate": {">": 7}},
        "*/grouping/*": "none",
        "*": says("What {seat} said"),
    }
    record, _ = await debate(steps, rounds=1, user_id="ann", session_id="monday", **options)
    handle = temporal.get_workflow_handle(record.workflow_id)
    head, run = await handle.query("record"), await handle.describe()

    ran = check_payloads(await history_of(handle))

    assert ran == {"Debate", "plan_debate", "take_debate_turn", "save_debate_record"}
    check(released.EventPage, await handle.query("events", 0))
    check(released.DebateResult, head)
    check(released.DebateInput, head["config"] | {"topic": head["topic"]})
    check(released.DebateSummary, await run.memo_value("debate"))
    assert (await handle.query("progress")).keys() >= {
        *("status", "waiting", "answer", "total_tokens", "cost_usd"),
        *("stage", "round", "turns_finished", "standings"),
    }
    assert {pair.key.name: pair.value for pair in run.typed_search_attributes}.items() >= {
        "DebateProtocol": options.get("protocol", "rounds"),
        "DebateOutcome": record.outcome,
        "DebateUserId": "ann",
        "DebateSessionId": "monday",
    }.items()


async def test_a_batch_sends_only_what_the_release_reads(shared_home, temporal):
    agent = shared_home.script({"*": says("yes")}).agent
    flags = ("-a", agent, "--budget-tokens", "500000")
    batch_id = shared_home.json("batch", "-", *flags, stdin="Ship?\n")["batch_id"]
    handle = temporal.get_workflow_handle(batch_id)
    events = await history_of(handle)

    assert check_payloads(events) == {"DebateBatch", "read_debate_batch_page", "sum_up_debate"}
    check(released.BatchState, await handle.query("state"))
    [child] = attributes(events, "startChildWorkflowExecutionInitiated")
    assert (child["workflowType"]["name"], child["workflowId"]) == ("Debate", f"{batch_id}-1")
    check(released.DebateInput, *child["input"]["payloads"])


async def test_a_call_leaves_its_heartbeat_and_its_reply_where_the_next_worker_looks(
    begin, shared_home, temporal
):
    steps = {"c/*": {"gate": "go", "text": says("yes")}, "*": says("yes")}
    debate_id, script = await begin(steps, choices=["yes", "no"])
    await event_of(debate_id, "turn.finished")
    handle, folder = temporal.get_workflow_handle(debate_id), shared_home.path / "texts" / debate_id
    beats = []
    while not beats:
        await asyncio.sleep(0.05)
        run = await handle.describe()
        pending = run.raw_description.pending_activities
        sealed = [beat for one in pending for beat in one.heartbeat_details.payloads]
        beats = await temporal.data_converter.decode(sealed)
    script.open_gate("go")
    record = await ended(debate_id)

    check(list[released.Speaking], beats)
    calls = sorted(folder.glob("call-*"))
    assert [call.name for call in calls] == [
        f"call-{run.run_id}-{turn}" for turn in ("1-a", "2-b", "3-c")
    ]
    check(list[released.FinishedCall], [json.loads(call.read_text()) for call in calls])
    assert (folder / record.turns[0].prompt_ref).read_text() == script.calls(seat="a")[0].prompt


async def test_failures_keep_their_types_and_their_details(begin, temporal):
    limit = "You've hit your usage limit. Try again in 1s."
    debate_id, _ = await begin({"a/*": [limit, says("yes")], "*": {"exit": 2}})
    await ended(debate_id)
    handle = temporal.get_workflow_handle(debate_id)
    with pytest.raises(WorkflowFailureError) as failed:
        await handle.result()
    with pytest.raises(WorkflowFailureError) as refused:
        await temporal.execute_workflow("Debate", {}, id=f"{debate_id}-bad", task_queue="debates")

    assert (failed.value.cause.type, refused.value.cause.type) == ("NoQuorum", "BadInputError")
    calls = attributes(await history_of(handle), "activityTaskFailed")
    errors = [call["failure"]["applicationFailureInfo"] for call in calls]
    assert sorted(error["type"] for error in errors) == ["permanent", "permanent", "rate_limit"]
    check(list[tuple[released.Failure]], [error["details"]["payloads"] for error in errors])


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
        ("ballots", 1, "a9d0fc28a08bd183"),
        ("ballots", 4, "8b9831ba4c53bd8b"),  # A grouping.
        ("ballots", 5, "d3cfdd07548c2e27"),  # A ballot.
        ("steering", 4, "c26d1c222d4b3eb8"),  # A repair.
        ("steering", 10, "187afc803ea9d8a2"),  # A conclusion, with a note and a file.
        ("panel", 11, "78a9e1a92de0478a"),  # A judge's scores.
        ("texts-by-reference", 7, "b8aabde70a4e3393"),
    ],
)
def test_a_released_request_keeps_its_digest(history, number, digest):
    path = Path(__file__).parent / "histories" / "0.1.0" / f"{history}.json.gz"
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
