"""The columns of a batch, and its line in `debate list`."""

import csv
import io
import json

from durable_debate.batch.rows import read_dataset
from durable_debate.evaluation.export import as_csv, batch_rows
from durable_debate.models.batch import RowResult
from durable_debate.records.store import Records
from support.records import record_of


def sheet(tmp_path, results, **options):
    file = tmp_path / "tickets.csv"
    file.write_text("question,severity\n" + "Down?,low\n" * len(results))
    dataset = read_dataset(file, None, print)
    results = [RowResult(number=1, status="completed", **fields) for fields in results]
    rows = batch_rows(dataset.questions, results, dataset.columns.headings, **options)
    return list(csv.DictReader(io.StringIO(as_csv(rows))))


def test_the_fields_of_a_typed_result_are_columns(tmp_path):
    output = {"severity": "high", "status": "=open()", "votes": ["a", 1]}
    schema = {"properties": {key: {} for key in [*output, "owner"]}}

    typed, tied = sheet(tmp_path, [{"output": output, "headline": "It is."}, {}], schema=schema)

    assert list(typed.items())[-5:] == [
        ("severity", "high"),
        ("output_status", "'=open()"),
        ("output_votes", '["a", 1]'),
        ("owner", ""),
        ("input_severity", "low"),
    ]
    assert (typed["status"], typed["headline"], tied["severity"]) == ("completed", "It is.", "")


def test_confidence_is_blank_where_the_seats_did_not_vote(tmp_path):
    rows = sheet(tmp_path, [{"confidence": 0}, {"confidence": 0.5, "outcome": "split"}])

    assert [row["confidence"] for row in rows] == ["", "0.5"]


def test_rows_below_the_threshold_or_without_a_probability_are_marked(tmp_path):
    results = [{"probability": 0.8}, {"probability": 0.79}, {}]

    rows = sheet(tmp_path, results, min_probability=0.8)

    assert [row["needs_review"] for row in rows] == ["False", "True", "True"]


def test_only_a_terminal_lists_a_batch_as_one_line(home):
    batch = "batch-0123456789ab"
    names = [f"{batch}-1", "oldest", "older", *(f"{batch}.2-{n}" for n in range(2, 30)), "newest"]
    for second, name in enumerate(names):
        when = f"2026-01-01T00:00:{second:02}.000+00:00"
        Records(home.path).save(record_of(name, created_at=when))

    def listed(*flags, **env):
        return home.debate("list", *flags, env=env | {"NO_COLOR": "1"}).out

    shown = listed("--limit", "3", TTY_COMPATIBLE="1")
    assert (shown.count(batch), "older" in shown, "oldest" in shown) == (1, True, False)
    assert "29 cancelled" in shown
    assert "29 cancelled" in listed("--limit", "2", TTY_COMPATIBLE="1")
    assert listed("--limit", "3", "--search", batch, TTY_COMPATIBLE="1").count(batch) == 3
    assert listed("--limit", "3").count(batch) == 2
    assert len(home.json("list", "--limit", "3")) == 3


def test_a_batch_with_a_schema_gives_the_same_columns_after_its_file_is_edited(quiz):
    home = quiz.home
    script = home.script({"*": 'It is down.\n{"severity": "high", "page": true}'})
    fields = {"severity": {"enum": ["low", "high"]}, "page": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    (home.user / "triage.json").write_text(json.dumps(schema))
    flags = ("-a", script.agent, "--debaters", "2", "--schema", "triage.json")

    quiz.write("Down?")
    (first,), _ = quiz.batch(*flags)
    quiz.write("Down?", "Slow?")
    rows, _ = quiz.batch(*flags)

    assert (first["severity"], first["page"], bool(first["headline"])) == ("high", "True", True)
    assert (rows[0], len(script.calls())) == (first, 4)


def typed_batch(quiz, steps, code):
    fields = {"severity": {"enum": ["low", "high"]}, "page": {"type": "boolean"}}
    fields |= {"hours": {"type": "integer"}, "why": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    (quiz.home.user / "triage.json").write_text(json.dumps(schema))
    agent = quiz.home.script(steps).agent
    quiz.write("Down?")
    flags = ("-a", agent, "--debaters", "2", "--rounds", "0", "--schema", "triage.json")
    (row,) = quiz.home.json("batch", quiz.file, *flags, code=code)["rows"]
    return row


def triage(severity):
    return json.dumps({"severity": severity, "page": False, "hours": 0, "why": "It is slow."})


def test_a_row_with_a_tied_field_keeps_the_agreed_ones_and_is_marked(quiz):
    row = typed_batch(quiz, {"skeptical/*": triage("low"), "*": triage("high")}, code=3)

    values = [row[name] for name in ("severity", "page", "hours", "why", "needs_review")]
    assert json.dumps(values) == "[null, false, 0, null, true]"
    assert (row["headline"], row["settled_answer"]) == ("It is a tie on `severity`.", None)


def test_a_row_with_an_object_is_not_marked(quiz):
    row = typed_batch(quiz, {"*": triage("high")}, code=0)

    assert (row["needs_review"], row["why"]) == (False, "It is slow.")
    assert row["settled_answer"] == "severity: high, page: false, hours: 0"


def test_a_row_with_no_valid_object_has_failed(quiz):
    row = typed_batch(quiz, {"*": triage("dire")}, code=1)

    assert row["status"] == "failed"
    assert row["error_message"].startswith("No seat gave a valid object.")
