"""Rewording a message changes no behaviour: only its code does."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import durable_debate
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.left_out import needs_no_review
from durable_debate.models.messages import coded, failure_details, failure_message, flag, without
from durable_debate.models.review_scope import ReviewScope
from durable_debate.records.format import parse_record
from durable_debate.reports.remedies import reword
from durable_debate.reports.words import was_cancelled
from support.records import kept_record


def is_a_message(node):
    match node:
        case ast.Raise() | ast.Assign([ast.Name("message" | "remedy" | "reason" | "summary")]):
            return True
        case ast.Call(ast.Name(name)):
            return name in ("coded", "in_field", "Gap") or name.endswith("Error")
        case ast.Call(ast.Attribute(ast.Attribute(attr="notices"))):
            return True
    return False


def copy_with_messages_in_capitals(folder):
    source = Path(durable_debate.__file__).parent
    shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in folder.rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        for message in filter(is_a_message, ast.walk(tree)):
            for node in ast.walk(message):
                if isinstance(node, ast.Constant) and " " in str(node.value):
                    node.value = node.value.upper()
        path.write_text(ast.unparse(tree), "utf-8")


@pytest.mark.usefixtures("temporal")  # For its download of the server.
def test_with_every_message_reworded_statuses_exit_codes_gaps_and_remedies_stay(tmp_path):
    copy_with_messages_in_capitals(tmp_path / "source")
    paths = os.pathsep.join([str(tmp_path / "source"), str(Path(__file__).parent)])

    printed = subprocess.check_output(
        [sys.executable, "-m", "support.mishaps", tmp_path], env=os.environ | {"PYTHONPATH": paths}
    )

    options = {
        "page": ["“Tokens for a reply”", "“Reasoning”"],
        "http": ["`max_tokens`", "`reasoning`"],
        "mcp": ["`max_tokens`", "`reasoning`"],
    }
    assert json.loads(printed) == {
        "why left out": "IS GENERATED",
        "a lock file": [0, []],
        "a withheld file": [3, [["file", "b.py"]]],
        "refused": {"page": ["Seats"], "http": ["debaters"], "mcp": ["debaters"]},
        "failed": ["failed", options, {surface: words * 2 for surface, words in options.items()}],
        "cancelled": ["cancelled", [True, True]],
    }


def test_a_model_stores_the_plain_text_and_keeps_its_codes():
    stats = AttemptStats(error_message="Raise " + flag("max_tokens") + ".")

    stored = json.loads(stats.model_dump_json())

    assert stored["error_message"] == "Raise --max-tokens."
    assert reword(AttemptStats(**stored).error_message, "http") == "Raise `max_tokens`."


def test_a_failure_keeps_its_codes_in_its_details():
    message = "It is away." + coded("other_agent", " Take another.")

    arrived = failure_message(f"{message}", json.loads(json.dumps(failure_details(message))))

    assert (arrived, without("other_agent", arrived)) == (message, "It is away.")


@pytest.mark.parametrize("damaged", [7, {"Stop.": 7}, {"Stop.": [{"start": "x"}]}])
def test_damaged_codes_leave_the_text(damaged):
    stats = AttemptStats(error_message="Stop.", message_codes=damaged)

    assert reword(stats.error_message, "page") == "Stop."


def test_only_what_was_stored_without_codes_is_read_by_its_released_wording():
    skipped = {"uv.lock": "is generated"}

    released, today = ReviewScope(skipped=skipped), ReviewScope(skipped=skipped, message_codes={})

    assert needs_no_review(released.skipped["uv.lock"])
    assert not needs_no_review(today.skipped["uv.lock"])


def test_a_released_reviews_scope_is_passed_on_with_no_key_that_a_released_worker_refuses():
    scope = {"skipped": {"uv.lock": "is generated", "b.py": "cannot be read"}}

    assert ReviewScope(**scope).explicit_fields() == scope


def test_a_released_record_still_tells_a_cancelled_turn_from_a_failed_one():
    stored = json.loads(kept_record("rounds").read_text())
    causes = ["the debate was cancelled.", "the deadline passed."]
    for turn, cause in zip(stored["turns"], causes, strict=False):
        turn |= {"success": False, "error_message": f"claude was stopped (seat a): {cause}"}

    record = parse_record(json.dumps(stored), "a record")

    assert [was_cancelled(turn) for turn in record.turns[:2]] == [True, False]
