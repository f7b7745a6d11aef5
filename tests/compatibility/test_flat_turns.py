"""A turn groups its outputs in code, and keeps the flat keys that were released."""

import json
from collections import Counter

import pytest

from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from support.records import KEPT_RECORDS


@pytest.mark.parametrize("path", KEPT_RECORDS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_turn_is_written_with_the_keys_and_values_that_it_had(path):
    for stored in json.loads(path.read_text())["turns"]:
        turn = Turn.model_validate(stored)
        written = json.loads(turn.model_dump_json())

        assert not written.keys() & {*Turn.flattened, "chunk_index", "required_sections"}
        assert written.keys() >= stored.keys()
        assert Turn.model_validate(written) == turn
        for key in ("answer", "confidence", "confidence_estimated", "parts"):
            assert getattr(turn, key) == written[key] == stored[key]


@pytest.mark.parametrize("mode", ["validation", "serialization"])
def test_the_schema_of_a_turn_has_the_keys_that_are_written(mode):
    turn = Turn(number=1, stage="find", round=0, title="", seat="a", role="debater", agent="x")

    written = turn.model_dump(exclude_computed_fields=mode == "validation")

    assert Turn.model_json_schema(mode=mode)["properties"].keys() == written.keys()


@pytest.mark.parametrize("model", [Turn, TurnRequest])
def test_no_key_of_a_group_is_also_another_key_or_the_name_of_a_group(model):
    groups = [model.model_fields[name].annotation for name in model.flattened]
    keys = Counter(key for each in (model, *groups) for key in each.model_fields)

    assert [key for key, count in keys.items() if count > 1] == []
