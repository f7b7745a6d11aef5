# ruff: noqa: RUF001
import json

import pytest

from durable_debate import read_stance
from durable_debate.engine.prose import expand_labels, prose, without_reasoning
from durable_debate.models.turn_request import Proposal
from durable_debate.parsing.arguments import key_arguments
from durable_debate.parsing.choices import pick
from durable_debate.parsing.comparison import comparison_key, repeated_choice
from durable_debate.parsing.labels import read_backing
from durable_debate.parsing.reply import closing_lines, readable
from durable_debate.parsing.stance import Stance, read_qualified

YES_NO = ["yes", "no"]
TABLE = [Proposal(label="P1", text="Use Redis"), Proposal(label="P2", text="Do not cache")]


@pytest.mark.parametrize(
    ("said", "confidence"),
    [("1", 0.01), ("2", 0.02), ("0", 0), ("100", 1), ("0.8", 0.8), ("1.0", 1), ("8/10", 0.8)],
)
def test_a_whole_number_is_a_percentage_where_that_was_asked(said, confidence):
    assert read_stance(f"ANSWER: x\nCONFIDENCE: {said}", scale=100).confidence == confidence


@pytest.mark.parametrize(("said", "confidence"), [(1, 0.01), (1.0, 1), (0.8, 0.8), (80, 0.8)])
def test_an_object_has_the_same_scale(said, confidence):
    reply = json.dumps({"answer": "x", "confidence": said})

    assert read_stance(reply, scale=100).confidence == confidence


@pytest.mark.parametrize(
    "text",
    [
        "Fine.\nANSWER: yes\nCONFIDENCE: 80\nAMENDMENT: fix the bug\nMISSING: the log",
        "Fine.\n\n**Amendment:** fix the bug\n**Missing:** the log\nANSWER: yes\nCONFIDENCE: 80",
        "Fine.\nANSWER: yes\nAMENDMENT:\n- fix the bug\nMISSING: <the log>\nCONFIDENCE: 80",
        '{"argument": "Fine.", "answer": "yes", "confidence": 80, "amendment": "fix the bug", '
        '"missing": "the log"}',
    ],
)
def test_an_amendment_and_what_is_missing_are_read_and_are_not_prose(text):
    assert read_stance(text, choices=YES_NO) == Stance("yes", 0.8, "fix the bug", "the log")
    assert prose(readable(text)) == "Fine."


def test_an_amendment_keeps_its_list_when_a_reply_is_cut_down_to_its_closing_lines():
    text = "Fine.\nANSWER: yes\nAMENDMENT: two fixes\n- the lock\n- the test"

    assert read_stance(closing_lines(text)).amendment == "two fixes - the lock - the test"


@pytest.mark.parametrize(
    "said",
    [
        *("none", "None.", "N/A", "", "-", "(none)", "**none needed**", "No amendment"),
        "<the change or condition that your support depends on>",
        "<information that you would need>",
    ],
)
def test_an_empty_note_is_none(said):
    text = f"ANSWER: yes\nAMENDMENT: {said}\nMISSING: {said}"

    assert read_stance(text, choices=YES_NO) == Stance("yes", None)


def test_a_reply_that_only_says_what_is_missing_states_no_answer():
    stance = read_stance("I suppose the answer is yes.\nMISSING: the log", choices=YES_NO)

    assert stance == Stance(None, None, missing="the log")


def test_a_point_in_the_argument_is_not_a_closing_line():
    assert read_stance("- Missing: a test\nIt is minor.\nANSWER: yes").missing is None


@pytest.mark.parametrize(
    ("text", "qualified"),
    [
        ("ANSWER: yes, but only after the fix", ("yes", "but only after the fix")),
        ("ANSWER: Yes if it is fixed", ("yes", "if it is fixed")),
        ('{"answer": "yes, wenn es läuft"}', ("yes", "wenn es läuft")),
        ("ANSWER: yes\nOnly after the fix.", ("yes", "Only after the fix")),
        ("ANSWER: yes, because it works", None),
        ("ANSWER: yes or no", None),
        ("ANSWER: yes, the tests pass", None),
        ("ANSWER: perhaps", None),
    ],
)
def test_the_condition_of_an_unread_answer_is_kept_for_its_repair(text, qualified):
    assert read_qualified(text, YES_NO) == qualified


@pytest.mark.parametrize(
    ("answer", "amendment"),
    [
        ("P2", None),
        ("P2: Do not cache", None),
        ("P2, because it is simpler", None),
        ("P2, with the tenant taken from the id", "with the tenant taken from the id"),
        ("**P2** (provided that reads stay fast)", "provided that reads stay fast"),
        ("P2, but only until March", "but only until March"),
        ("P2, with a retry when a read fails", "with a retry when a read fails"),
        ("P2 because it is simple, but only if we add an index", "but only if we add an index"),
    ],
)
def test_a_label_with_a_change_backs_that_proposal(answer, amendment):
    assert read_backing(answer, TABLE, may_be_new=True) == ("Do not cache", amendment)


@pytest.mark.parametrize(
    "answer",
    [
        *("not P2", "P2 is wrong", "P2, with which I disagree", "P2, but it is wrong", "P2?"),
        *("anything but P2", "P2 or P1", "P2, with P1 as a fallback", "P2: do not"),
    ],
)
def test_a_label_that_is_refused_or_in_doubt_is_not_backed(answer):
    assert read_backing(answer, TABLE, may_be_new=False) is None


def test_a_label_is_explained_only_where_it_names_a_proposal():
    for text in ("We page on every P1 incident.", "P1 incidents are rare.", "It was a P1."):
        assert expand_labels(text, TABLE) == text
        assert read_backing(text, TABLE, may_be_new=True) == (text, None)
    assert expand_labels("A P1 outage hurts. P1 is safe.", TABLE) == (
        "A P1 outage hurts. P1 (“Use Redis”) is safe."
    )


SAME = [
    ["$20", "$20.00", "20 $", r"\$20"],
    ["£20"],
    ["€20", "20 €"],
    ["20", "20.0", "２０", "**20**"],
    ["20 kg"],
    ["$12.50", "$12.5"],
    ["3.10"],
    ["3.1"],
    ["12 500", "12,500", "12500"],
    ["–7", "-7"],
    ["1/2", "0.5", r"\frac12", "½"],
    ["10⁵", "10^5"],
    ["105"],
    ["是。", "是", "「是」"],
    ["« oui »", "Oui."],
    ["NO", "No", "no!"],
    ["Use Redis", "**use  redis.**"],
    *(["AA"], ["Aa"], ["aa"], ["AaBb"], ["aabb"], ["5 mW"], ["5 MW"], ["8 Mb"], ["8 MB"]),
    *(["init"], ["__init__"]),
]


def test_answers_have_one_key_only_if_they_differ_in_spelling_alone():
    keys = [{comparison_key(spelling) for spelling in spellings} for spellings in SAME]

    assert [same for same in keys if len(same) > 1] == []
    assert len(set().union(*keys)) == len(SAME)


def test_a_choice_is_repeated_only_if_it_respells_another():
    assert repeated_choice(["AA", "Aa", "aa", "$20", "£20"]) is None
    assert repeated_choice(["yes", "no", "Yes "]) == "Yes "


def test_case_and_currency_tell_choices_apart_where_nothing_else_does():
    assert pick("Aa, because both carry it", ["AA", "Aa", "aa"]) == "Aa"
    assert pick("aA", ["AA", "Aa", "aa"]) is None
    assert pick("20", ["$20", "£20"]) is None
    assert pick("£20", ["$20", "$30"]) is None
    assert pick("20", ["$20", "$30"]) == "$20"
    assert pick("$20", ["20", "30"]) == "20"


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("The strongest point against me is cost. It is dear.\n\nIt is safe.", ["It is safe."]),
        ("Peer 1 says it is slow. But it is cached.", ["But it is cached."]),
        ("## Objections\n- Dear\n\n## Reasons\n- Safe", ["Safe"]),
        ("The case against:\n- Dear\n- Slow", []),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n\nIt is safe.", ["It is safe."]),
        ("```\n- old line\n```\nIt is safe.", ["It is safe."]),
    ],
)
def test_key_arguments_are_the_speakers_own_reasons(text, arguments):
    assert key_arguments(text) == arguments


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("The tests pass.\nANSWER: yes", ["The tests pass."]),
        ("- Cheap\n- Quick", ["Cheap", "Quick"]),
        ("The strongest point against me is the cost.", []),
        ("Es ist teuer. Es ist sicher.", []),
    ],
)
def test_a_rebuttal_of_one_sentence_or_one_list_is_the_speakers_own(text, arguments):
    assert key_arguments(text, rebuttal=True) == arguments


def test_the_opening_of_a_rebuttal_is_not_its_argument():
    assert key_arguments("Es ist teuer.\n\nEs ist sicher.", rebuttal=True) == ["Es ist sicher."]


def test_a_flood_of_brackets_is_never_sent_for_repair(monkeypatch):
    monkeypatch.setattr("json_repair.loads", lambda source: pytest.fail("repaired"))

    assert read_stance("{" * 20_000).answer is None


def test_many_reasoning_tags_are_each_looked_at_once():
    class Counted(str):
        copied = 0

        def __getitem__(self, key):
            part = str.__getitem__(self, key)
            Counted.copied += len(part)
            return part

    text = Counted("a <think>" * 5000)

    assert without_reasoning(text) == text
    assert Counted.copied < 20 * len(text)
