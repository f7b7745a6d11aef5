"""Models build their validators on first use, and must be ready to be written by then."""

from pydantic import TypeAdapter
from pydantic_core import to_json

from durable_debate.models.frozen import Frozen


def test_a_model_that_was_only_read_as_a_payload_or_a_field_can_be_written():
    class Inner(Frozen):
        number: int

    class Outer(Frozen):
        inner: Inner

    outer = TypeAdapter(Outer).validate_json('{"inner": {"number": 1}}')

    assert to_json([outer, outer.inner]) == b'[{"inner":{"number":1}},{"number":1}]'
