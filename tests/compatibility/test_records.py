"""Every version opens what earlier ones stored. The kept files are never edited."""

import json
import shutil

import pytest

from durable_debate import DebateClient, ForkOptions
from durable_debate.planning.fork import forked
from durable_debate.protocols import catalog
from durable_debate.records.format import parse_record
from durable_debate.reports.export import document
from support.records import KEPT_RECORDS, kept_record


def holds(new, old):
    """Later versions may add keys, and nothing else."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_record_of_each_protocol_is_kept():
    assert {path.stem for path in KEPT_RECORDS} >= catalog.built_in_files().keys()


@pytest.mark.parametrize("path", KEPT_RECORDS, ids=lambda path: f"{path.parent.name}/{path.stem}")
async def test_a_kept_record_opens_whole_and_can_be_listed_exported_and_forked(home, path):
    (home.path / "debates").mkdir()
    shutil.copy(path, home.path / "debates")
    client, stored = DebateClient(), json.loads(path.read_text())

    record = await client.get(path.stem)

    assert holds(record.model_dump(mode="json"), stored)
    assert [summary.answer for summary in await client.list()] == [stored["answer"]]
    for format in ("markdown", "html", "text"):
        assert stored["topic"]["title"] in document(record, format)
    options = ForkOptions() if record.is_review else ForkOptions(resolution="moderator")
    fork = forked(record, catalog.resolve(record.config.protocol), options)
    reuses_turns = bool(fork.fork_state.speeches or fork.fork_state.closing)
    assert reuses_turns != record.has_no_valid_object  # Then the seats are asked again.


def test_a_released_review_that_left_a_file_unread_has_that_gap():
    stored = json.loads(kept_record("review").read_text())
    whole = parse_record(json.dumps(stored), "whole")
    skipped = {"uv.lock": "is generated", "credentials/a.py": "may hold secrets"}
    stored["config"]["review_scope"]["skipped"] = skipped

    record = parse_record(json.dumps(stored), "with a gap")

    assert [(g.kind, g.path) for g in record.gaps if g not in whole.gaps] == [
        ("file", "credentials/a.py")
    ]
    assert "The review is incomplete" in document(record, "text")
