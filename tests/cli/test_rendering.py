"""How replies and people's words come out in a terminal, a pipe and an export."""

import io
import re
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console
from rich.text import Text

from durable_debate.cli import progress
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.events import InFlight, Speaking, StageStarted
from durable_debate.models.evidence import ToolCall
from durable_debate.models.turn import Turn
from durable_debate.reports import outline
from durable_debate.reports.blocks import Speech
from durable_debate.reports.export import document
from durable_debate.reports.markdown_text import block_quote
from durable_debate.reports.text import print_blocks
from support.homes import says
from support.records import record_of

CODE = "def __init__(self):\n    return handlers[kind](x) < 2*3*4"
REPLY = f"""## Why

It is **slow**, in `List<Invoice>`.

```python
{CODE}
```

| Day | Risk |
|---|---|
| Friday | *high* |"""
STYLE = re.compile(r"\x1b\[[\d;]*m")
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def printed(blocks, *, terminal=True):
    file = io.StringIO()
    colors = "standard" if terminal else None
    print_blocks(Console(file=file, force_terminal=terminal, color_system=colors, width=80), blocks)
    return file.getvalue()


def seen(blocks):
    return STYLE.sub("", printed(blocks))


def read(markdown):
    """The text that a reader of the rendered Markdown sees."""
    tokens = [each for token in RENDERER.parse(markdown) for each in token.children or [token]]
    return "".join(token.content + "\n" * token.block for token in tokens)


def test_a_terminal_renders_a_reply_and_highlights_its_code():
    shown = Text.from_ansi(printed([Speech(REPLY)]))

    styles = {shown.plain[span.start : span.end]: span.style for span in shown.spans}
    assert styles["slow"].bold
    assert styles["return"].color != styles["__init__"].color
    assert "It is slow, in List<Invoice>." in shown.plain
    assert CODE.replace("\n", "\n    ") in shown.plain
    assert re.search(r"Day +Risk\n +─+\n +Friday +high$", shown.plain)
    assert not {"#", "`", "|"} & set(shown.plain)


def test_a_pipe_gets_a_reply_as_it_was_written():
    lines = printed([Speech(REPLY)], terminal=False).splitlines()

    assert [line.removeprefix("  ") for line in lines] == REPLY.splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "[your bank](https://evil.invalid/a)",
        "![a chart](https://evil.invalid/a)",
        "[your bank][1]\n\n[1]: https://evil.invalid/a",
        '<a href="https://evil.invalid/a">your bank</a>',
        "<!-- unseen -->\n\n<div>List<Invoice></div>",
        "2*3*4 and 2**3**4, in src/*.py, lib/*.js and __init__.py",
        "One line\nand the next",
        "a | b\n-|-\n1 | 2 | spare",
        "1. first\n3. third",
        "42.",
        "The fix:\n- if user.is_admin:\n+ if user.is_active:",
        "p99 must be\n> 200 ms",
        r"Match ^\d+\.\d+$ on \\server\share, and \*this\*",
        "---x\n" + ">" * 30 + " deep",
    ],
)
def test_rendering_hides_nothing(text):
    assert [line.strip() for line in seen([Speech(text)]).splitlines()] == text.splitlines()


def test_a_table_cuts_no_address_short():
    address = "https://example.invalid/" + "/" * 100 + "?"

    assert address in re.sub(r"\s", "", seen([Speech(f"| Link |\n|---|\n| {address} |")]))


@pytest.mark.parametrize(
    "text",
    [
        "\x1b]8;;https://evil.invalid\x07bank\x1b]8;;\x07 \x9b2J \u202e",
        "&#27;[2J &#13; &#12; &#x202e;",
        "```raw\nToken.Text\t'\\x1b[2J Token Text x1b'\n```",
        "```\x1b[2J\n\x1b[2J\n```",
    ],
)
def test_a_reply_sends_no_control_code(text):
    assert all(char.isprintable() or char == "\n" for char in seen([Speech(text)]))


def test_a_seat_shows_what_it_reads_and_for_how_long_and_leaves_room_for_ctrl_c(monkeypatch):
    screen = Console(file=io.StringIO(), force_terminal=True, width=80, _environ={"TERM": "xterm"})
    monkeypatch.setattr(progress, "err", screen)
    monkeypatch.setattr(progress, "time", SimpleNamespace(time=lambda: 1075))
    read = ToolCall(tool="read_file", path="src/\x1b[5m" + "deep/" * 20)
    turn = {"stage": "opening", "state": "writing", "since": 1000}
    work = [
        Speaking(number=1, seat="a", attempt_stats=AttemptStats(reads=[read]), **turn),
        Speaking(number=2, seat="b", attempt_stats=AttemptStats(), **turn),
    ]

    with progress.ProgressDisplay() as display:
        display.show(StageStarted(stage="opening", round=0, title="opening"))
        display.show(InFlight(work=work))

    lines = re.split(r"[\r\n]", re.sub(r"\x1b\[[?\d;]*\w", "", screen.file.getvalue()))
    assert any(r"a · 1 min 15 s · read_file src/\x1b[5mdeep/" in line for line in lines)
    assert any(line.endswith("b · 1 min 15 s · thinking") for line in lines)
    assert max(map(len, lines)) == 80 - len("^C")


PIECES = ["\n", "\n\n", " ", "    ", "> ", "- ", "1. ", "# ", "|", "-|-", "```", "`", "*", "**"]


@given(st.lists(st.sampled_from([*PIECES, "_", "__", "\\", "[", "](", "<", "ж"]), max_size=40))
def test_any_markup_fits_the_screen_and_keeps_its_letters(pieces):
    text = "".join(pieces).replace("```", "```\n")  # A block's language is not shown.

    shown = seen([Speech(text)])

    assert shown.count("ж") == text.count("ж")
    assert all(len(line) <= 80 for line in shown.splitlines())


@pytest.mark.parametrize(
    "typed",
    [
        "__init__ 2*3*4",
        "Is _this_ ~~it~~, &amp; C:\\*?",
        "Which?\n- one\n  two\n\n# three",
        "Which?\nThis one,\nor that",
    ],
)
def test_a_question_and_a_remark_come_out_as_typed(typed):
    who = {"seat": "user", "role": "person", "perspective": "", "agent": "user"}
    remark = Turn(**who, number=1, stage="say", round=0, title="opening", aside=True, text=typed)
    record = record_of("d", topic=typed, turns=[remark])
    lines = [line.strip() for line in typed.splitlines() if line]

    markdown = document(record, "markdown")
    for shown in (seen(outline.full(record)), document(record, "text"), read(markdown)):
        assert [line.strip() for line in shown.splitlines() if line.strip() in lines] == lines * 2
    assert re.findall("<h1>", RENDERER.render(markdown)) == ["<h1>"]
    assert all(line in read(document(record, "decision")) for line in lines)


def test_an_export_keeps_inline_code_that_spans_a_line_break():
    assert (
        read(block_quote("Call `f(\nList<Invoice> x)` <b>")).strip()
        == "Call f( List<Invoice> x) <b>"
    )


async def test_code_and_a_long_dissent_are_whole_in_every_report(debate):
    long = " ".join(f"word{number}" for number in range(130))
    steps = {"a/*": says("no", f"{long}\n\n{REPLY}"), "*": says("yes", "Use `handlers[kind](x)`.")}
    record, _ = await debate(steps, choices=["yes", "no"], rounds=0)

    markdown = document(record, "markdown")
    for report in (seen(outline.brief(record)), document(record, "text"), markdown):
        dissent = re.split("Dissent|DISSENT|Votes|VOTES", report)[1]
        assert long in " ".join(dissent.split())
    assert long in document(record, "decision")
    assert f"> ```python\n> {CODE}\n> ```".replace("\n    ", "\n>     ") in markdown
    assert "`List<Invoice>`" in markdown
    assert "**yes: Use handlers[kind]\\(x).**" in markdown
