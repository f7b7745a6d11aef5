"""An object that fits the user's schema passes our check, and fits the schema that we send."""

import pytest
from jsonschema import Draft202012Validator

from durable_debate import DebateConfig
from durable_debate.agents.strict_schema import strict_schema
from durable_debate.models.schema import ObjectRequest
from durable_debate.parsing.validation import InvalidObjectError, check_object, wrapped_schema
from durable_debate.planning.schema import output_spec
from durable_debate.protocols import catalog

SIZE = {"type": "string", "enum": ["S", "L"]}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


def closed(**fields):
    return {"type": "object", "properties": fields, "required": list(fields)}


def step(size):
    return {"type": "number", "multipleOf": size}


def many(reference):
    return {"type": "array", "items": {"$ref": reference}}


CASES = {
    "cents": (closed(a=step(0.01)), {"a": 4.35}, {"a": "4.35"}),
    "another field": (
        closed(a=SIZE, b={"$ref": "#/properties/a"}),
        {"a": "S", "b": "L"},
        {"a": "S", "b": "M"},
    ),
    "a field named as ours": (
        closed(argument=SIZE, b=many("#/properties/argument")),
        {"argument": "S", "b": ["L"]},
        {"argument": "S", "b": ["M"]},
    ),
    "an escaped name": (
        closed(**{"a/b c": SIZE, "enum": {"$ref": "#/properties/a~1b%20c"}}),
        {"a/b c": "S", "enum": "L"},
        {"a/b c": "S", "enum": "M"},
    ),
    "the whole, in another draft": (
        closed(a=step(0.1), parts=many("#")) | DRAFT_7,
        {"a": 1, "parts": [{"a": 0.3, "parts": []}]},
        {"a": 1, "parts": [{"a": 0.3}]},
    ),
    "the whole, from a definition": (
        closed(a=SIZE, parts={"$ref": "#/$defs/Ref1"}) | {"$defs": {"Ref1": many("#")}},
        {"a": "S", "parts": [{"a": "L", "parts": []}]},
        {"a": "S", "parts": [[]]},
    ),
}


def check(schema, value):
    spec = output_spec(DebateConfig(topic="Q?", output_schema=schema), catalog.resolve("rounds"))
    check_object(value, ObjectRequest(spec=spec))


@pytest.mark.parametrize(("schema", "valid", "invalid"), CASES.values(), ids=list(CASES))
def test_both_schemas_take_the_valid_object_and_refuse_the_other(schema, valid, invalid):
    check(schema, valid)
    with pytest.raises(InvalidObjectError):
        check(schema, invalid)

    sent = wrapped_schema(schema, {"type": "string"})
    for form in (sent, strict_schema(sent)):
        fits = Draft202012Validator(form).is_valid  # It divides floats, as agents' validators do.
        assert fits({"argument": "Why.", "result": valid})
        assert not fits({"argument": "Why.", "result": invalid})


@pytest.mark.parametrize(
    ("size", "multiple", "other"),
    [
        (0.01, 19.99, 19.995),
        (0.05, -1.15, 1.16),
        (1e-8, 7e-8, 1e-9),
        (5, 1e300, 12),
        (0.3, 3 * 10**400, 1),
    ],
    ids=["cents", "negative", "tiny", "huge", "no float"],
)
def test_a_multiple_is_judged_by_its_decimal_digits(size, multiple, other):
    check(closed(a=step(size)), {"a": multiple})
    with pytest.raises(InvalidObjectError, match="is not a multiple of"):
        check(closed(a=step(size)), {"a": other})


def test_data_and_conditions_are_sent_as_they_are():
    schema = closed(a={"const": {"$ref": "#", "multipleOf": 0.1}}, b={"not": step(0.1)})

    assert wrapped_schema(schema, {})["properties"]["result"] == schema
