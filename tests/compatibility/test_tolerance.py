"""Payloads and records of a later version are read. Only a person's input is read strictly."""

import json
import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Annotated, get_args, get_origin, get_type_hints

import pytest
from pydantic import ValidationError, WrapValidator

from durable_debate import DebateConfig, DebateRecord, ForkOptions, models
from durable_debate.models.frozen import Frozen, Strict
from durable_debate.planning.fork import forked
from durable_debate.protocols import catalog
from durable_debate.records.format import parse_record

RECORDS = Path(__file__).parent / "format-1"


def stored(name):
    return json.loads((RECORDS / f"{name}.json").read_text())


def strict_parts(hint):
    is_lenient = get_origin(hint) is Annotated and WrapValidator in map(type, get_args(hint))
    if isinstance(hint, type) and issubclass(hint, Strict):
        yield hint
    for part in () if is_lenient else get_args(hint):
        yield from strict_parts(part)


def descendants(model):
    return {model}.union(*map(descendants, model.__subclasses__()))


def test_no_payload_holds_a_persons_input_that_it_reads_strictly():
    for module in pkgutil.iter_modules(models.__path__, f"{models.__name__}."):
        import_module(module.name)
    payloads = descendants(Frozen) - descendants(Strict)

    assert DebateRecord in payloads
    assert not [
        f"{model.__name__}.{field}"
        for model in payloads
        if model.__module__.startswith(models.__name__)
        for field, hint in get_type_hints(model, include_extras=True).items()
        if any(strict_parts(hint))
    ]


def test_a_record_with_a_later_versions_keys_opens_and_a_typo_is_still_refused():
    record = stored("steering")
    config = record["config"]
    for part in (record, record["topic"], config, config["agents"][0], config["files"][0]):
        part["novelty"] = 1

    assert DebateRecord(**record) == DebateRecord(**stored("steering"))
    with pytest.raises(ValidationError, match="unknown key 'novelty'"):
        DebateConfig(**config)


def test_a_config_passed_to_a_child_workflow_still_says_what_was_left_to_the_agents():
    sent = DebateConfig(topic="Q?", temperature=0.7).model_dump_json()

    assert DebateConfig.model_validate_json(sent).unset_options == ["tier", "max_tokens", "timeout"]


@pytest.mark.parametrize(
    ("config", "unset_options", "changes", "kept"),
    [
        ({}, None, {}, {}),
        ({"temperature": 0.2, "tier": "large"}, None, {}, {"temperature": 0.2, "tier": "large"}),
        ({}, None, {"max_tokens": 2000}, {"max_tokens": 2000}),
        ({}, ["tier", "max_tokens", "timeout"], {}, {"temperature": 0.7}),
    ],
)
def test_a_fork_is_held_only_to_the_settings_that_were_chosen(config, unset_options, changes, kept):
    record = stored("rounds")
    record |= {"config": record["config"] | config, "unset_options": unset_options}

    fork = forked(
        parse_record(json.dumps(record), "rounds"),
        catalog.resolve("rounds"),
        ForkOptions(**changes),
    ).explicit_fields()

    assert {
        k: fork[k] for k in ("tier", "temperature", "max_tokens", "timeout") if k in fork
    } == kept
