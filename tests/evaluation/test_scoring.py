import csv
import io
import json

import pytest

from durable_debate.batch.rows import Question, read_questions, with_golds
from durable_debate.batch.rows.entries import Entry
from durable_debate.batch.rows.scorer import is_right
from durable_debate.evaluation import export, trials
from durable_debate.evaluation.metrics import Trial, Trials, evaluate
from durable_debate.evaluation.report import report
from durable_debate.evaluation.statistics import mcnemar, wilson
from durable_debate.models.batch import RowResult
from durable_debate.reports.text import as_text


def with_gold(question, choices=None):
    return with_golds([question], choices)[0]


def evaluated(gold, result):
    return evaluate(Trials([Trial(Question(1, Entry(1), gold=gold), result)], []))


@pytest.mark.parametrize(
    ("answer", "gold", "right"),
    [
        ("$1,000", "1000", True),
        ("18 eggs a day", "18", True),
        ("x = \\frac{1}{2}", "0.5", True),
        ("2.50", "2.5", True),
        ("No, it is late", "no", True),
        ("Paris (France)", "paris", True),
        ("After 3 days she has 18 eggs", "18", True),
        ("After 3 days she has 18 eggs", "3", False),
        ("3:30", "3", False),
        ("2x", "2", False),
        ("180", "18", False),
        ("18 or 19", "18", False),
        ("18\\sqrt{2}", "18", False),
        ("not 18", "18", False),
        ("red, green", "red", False),
        ("no doubt", "no", False),
        (None, "18", False),
        ("±4", "4", False),
        ("x = \\pm 4", "4", False),
        ("4 and 9", "4", False),
        ("4 apples and 9 pears", "4", False),
        ("4, because 2 and 2 make it", "4", True),
        ("–4", "4", False),
        ("–4", "-4", True),
        ("4–6", "4", False),
        ("4³", "4", False),
        ("\\log 4", "4", False),
        ("< 4", "4", False),
        ("4 million", "4", False),
        ("41 000", "41000", True),
        ("東京。", "東京", True),
        ("No, never", "false", True),
        ("Yes", "FALSE", False),
        ("40", "40%", True),
        ("0.4", "40%", True),
        ("40 percent", "40%", True),
        ("45 degrees", "45^\\circ", True),
        ("12", "12 cm", True),
        ("12 centimetres", "12cm", True),
        ("12 m", "12 cm", False),
        ("2", "2x", False),
        ("2", "2 million", False),
    ],
)
def test_an_answer_is_right_only_if_it_says_the_gold(answer, gold, right):
    assert is_right(answer, gold) is right


@pytest.mark.parametrize("gold", ["", "3,5", "1.250,5", "1 250", "(3.25)", "3.25-", "#DIV/0!"])
def test_an_unclear_gold_is_not_guessed_at(gold):
    assert with_gold(Question(1, Entry(7), text="?", gold=gold)).problem.startswith("line 7:")


def test_a_gold_must_be_one_of_the_choices():
    def graded(gold):
        return with_gold(Question(1, Entry(1), text="?", gold=gold), ["A", "B"])

    assert graded("(b)").gold == "B"
    assert "not one of its choices" in graded("C").problem


@pytest.mark.parametrize(
    ("gold", "choices", "graded"),
    [
        ("She sells 9.\n#### 18", None, "18"),
        ("B", ["Rome", "Paris"], "Paris"),
        ("C", ["Rome", "Paris"], None),
        ("3", ["Rome", "Paris"], None),
        ("A", ["X", "Y"], None),
    ],
)
def test_a_gold_is_taken_as_public_sets_give_it(gold, choices, graded):
    question = with_gold(Question(1, Entry(1), text="?", gold=gold), choices)

    assert (None if question.problem else question.gold) == graded


def test_a_vote_without_a_quorum_is_no_answer_for_the_debate_to_break():
    lone = {"opening_votes": {"5": 1}, "opening_outcome": "no_quorum"}

    found = evaluated("5", RowResult(number=1, status="failed", **lone))

    assert [(c.against, c.broken) for c in found.comparisons] == [("opening vote", 0)]


def test_seats_with_assigned_sides_are_not_said_never_to_have_agreed():
    found = evaluated("5", RowResult(number=1, status="completed", answer="5"))

    assert (list(found.by_outcome), found.by_agreement) == (["no vote"], {})


def test_the_statistics_give_their_textbook_values():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert mcnemar(9, 1) == mcnemar(1, 9) == 22 / 1024
    assert mcnemar(0, 0) == mcnemar(4, 4) == 1
    assert mcnemar(5100, 4900) == pytest.approx(0.0466, abs=1e-4)


@pytest.fixture
def replayed(tmp_path):
    """Each debate is a text such as "AAB AAA": a word for each round, a letter for each seat."""

    def replayed(*debates, **flags):
        def reply(seat, letter):
            text = "I cannot say." if letter == "-" else f"I agree. The answer is ({letter})."
            return {"agent": seat, "text": text}

        rows = [
            {
                "question": "Which?\n(A) This\n(B) That\n(C) Neither",
                "gold": "A",
                "rounds": [list(map(reply, "xyz", word)) for word in debate.split()],
            }
            for debate in debates
        ]
        (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, rows)))
        questions = with_golds(read_questions(tmp_path / "r.jsonl"))
        return evaluate(trials.of_recordings(questions, flags))

    return replayed


def scores(evaluation):
    return {c.name: (c.right, c.calls) for c in evaluation.contenders}


def test_a_replay_stops_at_agreement_and_counts_what_was_fixed_and_broken(replayed):
    evaluation = replayed("AAA BBB", "BBA AAA CCC", "ABA BB-", "ABC ABC", "BAB AAB")

    assert scores(evaluation) == {
        "x": (3, 5),
        "y": (2, 5),
        "z": (3, 5),
        "opening vote": (2, 15),
        "debate": (3, 27),
        "whole recording": (1, 33),
    }
    seat, vote, _ = evaluation.comparisons
    assert (seat.against, seat.fixed, seat.broken) == ("x", 2, 2)
    assert (vote.fixed, vote.broken, vote.within_noise) == (2, 1, True)
    assert {k: (v.right, v.questions) for k, v in evaluation.by_outcome.items()} == {
        "consensus": (2, 2),
        "majority": (1, 2),
        "split": (0, 1),
    }
    assert {k: v.questions for k, v in evaluation.by_agreement.items()} == {
        "from the opening": 1,
        "only later": 1,
        "never": 3,
    }


def test_escalation_asks_the_rest_only_if_the_first_two_differ_or_abstain(replayed):
    debates = ("AAB", "BBA", "ABA", "--A")

    assert scores(replayed(*debates, escalate=True))["debate"] == (3, 2 + 2 + 3 + 3)
    assert scores(replayed(*debates, escalate=True, agents=["z", "x", "y"]))["debate"] == (3, 11)


def test_a_replay_heeds_the_rounds_and_the_consensus_rule(replayed):
    assert scores(replayed("AAB BBB", rounds=0))["debate"] == (1, 3)
    assert scores(replayed("AAB BBB", consensus="majority"))["debate"] == (1, 3)
    assert scores(replayed("AAA BBB", consensus="off"))["debate"] == (0, 6)


def test_the_report_says_plainly_what_is_noise_and_draws_cost(replayed):
    few, many = (as_text(report(replayed(*["BBA AAA"] * n, "AAA"))) for n in (3, 9))

    assert "opening vote: 3 fixed, 0 broken, +75.0 points. That is within noise (p = 0.25)" in few
    assert "cannot tell them apart" in few
    assert "opening vote: 9 fixed, 0 broken, +90.0 points. The debate is better" in many
    top = next(line for line in many.splitlines() if "| 100%" in line)
    assert top.index("c") < top.index("D")
    assert "5.7 calls a question" in many


def test_the_report_tells_a_tie_that_was_settled_from_an_error_that_was_mended(replayed):
    text = as_text(report(replayed("BBA AAA", "AB- AAA")))

    assert "opening vote: 2 fixed" in text
    assert "In 1 of those fixed, there was a tie" in text.rpartition("opening vote: ")[2]


def test_a_cell_that_starts_like_a_formula_stays_text():
    cells = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =A1", "a;=A1", "\x1b[2J", "-5", "a=b", None]

    text = export.as_csv([{"row": 1, "answer": cell} for cell in cells])

    assert [row["answer"] for row in csv.DictReader(io.StringIO(text))] == [
        *("'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", "' =A1", "a;'=A1", "\\x1b[2J", "-5", "a=b", "")
    ]


def test_a_replay_needs_no_agent_or_service_and_skips_a_bad_row(home):
    replies = [
        {"agent": "a", "text": "So it is \\boxed{\\frac{1}{2}}"},
        {"agent": "b", "text": "A: .5"},
    ]
    row = {"question": "Half?", "gold": "1/2", "answer_type": "number", "rounds": [replies]}
    (home.user / "r.jsonl").write_text(f"{json.dumps(row)}\n{json.dumps(row | {'rounds': [[]]})}")

    found = home.json("eval", "--replay", "r.jsonl")

    assert found["by_outcome"].keys() == {"consensus"}
    assert found["by_outcome"]["consensus"]["right"] == found["questions"] == 1
    assert "line 2: rounds" in found["notices"][-1]
    assert not (home.path / "service").exists()
    assert "--tier" in home.debate("eval", "--replay", "r.jsonl", "--tier", "small", code=2).err


def test_the_report_lists_the_misses_with_their_debates():
    found = evaluated("5", RowResult(number=1, status="completed", answer="6", debate_id="b-1"))

    assert "row 1: 6, where the gold is 5 · debate view b-1" in as_text(report(found))
