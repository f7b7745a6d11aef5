"""Code passes through the reader, the verdict and every export as it was written."""

import json
import random
import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from durable_debate import DebateConfig
from durable_debate.activities.evidence import Evidence
from durable_debate.engine.transcript import Transcript
from durable_debate.engine.verdict import verdict_of
from durable_debate.files.material import numbered_material
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.config import Attachment, DebateOptions
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.review_scope import ReviewPlan
from durable_debate.models.schema import ObjectRequest
from durable_debate.models.stored_text import StoredText
from durable_debate.models.text import backticks
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.parsing.turn import read_reply
from durable_debate.planning.schema import output_spec
from durable_debate.protocols import catalog
from durable_debate.reports.export import document
from durable_debate.review.evidence import ReviewEvidence
from durable_debate.review.rules.findings import Findings
from support.code_samples import some_code
from support.records import record_of

SEEDS = range(25)
SEATS = [Seat(name=n, agent="x", temperature=0, max_tokens=0, timeout_seconds=0) for n in "abc"]
RULES = catalog.resolve("rounds")
TOPIC = "Should the pager ring at night?"


def read(reply, seat=0, **asked):
    usual = {"stage": "opening", "round": 0, "title": "opening", "expects": "stance", "rounds": 0}
    request = TurnRequest(
        debate_id="d",
        number=seat + 1,
        seat=SEATS[seat],
        question=StoredText(text=TOPIC),
        instruction="",
        resolution="voting",
        **usual | asked,
    )
    turn = read_reply(request, Turn.of(request, AttemptStats()), reply)
    return (ReviewEvidence if request.review.whole_material else Evidence)(request, None).checked(
        turn
    )


def voted(turns, **plan):
    transcript = Transcript.of(
        Plan(
            debate_id="d",
            options=DebateOptions(resolution="voting"),
            protocol=RULES,
            question=StoredText(text=TOPIC),
            seats=SEATS[: len(turns)],
            moderator=SEATS[0],
            **plan,
        )
    )
    transcript.take(turns, as_positions=True)
    transcript.close_round(0, turns)
    return record_of("d", **dict(verdict_of(transcript)), turns=turns, status="completed")


def attached(name, text):
    files = [Attachment(name=name, text=text)]
    return StoredText(text=numbered_material(files, line_numbers=False))


def as_a_block(code, rng):
    if rng.random() < 0.3:
        return re.sub(r"(?m)^(?=.)", rng.choice(["    ", "\t"]), code)
    fence = rng.choice([backticks(code, 3), "~~~~"])
    return f"{fence}{rng.choice(['', 'python', 'text'])}\n{code}\n{fence}"


def blocks_in(record, format):
    """Returns the blocks of code that a reader of an export sees."""
    export = document(record, format)
    if format == "html":
        found = re.findall(r"<pre>(?:<code[^>]*>)?(.*?)(?:</code>)?</pre>", export, re.DOTALL)
        return [unescape(code).removesuffix("\n") for code in found]
    if format == "github":
        review = json.loads(export)
        export = "\n\n".join(part["body"] for part in (review, *review["comments"]))
    tokens = MarkdownIt().parse(export)
    return [t.content.removesuffix("\n") for t in tokens if t.type in ("fence", "code_block")]


def times_in_text(record, code, margin="  "):
    return document(record, "text").count(re.sub(r"(?m)^(?=.)", margin, code) + "\n")


@pytest.mark.parametrize("seed", SEEDS)
def test_code_in_a_reply_is_kept_and_never_changes_the_stance(seed):
    rng = random.Random(seed)
    code = some_code(rng)
    block, closing = as_a_block(code, rng), "ANSWER: Ring it\nCONFIDENCE: 80"
    reply = rng.choice(
        [f"It wakes someone.\n\n{block}\n\n{closing}", f"It wakes someone.\n{closing}\n\n{block}"]
    )
    reply = rng.choice(["", "<think>\nANSWER: Stay quiet\n</think>\n"]) + reply
    rival = f"It can wait.\n\n{block}\n{closing.replace('Ring it', 'Stay quiet')}"

    record = voted([read(reply), read(reply, 1), read(rival, 2)])

    stances = [(t.answer, t.confidence, t.amendment, t.missing) for t in record.turns]
    assert stances == [(answer, 0.8, None, None) for answer in ("Ring it", "Ring it", "Stay quiet")]
    assert (record.turns[0].text, record.headline) == (reply, "Ring it: It wakes someone.")
    assert block in json.loads(document(record, "json"))["final_position"]
    # The verdict, the dissent and three turns. A decision record has only the dissent.
    for format, times in {"html": 5, "markdown": 5, "decision": 1}.items():
        assert blocks_in(record, format) == [code] * times, format
    assert times_in_text(record, block) == 5
    assert read(f"It is hard to say.\n\n````python\n{code}\n````").answer is None


@pytest.mark.parametrize("seed", SEEDS)
def test_code_in_a_quote_is_kept_and_never_changes_the_stance(seed):
    rng = random.Random(seed)
    code = rng.choice(["    ", "\t", ""]) + some_code(rng)
    quote = '<quote path="my notes.py">{0}{1}{0}</quote>'.format(rng.choice(["", "\n"]), code)
    reply = rng.choice([f"See {quote}\nANSWER: Ring it", f"See this.\nANSWER: Ring it\n{quote}"])

    record = voted([read(reply, material=attached("my notes.py", f"top\n{code}\n"))])

    (turn,) = record.turns
    assert (turn.answer, turn.confidence_estimated, turn.amendment) == ("Ring it", True, None)
    assert [(c.quote, c.verified, c.start_line) for c in turn.citations] == [(code, True, 2)]
    assert code in record.final_position
    for format in ("html", "markdown"):
        assert blocks_in(record, format) == [code] * 2
        assert "not found" not in document(record, format)
    assert times_in_text(record, code) == 2


@pytest.mark.parametrize("seed", SEEDS)
def test_code_in_a_finding_is_kept(seed):
    rng = random.Random(seed)
    quote, fix = rng.choice(["    ", "\t"]) + some_code(rng), some_code(rng)
    lines, block = quote.split("\n"), as_a_block(fix, rng)
    diff = f"--- /dev/null\n+++ b/a.py\n@@ -0,0 +1,{len(lines)} @@\n"
    diff += "".join(f"+{line}\n" for line in lines)
    explanation = f"Write this:\n\n{block}"
    found = {"title": "Rings", "severity": "high", "path": "a.py", "quote": quote}
    data = {"findings": [found | {"explanation": explanation}]}
    reply = json.dumps(data, ensure_ascii=False, indent=rng.choice([None, 4]))
    reply = rng.choice([reply, f"I found one.\n```json\n{reply}\n```"])

    turn = read(reply, expects="findings", whole_material=attached("change.diff", diff))
    findings = Findings(ReviewPlan(parts=[{"text": diff}]))
    findings.add(turn.review.claims)
    config = {"topic": "Q?", "protocol": "review", "files": [{"name": "change.diff", "text": diff}]}
    record = record_of(
        "r", **dict(findings.verdict()), turns=[turn], status="completed", config=config
    )

    assert [(f.quote, f.explanation, f.verified) for f in record.findings] == [
        (quote, explanation, True)
    ]
    assert blocks_in(record, "html") == blocks_in(record, "markdown") == [quote, fix, fix]
    assert blocks_in(record, "github") == [quote, fix]
    assert times_in_text(record, block) == 2
    assert "\n".join(f"  | {line}" if line else "  |" for line in lines) in document(record, "text")
    (result,) = json.loads(document(record, "sarif"))["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["snippet"]["text"] == quote


@pytest.mark.parametrize("seed", SEEDS)
def test_code_in_a_typed_value_is_kept_and_code_beside_it_is_not_the_result(seed):
    rng = random.Random(seed)
    schema = {"properties": {"ring": {"type": "boolean"}, "patch": {"type": "string"}}}
    spec = output_spec(DebateConfig(topic=TOPIC, output_schema=schema), RULES)
    value, sample = {"ring": True, "patch": some_code(rng)}, some_code(rng)
    data, block = json.dumps(value, ensure_ascii=False), as_a_block(sample, rng)
    reply = rng.choice(
        [
            f"Like so:\n\n{block}\n\n{data}",
            f"It wakes someone.\n```json\n{data}\n```\nLike so:\n\n{block}",
            json.dumps({"argument": f"Like so:\n\n{block}", "result": value}),
        ]
    )

    turn = read(reply, expects="object", object=ObjectRequest(spec=spec))
    record = voted([turn], output=spec)

    assert (record.output, turn.amendment) == (value, None)
    shown = json.dumps(value, ensure_ascii=False, indent=2)
    for format in ("html", "markdown"):
        assert blocks_in(record, format) == [sample, shown] * 2
    assert shown in blocks_in(record, "decision")
    assert times_in_text(record, shown) == times_in_text(record, shown, "  | ") == 1


@pytest.mark.parametrize(
    ("reply", "headline"),
    [
        (
            "It wakes *one* person, see [the rota](http://x.test).",
            "It wakes one person, see the rota.",
        ),
        ("`__init__` computes `2**3`. It is cheap.", "__init__ computes 2**3."),
        (
            "Objections are weak.\n\nIt is safe because it is rare.",
            "It is safe because it is rare.",
        ),
        ("Objections are weak.\n\nThe pager is there for that.", None),
        ("Great question! It is rare.", None),
        ("It wakes someone.\n\nOther things I noticed:\n- The pager docs have a typo.", None),
        ("It is urgent.\n\nSide notes:\n- The `pager` docs have a typo.", "It is urgent."),
        ("Objections are weak.\n\n*(I could not run the `pager` tests.)*", None),
        ("Objections are weak.\n\n**Note:** the pager has a typo. It is old.", None),
        ("Objections are weak.\n\nBy the way, the pager is old.", None),
        ("Objections are weak.\n\nThe `README` has a _typo_.", None),
    ],
)
def test_a_voted_headline_has_a_plain_reason_or_the_answer_alone(reply, headline):
    record = voted([read(f"{reply}\nANSWER: yes")])

    assert record.headline == (f"yes: {headline}" if headline else "yes")
