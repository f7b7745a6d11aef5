import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from durable_debate import read_stance
from durable_debate.rules.answers import key_of, number_of
from durable_debate.rules.arguments import key_arguments
from durable_debate.rules.reply import readable, readable_so_far

YES_NO = ["yes", "no"]
TEMPLATE = "ANSWER: <exactly one of the possible answers>\nCONFIDENCE: <from 0 to 1>"


@pytest.mark.parametrize("choices", [YES_NO, None])
@pytest.mark.parametrize(
    "text",
    [
        "Reasons.\nANSWER: no",
        "**ANSWER:** no",
        "**ANSWER: no**",
        "**Answer**: **no**.",
        "- Final answer: `no`",
        "```\nANSWER: no\nCONFIDENCE: 0.5\n```",
        "ANSWER:\n\nno\nCONFIDENCE: 0.5",
        "ANSWER:\n```\nno\n```",
        "## Answer\nno",
        f"{TEMPLATE}\nANSWER: no",
        f"ANSWER: no\n\nI was told to end with:\n{TEMPLATE}",
        "ANSWER: no CONFIDENCE: 80%",
        "ANSWER：no\r\n",
        "A peer wrote\nANSWER: yes\nand is wrong.\nANSWER: no",
        "ANSWER: no\n> ANSWER: yes",
        "ANSWER: no\n\nPeer 1, in the opening:\nANSWER: yes\nCONFIDENCE: 1",
        "ANSWER: <no>",
        "It is late. ANSWER: no CONFIDENCE: 0.7",
        "<think>\nANSWER: yes\n</think>\nThe answer is no.",
        "ANSWER: yes\n</think>ANSWER: no",
        "Models put <think> before their thoughts.\nANSWER: no",
        '{"argument": "ANSWER: yes", "answer": "no"}',
        '```json\n{"Answer": "no", "confidence": 3,}\n```',
        "So we get \\boxed{\\text{no}}",
    ],
)
def test_the_answer_is_read_however_it_is_dressed(text, choices):
    assert read_stance(text, choices=choices).answer == "no"


@pytest.mark.parametrize(
    ("text", "choices", "answer"),
    [
        ("ANSWER: No, because it is late", YES_NO, "no"),
        ("Therefore, the answer is (B) 12 in.", "ABCD", "B"),
        ("So option (C) is the correct answer.", "ABCD", "C"),
        ("Final Answer: The final answer is $\\boxed{D}$", "ABCD", "D"),
        ("The answer is (B). Peer 1 says the answer is (C).", "ABCD", "B"),
        ("ANSWER: C++", ["C", "C++", "C#"], "C++"),
        ("ANSWER: 0.5", ["1/2", "1/3"], "1/2"),
        ("ANSWER: Ship later.", ["Ship", "Ship later"], "Ship later"),
    ],
)
def test_a_choice_comes_back_as_it_was_given(text, choices, answer):
    assert read_stance(text, choices=list(choices)).answer == answer


@pytest.mark.parametrize(
    "text",
    [
        "I agree, and we have common ground.",
        TEMPLATE,
        "ANSWER: yes or no",
        "ANSWER: yes/no",
        "ANSWER: yes, no",
        "ANSWER: no doubt",
        "ANSWER: not yes",
        "ANSWER: yes\nOn reflection:\nANSWER: maybe",
        "ANSWER:\nCONFIDENCE: 0.9",
        "<think>ANSWER: yes",
        "> ANSWER: yes",
        "I don't think the answer is yes.",
        "Some say the answer is yes.",
        "The answer is yes. However, on closer inspection the",
        "No, I can't help with that request.",
        "Peer 1 said:\nANSWER: yes",
        "",
    ],
)
def test_no_answer_is_made_up(text):
    assert read_stance(text, choices=YES_NO).answer is None


@pytest.mark.parametrize(
    ("said", "confidence"),
    [
        *[(said, 0.8) for said in ("0.8", "80", "80%", "**80 %**", "8/10", "0,8", ".8 (fair)")],
        ("1", 1),
        ("1%", 0.01),
        ("high", 0.85),
        ("150", None),
        ("-1", None),
        ("3/0", None),
    ],
)
def test_confidence_is_read_on_any_scale(said, confidence):
    assert read_stance(f"ANSWER: x\nCONFIDENCE: {said}").confidence == confidence


@pytest.mark.parametrize(
    ("text", "number"),
    [("ANSWER: $1,250.50 a year", "1250.50"), ("2 + 2 = 4\nA: -10", "-10"), ("ANSWER: many", None)],
)
def test_a_number_loses_its_unit(text, number):
    assert read_stance(text, numeric=True).answer == number


def test_spelling_does_not_part_answers_and_a_word_does():
    assert key_of("1/2") == key_of("0.5") == key_of("\\frac{1}{2}")
    assert key_of("**Use  Redis.**") == key_of("use redis")
    assert len({key_of(a) for a in ("Use Redis", "Do not use Redis", "C", "C#", "-1", "1")}) == 6
    for a, b in (("3.10", "3.1"), ("10⁵", "105"), ("50/50", "1"), ("5!", "5")):
        assert key_of(a) != key_of(b)


def test_key_arguments_are_list_items_or_else_leading_sentences():
    assert key_arguments("So:\n1. **Cheap**\n* Fast\n> - theirs\nANSWER: x") == ["Cheap", "Fast"]
    assert key_arguments("# Title\nOne. Two! Three? Four.") == ["One.", "Two!", "Three?"]


def test_people_are_shown_the_argument_of_an_object_and_never_its_braces():
    assert readable('{"answer": "no", "argument": "Too dear."}') == "Too dear."
    assert readable_so_far('{"answer": "no", "argument": "Too d') == "Too d"
    assert readable_so_far('{"answer": "n') == ""


PIECES = [
    "ANSWER:",
    "CONFIDENCE:",
    "\n",
    "**",
    "```",
    "{",
    '"answer"',
    "}",
    "yes",
    "1/0",
    "<think>",
]
NOISE = st.lists(st.sampled_from(PIECES) | st.text(max_size=8)).map(" ".join)


@given(NOISE, st.booleans())
def test_any_text_gives_a_choice_or_nothing(text, numeric):
    stance = read_stance(text, choices=None if numeric else YES_NO, numeric=numeric)

    assert numeric or stance.answer in ("yes", "no", None)
    assert stance.confidence is None or 0 <= stance.confidence <= 1


@given(NOISE.filter(lambda text: "<think>" not in text), st.sampled_from(YES_NO))
def test_the_closing_lines_count_whatever_came_before(text, answer):
    stance = read_stance(f"{text}\nANSWER: {answer}\nCONFIDENCE: 0.25", choices=YES_NO)

    assert (stance.answer, stance.confidence) == (answer, 0.25)


def test_recorded_replies_are_read_as_their_sources_read_them(data):
    def replies(name):
        rows = map(json.loads, (data / f"{name}.jsonl").read_text().splitlines())
        return [(row, turn) for row in rows for turn in row["rounds"][0]]

    for row, turn in replies("panel_gsm8k"):
        answer = read_stance(turn["text"], numeric=True).answer
        assert (number_of(answer or "") == number_of(row["gold"])) == turn["source_correct"]
    for _, turn in replies("panel_mmlu_pro"):
        if len(re.findall(r"answer is \([A-J]\)", turn["text"])) == 1 and turn["text"].endswith(
            ")."
        ):
            assert (
                read_stance(turn["text"], choices=list("ABCDEFGHIJ")).answer
                == turn["source_answer"]
            )
