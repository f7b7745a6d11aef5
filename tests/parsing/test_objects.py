import pytest

from durable_debate import DebateConfig
from durable_debate.models.schema import ObjectRequest
from durable_debate.parsing.objects import InvalidObjectError, read_object
from durable_debate.planning.schema import output_spec
from durable_debate.protocols import catalog

FIELDS = {
    "ship": {"type": "boolean"},
    "days": {"anyOf": [{"type": "number"}, {"type": "null"}]},
    "risk": {"$ref": "#/$defs/Risk"},
    "why": {"type": ["string", "null"]},
    "$ref": {"type": "array"},
}
SCHEMA = {"properties": FIELDS, "required": ["ship"], "$defs": {"Risk": {"enum": ["low", "high"]}}}
SPEC = output_spec(DebateConfig(topic="Q?", output_schema=SCHEMA), catalog.resolve("rounds"))


def test_booleans_numbers_and_enums_are_voted_on_wherever_they_are_defined():
    assert (SPEC.voted, SPEC.unvoted) == (["ship", "days", "risk"], ["why", "$ref"])


@pytest.mark.parametrize(
    "reply",
    [
        '{"ship": true}',
        'Because {of} this: {"ship": true}. Done.',
        'First {"ship": false}, but then:\n```json\n{\n  "ship": true\n}\n```\nSee `{"a": 1}`.',
        '<think>{"ship": false}</think>{"ship": true}\n> {"ship": false}',
        '{"ship": true}\nNot `{"ship": false}`, nor:\n```python\nsend({"ship": false})\n```',
        'It is `{"ship": true}`.',
        '{"argument": "It is {fine}.", "result": {"ship": true}}',
        'The code has `{"a": ` in it.\n```json\n{"ship": true}\n```',
    ],
)
def test_the_last_object_of_the_replys_own_is_read(reply):
    assert read_object(reply, ObjectRequest(spec=SPEC))[0] == {"ship": True}


@pytest.mark.parametrize(
    "reply",
    [
        "Ship it.",
        '{"ship": "true"}',
        '{"ship": true, "ship": false}',
        '{"ship": true, "days": NaN}',
        '{"ship": true, "days": 1e999}',
        '{"ship": true}\nOn reflection: {"ship": fals',
        '{"ship": true, "why": "\\ud800"}',
        '{"ship": true, "why": "' + "x" * 40_000 + '"}',
        '{"a":' * 20_000,
    ],
    ids=lambda reply: reply[:30],
)
def test_what_is_not_plainly_one_valid_object_is_not_read(reply):
    with pytest.raises(InvalidObjectError):
        read_object(reply, ObjectRequest(spec=SPEC))
