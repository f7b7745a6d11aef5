import json

import pytest

from durable_debate.batch.rows import read_questions
from durable_debate.models.errors import BadInputError

CAFE, LINES = "Café, or “thé”?", 'Two\n"lines"?'
TABLE = f'id,question,gold\na,"{CAFE}",1.50\nb,"Two\n""lines""?",no\n'
SEMICOLONS = f'id;question;gold\na;{CAFE};1.50\nb;"Two\n""lines""?";no\n'
OBJECTS = [
    {"id": "a", "question": CAFE, "gold": "1.50"},
    {"ID": "b", "Question": LINES, "Gold": "no"},
]
JSONL = "\n".join(map(json.dumps, OBJECTS))


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_questions(path)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", TABLE),
        ("q.csv", TABLE.encode("utf-8-sig")),
        ("q.CSV", TABLE.replace("\n", "\r\n").encode("cp1252")),
        ("q.txt", SEMICOLONS.replace(";", "\t").encode("utf-16")),
        ("q.csv", f"sep=;\n{SEMICOLONS}"),
        ("q.csv", f"Questions;;\nAsked in May, mostly;;\n;;\n{SEMICOLONS};;\n\n"),
        ("q.csv", TABLE.replace("id,question,gold", " ID , QUESTION,Gold Answer,,")),
        ("q.csv", TABLE.replace("b,", "\n,,\nid,question,gold\nb,")),
        (
            "q.md",
            f"# Ours\n\n| id | question | gold |\n|:--|--|--:|\n| a | {CAFE} | 1.50 |\n"
            '| b | Two<br>"lines"? | no |\n\nThat is all.',
        ),
        ("q.json", json.dumps({"name": "ours", "rows": OBJECTS})),
        ("q.jsonl", f"\ufeff{JSONL}\n\n"),
        ("q.jsonl", JSONL.replace('"1.50"', "1.50")),
        ("q.json", json.dumps(OBJECTS, indent=2)),
        ("q", JSONL),
        ("q.jsonl", f"```json\n// Ours\n{JSONL.replace('}', ',},')}\n```\n"),
        ("q.csv", TABLE.replace("é", "e\u0301").replace(" or", "\xa0or") + "\0\0\x1a"),
    ],
)
def test_a_file_gives_the_same_questions_however_it_was_saved(read, name, content):
    questions = read(name, content)

    assert [(q.number, q.id, q.text, q.gold, q.problem) for q in questions] == [
        (1, "a", CAFE, "1.50", None),
        (2, "b", LINES, "no", None),
    ]


@pytest.mark.parametrize(
    ("name", "header"), [("q.txt", ""), ("q.txt", "Questions:\n"), ("q.csv", "question\n")]
)
def test_a_list_has_a_question_on_each_line(read, name, header):
    asked = ["Title, or no title?", '"Lear" or "Hamlet"?', "Tabs; spaces, or both?"]

    assert [q.text for q in read(name, header + "\n\n".join(asked))] == asked


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("q.csv", 'id,question\n1,One?\n2,"Open?\n3,Three?', "line 3: a quote is not closed."),
        ("q.csv", 'id,question\n1,One?\n2,"Open?\n3,"Three?"', "line 3: a quote is not closed."),
        ("q.csv", "id,question\n1,One?\n2,Tea, or not?\n3,Three?", "line 3: it has 3 cells"),
        ("q.csv", "id,question\n1,One?\n2,\n3,Three?", "line 3: it has no `question`."),
        ("q.jsonl", '"One?"\n\n{"question": "Cut\n"Three?"', "line 3: it is not a JSON object"),
        ("q.jsonl", '"One?"\n7 dwarfs\n"Three?"', "line 2: it is not"),
        ("q.jsonl", '"One?"\n{"question": ["a"]}\n"Three?"', "line 2: it has no `question`."),
        ("q.txt", f"One?\n{'long ' * 200_000}\nThree?", "line 2: topic: the question has"),
    ],
    ids=range(8),
)
def test_a_bad_row_names_its_line_and_spoils_no_other(read, name, content, problem):
    one, bad, three = read(name, content)

    assert (one.text, one.problem, three.text, three.problem) == ("One?", None, "Three?", None)
    assert bad.problem.startswith(problem)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "", "no question"),
        ("q.csv", "id,question\n", "no question"),
        ("q.csv", "nr;frage\n1;Wieso?", "no column is headed 'question'"),
        ("q.xlsx", b"PK\x03\x04\x14\x00\x00", "cannot be read as a spreadsheet"),
        ("q.json", '[\n"One?"\n"Two?"\n]', "not valid JSON: .* line 3"),
        ("q.jsonl", '{"q": "Why?"}', "line 1: it has no `question`. .*--question-column"),
        ("q.csv", "Pregunta\n¿Lo enviamos?", "may be a heading.*--question-column Pregunta"),
        ("q.md", "| Nr | Vraag |\n|--|--|\n| 1 | Waarom? |", "--question-column"),
    ],
)
def test_a_file_without_questions_is_refused_with_the_reason(read, name, content, message):
    with pytest.raises(BadInputError, match=message):
        read(name, content)


def test_choices_come_from_their_column_or_from_lettered_lines(read):
    rows = ['A?,"x, y"', 'B?,"1,000|2,000"', 'C?,"[""p"", 2]"', '"D?\n(A) 1\n(B) 2",', "E? (A) 1,"]
    rows.append('"F?\nA. 1\nB. 2",')

    assert [q.choices for q in read("q.csv", "\n".join(["question,choices", *rows]))] == [
        ["x", "y"],
        ["1,000", "2,000"],
        ["p", "2"],
        ["A", "B"],
        None,
        ["A", "B"],
    ]
