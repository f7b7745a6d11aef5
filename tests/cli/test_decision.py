"""The decision record."""

import re

import pytest
from markdown_it import MarkdownIt

from durable_debate.records.format import parse_record
from durable_debate.reports.export import document
from durable_debate.reports.markdown_text import block_quote, inline
from support.homes import says
from support.records import KEPT_RECORDS

SECTIONS = ["Context", "Options", "Decision", "Reasons", "Dissent", "Open questions"]
RELEASED = [
    path for path in KEPT_RECORDS if not parse_record(path.read_text(), path.name).is_review
]
RENDERER = MarkdownIt("commonmark").enable("table")


def sections(page):
    parts = re.split(r"^## (.*)\n", page, flags=re.M)
    assert parts[1::2] == SECTIONS
    return dict(zip(SECTIONS, (part.strip() for part in parts[2::2]), strict=True))


async def test_it_has_the_decision_its_conditions_and_its_dissent(debate, shared_home):
    steps = {
        "a/*": says("yes", "The tests pass.") + "\nAMENDMENT: Back up `db[0](x)` first.",
        "b/*": says("yes", "It is small.") + "\nMISSING: The table's size.",
        "c/*": says("no", "It locks the table."),
    }
    files = [{"name": "/home/someone/plan.md", "text": "A plan."}]
    record, script = await debate(steps, choices=["yes", "no", "later"], rounds=0, files=files)

    page = shared_home.debate("export", record.debate_id, "--format", "decision").out

    found = sections(page)
    assert "Material: plan.md" in found["Context"]
    assert "| yes | a, b |\n| no | c |\n| later | nobody |" in found["Options"]
    assert found["Decision"].startswith(f"**{record.headline}**")
    assert "a: Back up `db[0](x)` first" in found["Decision"]
    assert "b: It is small." in found["Reasons"]
    assert found["Dissent"] == "**c, for “no”**\n\n> It locks the table."
    assert "The table's size" in found["Open questions"]
    assert not re.search(r"127\.0\.0\.1|/home/", page)
    assert len(script.calls()) == 3


async def test_a_tie_decides_nothing(debate):
    steps = {"a/*": says("yes"), "b/*": says("no")}
    record, _ = await debate(steps, "ab", choices=["yes", "no"], rounds=0)

    page = document(record, "decision")

    assert "Status: undecided" in page
    assert "Which is it to be: “yes” or “no”?" in sections(page)["Open questions"]


async def test_a_failed_debate_says_so_without_its_errors(debate):
    record, _ = await debate({"*": {"stderr": "Invalid API key in /home/me/.env", "exit": 2}})

    page = document(record, "decision")

    assert sections(page)["Decision"].startswith("**No decision: the debate failed.**")
    assert "/home/" not in page


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_record_has_every_section_and_no_confidence_of_zero(path):
    record = parse_record(path.read_text(), path.name)

    assert all(sections(document(record, "decision")).values())
    for format in ("decision", "markdown", "text"):
        assert not re.search(r"\b0 ?%", document(record, format))


def test_code_stays_as_written():
    code = "if a<b and rows[0](x):  \n    # a comment\n    return '<div>'"

    html = RENDERER.render(block_quote(f"# Use `List<int>`\n\n```python\n{code}\n```"))

    assert "<strong>Use <code>List&lt;int&gt;</code></strong>" in html
    assert RENDERER.render(f"```python\n{code}\n```") in html
    assert inline("Call `f(*a[0](b), c | d)` *now*") == r"Call `f(*a[0](b), c | d)` \*now\*"


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x> [a](b) ![c](d) <ftp://e>",
        "[a]\n\n[a]: b",
        "` one\ntwo ` <img src=x> `",
        "\\`<img src=x>`",
        "a | b\n---|---\n`c | <img src=x>` | d",
        "`a\\\\| <img src=x>`",
        "<div>\n```\n<img src=x>\n```",
        "- ```\n<img src=x>\n```",
    ],
)
def test_text_stays_text(text):
    table = f"| a | b |\n|---|---|\n| {inline(text, in_a_table=True)} | c |"

    for markdown in (block_quote(text), f"- {inline(text)}", table):
        assert not re.search("<(img|a|div)", RENDERER.render(markdown))
