"""Code that is not quite Markdown stays as written, and hides no condition."""

import pytest

from durable_debate.engine.prose import expand_labels
from durable_debate.engine.quotes import find_quotes
from durable_debate.models.turn_request import Proposal
from durable_debate.parsing.comparison import comparison_key
from durable_debate.parsing.objects import last_object
from durable_debate.parsing.stance import read_stance
from durable_debate.parsing.validation import InvalidObjectError
from durable_debate.system.files import decode


@pytest.mark.parametrize(
    "block",
    [
        "    Amendment: only after the backup",
        "```\nAMENDMENT: only after the backup\n```",
        "    Only if the backup is verified first.",
        "    Actually, no. That is wrong.",
        "```\nFINAL ANSWER: no\n```",
        "```python\nx = 1\n\nFinal answer: no",
    ],
)
def test_a_block_that_qualifies_the_answer_leaves_no_plain_yes(block):
    stance = read_stance(f"It is safe.\nANSWER: yes\n\n{block}")

    assert stance.answer != "yes" or stance.amendment


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The config is harmless:\n\n```yaml\nanswer: no\n```", None),
        ("Here you go:\n```\nANSWER: yes\nCONFIDENCE: 80\nREASON: because it passes\n```", "yes"),
        ("Template:\n    <think>\n    x\nThat is all.\nANSWER: yes", "yes"),
        ("Look: ```html\n<think>\n```\nThat is all.\nANSWER: yes", "yes"),
        ('```py\nA = "<quote>"\n```\nANSWER: yes\n\n```py\nB = "</quote>"\n```', "yes"),
    ],
)
def test_a_sample_neither_gives_nor_hides_the_answer(reply, answer):
    assert read_stance(reply).answer == answer


def test_an_answer_that_is_code_stays_as_written():
    codes = ["2**3", "23", "__init__", "init", "f(**kwargs)", "f(kwargs)", "<div>", "div"]

    answers = [read_stance(f"It is that.\nANSWER: `{code}`").answer for code in codes]

    assert (answers, len(set(map(comparison_key, answers)))) == (codes, len(codes))
    assert read_stance("ANSWER: `2**3`", choices=["2**3", "2^3", "23"]).answer == "2**3"


@pytest.mark.parametrize(
    "text",
    [
        'Code:\n    P1 = "page"',
        '- item\n\n    P1 = "page"',
        "Look: ```python\nring(P1)\n```",
        "See https://x.test/P1?a=1 and P1.py",
    ],
)
def test_a_label_in_untidy_code_is_not_explained(text):
    assert expand_labels(text, [Proposal(label="P1", text="Ring it")]) == text


@pytest.mark.parametrize("final", ['`{"v": "good"}`', '\n```\n// final\n{"v": "good"}\n```'])
def test_a_draft_does_not_stand_in_for_a_final_object_in_code(final):
    with pytest.raises(InvalidObjectError, match="two objects"):
        last_object(f'A peer gave {{"v": "bad"}}. Mine: {final}', ["v"])


def test_a_quote_tag_in_a_sample_is_no_quote():
    assert find_quotes("```html\n<quote>To be</quote>\n```\nWrite `<quote>` and `</quote>`.") == []


@pytest.mark.parametrize("text", ["Er sagte: „Ich weiß“.", "Er sagte »Viel Spaß« und ging."])
def test_western_text_that_spells_some_utf8_by_chance_is_not_taken_for_it(text):
    text += " Das ist ein Text." * 20

    assert decode(text.encode("cp1252")) == text
