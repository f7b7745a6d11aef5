"""What in a reply is prose, and that the rules about labels, tags and answers keep to it."""

import json
import time
from timeit import timeit

import pytest

from durable_debate import read_stance
from durable_debate.engine.prose import expand_labels, prose, without_reasoning
from durable_debate.engine.spans import spans_of
from durable_debate.models.protocol import Part
from durable_debate.models.turn_request import Proposal
from durable_debate.parsing.labels import read_backing, read_ranking
from durable_debate.parsing.objects import last_object
from durable_debate.parsing.parts import parts_met
from durable_debate.parsing.reply import readable
from durable_debate.parsing.scores import read_scores
from durable_debate.parsing.stance import Stance

TABLE = [Proposal(label="P1", text="Use Redis"), Proposal(label="P2", text="Do not cache")]
YES_NO = ["yes", "no"]


def test_a_reply_is_split_into_code_quotes_and_json():
    spans = {
        "``a ` b``": "inline_code",
        '~~~py\n{"a": `1`}\n~~~': "code_block",
        '<quote path="a">\n```\n</quote>': "quote",
        '{"a": ["}", "`"],\n\n    "b": 1}': "json",
        "> `theirs`": "block_quote",
        "\tindented": "code_block",
    }
    text = "".join(f"Some ` prose.\n\n{span}\n\n" for span in spans)

    assert [(text[s.start : s.end], s.kind) for s in spans_of(text)] == list(spans.items())


@pytest.mark.parametrize(
    "written",
    [
        '```python\nP1 = "page someone"\n```',
        '    P1 = "page someone"',
        '1. Set it:\n   ```\n   P1 = "page someone"\n   ```',
        'Set `P1 = "page someone"` first.',
        '<quote path="a.md">P1 is urgent</quote>',
        "> P1 is urgent",
        '{"level": "P1"}',
    ],
)
def test_a_label_is_explained_in_the_prose_alone(written):
    assert expand_labels(f"{written}\n\nI back P1.", TABLE) == (
        f"{written}\n\nI back P1 (“Use Redis”)."
    )


def test_a_new_answer_keeps_the_labels_in_its_code():
    assert read_backing("Set `P1 = 5`", TABLE, may_be_new=True) == ("Set `P1 = 5`", None)


@pytest.mark.parametrize("tag", ["<think>", "</think>", "<reasoning>\nx\n</reasoning>", "</s>"])
@pytest.mark.parametrize("form", ["```xml\n{}\n```", '<quote path="a">\n{}\n</quote>'])
def test_a_tag_in_code_or_a_quote_removes_nothing(tag, form):
    argument = f"Before.\n{form.format(tag)}\nAfter."
    reply = f"<think>\n{form.format(tag)}\nANSWER: no\n</think>\n{argument}\nANSWER: yes"

    assert (prose(reply), read_stance(reply).answer) == (argument, "yes")
    assert readable(json.dumps({"argument": argument, "answer": "yes"})) == argument


@pytest.mark.parametrize(
    "text", ["Was <s>40</s>, now 30", "Use <think>notes</think> too", "[THINK]"]
)
@pytest.mark.parametrize("form", ["{}", "So:\n```json\n{}\n```</s>", "Draft\n</think>{}<|im_end|>"])
def test_a_typed_value_keeps_its_tags(text, form):
    assert last_object(form.format(json.dumps({"text": text})), ["text"])[0] == {"text": text}


@pytest.mark.parametrize(
    "text", ["It splits at </think> too early.", "Wrap notes as <think>notes</think>."]
)
def test_a_sentence_may_speak_of_a_tag(text):
    assert without_reasoning(text) == text


def test_a_fence_that_reasoning_left_open_does_not_hide_its_end():
    assert without_reasoning("<think>\n```\nx\n</think>Fine.\n```\ny\n```") == "Fine.\n```\ny\n```"


@pytest.mark.parametrize(
    "argument",
    [
        "Compute it:\n\n    confidence = score * 3",
        "Compute it:\n    confidence = score * 3",
        "Compute it:\n`confidence = score * 3`",
        "- Compute it:\n\n    confidence = score * 3",
        "Compute it:\n\n\tmissing: 3\n\tanswer: no",
        "Compute it:\n```\nconfidence = score * 3",
    ],
)
def test_code_before_the_answer_is_no_closing_line(argument):
    reply = f"{argument}\nANSWER: yes"

    assert (prose(reply), read_stance(reply)) == (argument, Stance("yes", None))


@pytest.mark.parametrize(
    "reply",
    [
        "```\nIt is late.\nANSWER: no\nCONFIDENCE: 80\n```",
        "```markdown\nIt is late.\n\n**Answer:** no\n**Confidence:** 80\n```",
        "It is late.\n```yaml\nanswer: no\nconfidence: 80\n```",
        "It is late.\n\n    ANSWER: no\n    CONFIDENCE: 80",
        "It is late.\n```\nANSWER: no\nCONFIDENCE: 80\n```\nHope that helps.",
        "It is late.\n```python\nx = 1\nANSWER: no\nCONFIDENCE: 80",
        "**Answer:** see the end.\n```\nANSWER: no\nCONFIDENCE: 80\n```",
        "Final answer:\n```\nANSWER: no\nCONFIDENCE: 80\n```",
        "ANSWER: no\n```\nCONFIDENCE: 80\n```",
        "The answer is:\n```\nno\n```\nCONFIDENCE: 80",
        '```js\n{"answer": "no", "confidence": 80}\n```',
        "```\n<think>\nANSWER: yes\nAMENDMENT: x y\n</think>\nANSWER: no\nCONFIDENCE: 80\n```",
    ],
)
def test_an_answer_that_a_model_sets_as_code_is_read(reply):
    assert read_stance(reply, choices=YES_NO) == Stance("no", 0.8)


def test_a_condition_in_a_fence_stays_with_its_answer():
    for note in ("AMENDMENT:\n```\nadd a lock\n```", "```\nAMENDMENT: add a lock\n```"):
        assert read_stance(f"ANSWER: yes\n{note}").amendment == "add a lock"


def test_ballots_and_scores_are_read_in_a_fence():
    drafts = [Proposal(label="D1", text="a")]

    assert read_ranking("So:\n```\nRANKING: P2 > P1\n```", TABLE) == [
        ["Do not cache"],
        ["Use Redis"],
    ]
    assert read_scores("So:\n```\nD1 = 7 | Clear\n```", drafts)[0].score == 7
    assert read_scores("SCORE: D1 = 7 | Clear\n```py\nD1 = 2\n```", drafts)[0].score == 7


@pytest.mark.parametrize("code", ["answer = 42", "def f():\n    pass\nanswer: int", "x = 1"])
def test_a_sample_of_code_states_no_answer(code):
    assert read_stance(f"It is hard to say.\n```python\n{code}\n```").answer is None


def test_a_required_part_is_not_met_by_a_line_of_code():
    parts = [Part(label="RISK", ask="a risk")]

    assert parts_met("See:\n```yaml\nrisk: none at all\n```", parts, []) == {"RISK": False}
    assert parts_met("```\nRISK: none at all\n```", parts, []) == {"RISK": True}


def test_a_reply_that_opens_with_a_sample_of_json_is_kept_whole():
    reply = '{"name": "pager"} is all that it needs.\nANSWER: yes'

    assert readable(reply) == reply


@pytest.mark.parametrize(
    "piece",
    [
        *("`", "` `` ", "```\n", "```\nANSWER: no\n```\n", "> ```\na\n", "    a\n\n- ", "- ", "\t"),
        *('{"a":', '{"a": "', ',"a":"\n', "<quote>", "<quote>a</quote>", "<think>\n", "</think>"),
    ],
)
def test_the_time_to_read_a_degenerate_reply_grows_with_its_length(piece):
    def seconds(repeats):
        reply = "    \n" + piece * repeats

        def read():
            return read_stance(reply), expand_labels(reply, TABLE)

        # It turns the garbage collector off, whose time depends on what other tests have loaded.
        return timeit(read, timer=time.process_time, number=1)

    assert seconds(8_000) < 24 * seconds(1_000) + 0.1  # The square would be 64 times as long.
