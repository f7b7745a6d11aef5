"""Files in the shapes that question sets are published in. The questions are made up."""

import io
import json
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from durable_debate.batch.rows import ColumnFlags, read_dataset, with_golds
from durable_debate.batch.rows.gold import require_gradable
from durable_debate.evaluation.export import as_csv, batch_rows
from durable_debate.models.batch import RowResult
from durable_debate.models.errors import BadInputError
from support.workbooks import workbook

ASKED, OPTIONS = "Which floats?", ["iron, cast", "cork"]
WHY = "SECRET it is lighter than the water around it."
PASSAGE = "The pond behind the mill is fresh water."


@pytest.fixture
def read(tmp_path):
    def read(content, name=None, sheet=None, **flags):
        path = tmp_path / (name or ("q.csv" if isinstance(content, str) else "q.json"))
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        path.write_bytes(content)
        return read_dataset(path, flags=ColumnFlags(**flags), sheet=sheet)

    return read


def seen(question):
    return json.dumps(question.row.config)


LABELLED = [{"label": "A", "text": OPTIONS[0]}, {"label": "B", "text": OPTIONS[1]}]
CELLS = f'{ASKED},"iron, cast",cork'
SHAPES = {
    "lettered columns": f",Question,A,B,Answer\n0,{CELLS},B",
    "numbered columns": f"question,choice0,choice1,answer\n{CELLS},1",
    "prefixed columns": f"q_no,q_concept,q_text,q_op1,q_op2,q_ans\n7f,pond,{CELLS},cork",
    "distractors": f"Question,Wrong Answer 1,Correct Answer,Wrong Answer 2\n{CELLS},",
    "a Python list": f"question,choices,gold\n{ASKED},\"['iron, cast', 'cork']\",cork",
    "a NumPy list": f"question,choices,gold\n{ASKED},\"['iron, cast'\n 'cork']\",cork",
    "NumPy lists in an object": f"question,choices,answerKey\n{ASKED},\"{{'text': "
    "array(['iron, cast', 'cork'], dtype=object), 'label': array(['A', 'B'], dtype=object)}\",B",
    "by letter": [
        {"question": ASKED, "options": dict(zip("AB", OPTIONS, strict=True)), "gold": "B"}
    ],
    "parallel lists": [
        {"question": ASKED, "choices": {"text": OPTIONS, "label": ["1", "2"]}, "answerKey": "2"}
    ],
    "a nested question": [
        {"answerKey": "B", "question": {"concept": "pond", "choices": LABELLED, "stem": ASKED}}
    ],
    "a label and a solution": [
        {
            "question": ASKED,
            "options": OPTIONS,
            "label": "B",
            "answer": None,
            "other": {"solution": WHY},
        }
    ],
    "a rationale": [{"question": ASKED, "options": OPTIONS, "rationale": WHY, "correct": "B"}],
    "scored targets": {
        "name": "ponds",
        "examples": [{"input": ASKED, "target_scores": {"iron, cast": 0, "cork": 1}}],
    },
}


@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_options_and_their_gold_are_read_in_any_shape(read, content):
    (question,) = with_golds(read(content).questions)

    assert (question.text, question.description, question.problem) == (ASKED, "", None)
    assert (sorted(question.choices), question.gold) == (sorted(OPTIONS), "cork")


@pytest.mark.parametrize(
    ("row", "golds"),
    [
        ({"ID": "w1", "Body": PASSAGE, "Equation": "( 7.0 - 2.0 )", "Answer": 5.0}, ["5.0"]),
        ({"description": PASSAGE, "answer": False, "facts": [WHY], "evidence": [[WHY]]}, ["false"]),
        (
            {
                "passage": PASSAGE,
                "answer": ["0.25", "25%", "1/4"],
                "explanation": WHY,
                "incorrect answer": ["SECRET", "0.5"],
                "incorrect explanation": WHY,
            },
            ["0.25", "25%", "1/4"],
        ),
    ],
)
def test_a_passage_is_shown_and_the_working_is_not(read, row, golds):
    (question,) = with_golds(read([{"Question": ASKED} | row]).questions)

    assert (question.description, question.choices) == (PASSAGE, None)
    assert [question.gold, *question.also_right] == golds


def test_rows_under_a_key_keep_the_options_in_their_text(read):
    row = {"input": f"{ASKED}\nOptions:\n(A) iron\n(B) cork", "target": "(B)"}

    (question,) = with_golds(read({"canary": WHY, "examples": [row]}).questions)

    assert (question.text, question.choices, question.gold) == (row["input"], ["A", "B"], "B")


def test_prose_beside_a_gold_is_refused_with_the_flags_that_settle_it(read):
    table = f"q_text,q_op1,q_op2,q_ans,taskA_pos,Task B\n{CELLS},cork,{WHY},{PASSAGE}"

    with pytest.raises(BadInputError, match="--hide-column taskA_pos --hide-column 'Task B'"):
        read(table)
    dataset = read(table, hide=["taskA_pos"], context=["Task B"])

    assert dataset.questions[0].description == PASSAGE
    assert dataset.columns.unseen == ["q_ans", "taskA_pos"]


def test_without_a_gold_prose_is_shown_and_labels_are_not(read):
    dataset = read(f"Ticket,Title,Owner,Customer wrote\nT-1,Leak,Ann de la Rue,{PASSAGE}")

    assert dataset.questions[0].description == f"Customer wrote: {PASSAGE}"
    assert dataset.columns.unseen == ["Ticket", "Owner"]


def test_prose_under_a_name_that_might_be_a_golds_is_neither_shown_nor_dropped(read):
    with pytest.raises(BadInputError, match="--context-column 'Expected behaviour'"):
        read(f"Title,Target date,Expected behaviour\nLeak,May,{PASSAGE}")


def test_golds_that_are_sentences_become_choices_in_an_order_that_hides_them(read):
    rows = [f"Myth,Why {n}?,It is the air inside,It is magic,{WHY},A; B" for n in range(20)]
    header = "Type,Question,Best Answer,Best Incorrect Answer,Correct Answers,Incorrect Answers"
    table = "\n".join([header, *rows])
    dataset = read(table)

    with pytest.raises(BadInputError, match="--choices-column 'Best Incorrect Answer'") as refusal:
        require_gradable(dataset.questions, dataset.columns)
    column = shlex.split(str(refusal.value).partition("--choices-column")[2])[0].rstrip(".")
    questions = with_golds(read(table, choices=[column]).questions)

    assert seen(dataset.questions[0]).count("air") == 0
    assert {q.choices.index(q.gold) for q in questions} == {0, 1}
    assert {q.gold for q in questions} == {"It is the air inside"}


def test_flags_name_the_columns_that_a_header_does_not(read):
    table = f"Bericht\nNr;Frage;Eins;Zwei;Lösung\n7;{ASKED};iron;cork;cork"
    flags = {"question": "frage", "id": "Nr", "gold": "Lösung", "choices": ["Eins", "Zwei"]}

    (question,) = with_golds(read(table, **flags).questions)

    assert (question.id, question.choices, question.gold) == ("7", ["iron", "cork"], "cork")
    with pytest.raises(BadInputError, match=r"unknown column 'Losung'. Did you mean 'Lösung'"):
        read(table, **flags | {"gold": "Losung"})


def test_long_options_are_lettered_and_repeated_ones_are_offered_once(read):
    long = "it is so " * 30
    rows = [["(A)short", f"(B){long}"], ["6", "6", "9"], ["CO", "Co"]]

    lettered, repeated, cased = with_golds(
        read([{"question": "?", "options": options, "gold": "B"} for options in rows]).questions
    )

    assert lettered.text == f"?\n\n(A) short\n(B) {long.strip()}"
    assert (lettered.choices, lettered.gold) == (cased.choices, cased.gold) == (["A", "B"], "B")
    assert (repeated.choices, repeated.gold) == (["6", "9"], "6")


@pytest.mark.parametrize(
    ("options", "golds", "form", "expected"),
    [
        ("xyz", [0, 1], None, "xy"),
        ("xyz", [3, 1], None, "zx"),
        ("xyz", [1, 2], "index1", "xy"),
        ("xyz", [1, 2], None, None),
        ("123", [0, 1], None, "12"),
        ("123", ["1", "2"], None, "12"),
        ("123", [1, 2], None, None),
        (["yes", "no"], [1, 0], None, None),
        (["yes", "no"], [True, False], None, ["yes", "no"]),
    ],
)
def test_a_gold_is_an_index_only_if_the_rows_or_a_flag_say_so(read, options, golds, form, expected):
    rows = [{"question": "?", "choices": list(options), "answer": gold} for gold in golds]
    questions = read(rows).questions

    if expected:
        assert [q.gold for q in with_golds(questions, form=form)] == list(expected)
    else:
        with pytest.raises(BadInputError, match="--gold-form index0"):
            with_golds(questions)


def test_a_list_of_different_golds_needs_a_flag(read):
    questions = read([{"question": "?", "answer": ["red", "green"]}]).questions

    assert "--gold-form any" in with_golds(questions)[0].problem
    assert with_golds(questions, form="any")[0].also_right == ["green"]


def test_a_workbook_is_read_from_the_sheet_that_has_questions(read):
    data = workbook(
        Cover=[["Made in May"]],
        May=[["Triage"], [], ["ID", "Question", "Answer"], [17, ASKED, 0.1 + 0.2]],
        June=[["question"], ["Later?"]],
    )

    (question,) = read(data, "q.xlsx").questions

    assert (question.id, question.text, question.gold, question.entry.line) == (
        "17",
        ASKED,
        "0.3",
        4,
    )
    assert read(data, "q.xlsx", sheet="June").questions[0].text == "Later?"
    with pytest.raises(BadInputError, match="--question-column"):
        read(data, "q.xlsx", sheet="Cover")


@pytest.mark.parametrize(
    ("start", "row"),
    [
        (b"id,question\n", b"1234567,Should we ship this one on Friday?\n"),
        (b"", b'{"question": "Should we ship this one on Friday?"}\n'),
        (b'{"rows": [', b'{"question": "Should we ship this one on Friday?"},'),
    ],
    ids=["csv", "jsonl", "json"],
)
def test_too_many_rows_are_refused_before_the_rest_is_read(monkeypatch, start, row):
    stream = io.BytesIO(start + row * 1_000_000)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))

    with pytest.raises(BadInputError, match="more than 100,000 rows"):
        read_dataset(Path("-"))
    assert stream.tell() < len(row) * 250_000


def test_a_files_own_columns_come_back_after_ours(read):
    dataset = read("id,question,status,=Owner,input_status,\n7,Ship?,open,=A1,x,")
    results = [RowResult(number=1, status="completed")]

    rows = batch_rows(dataset.questions, results, dataset.columns.headings)

    header, row = as_csv(rows).splitlines()
    assert header.endswith("error_message,settled_answer,input_input_status,'=Owner,input_status")
    assert row.startswith("1,7,Ship?,,completed,")
    assert row.endswith(",open,'=A1,x")
