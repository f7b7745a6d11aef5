"""The commands that a seat ran, in the transcripts and while a debate goes on."""

import io
import re

import pytest
from rich.console import Console

from durable_debate.cli import progress
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.events import InFlight, Speaking, StageStarted, TurnFinished
from durable_debate.models.evidence import Citation, ToolCall
from durable_debate.models.turn import Turn
from durable_debate.reports.export import document
from durable_debate.web.live import LiveView
from support.proofs import ran
from support.records import record_of

UNFINISHED = ToolCall(tool="run_command", command="sleep 9")
READS = [
    ToolCall(tool="read_file", path="pay.py"),
    ran("cat <<E\n\tindented\nE", "first\nsecond\n\tthird\n<script>\x1b[2J```\n", 1),
    ran("yes", exit_code=None, stopped_by="time"),
    UNFINISHED,
]
WHO = {"number": 1, "seat": "a", "stage": "opening"}
TURN = Turn(
    text='It prints <quote path="run 1">second</quote>.',
    citations=[Citation(path="run 1", quote="second", start_line=2, end_line=2, verified=True)],
    reads=READS,
    **WHO,
    round=0,
    role="debater",
    agent="scripted",
    title="opening",
)
OPENING = StageStarted(stage="opening", round=0, title="opening")
SPEAKING = Speaking(state="writing", text="Hm.", attempt_stats=AttemptStats(reads=READS), **WHO)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_transcript_has_each_command_with_its_ending_and_its_output(format):
    text = document(record_of("a", turns=[TURN]), format)

    assert re.findall(r"Run \d · [a-z 1]*\w", text) == [
        "Run 1 · exit 1",
        "Run 2 · stopped at the time limit",
        "Run 3 · did not finish",
    ]
    assert re.search(r"(?s)\tindented\n.*first\n.*\tthird\n", text)
    assert re.search(r"Read: read_file pay.py\W*(</p>|$)", text, re.M)
    assert "\x1b" not in text
    assert {"html": "&lt;script", "markdown": "````\nfirst", "text": "  | <script"}[format] in text


def on_the_screen(monkeypatch, event, **options):
    screen = Console(file=io.StringIO(), force_terminal=True, width=80, _environ={"TERM": "xterm"})
    monkeypatch.setattr(progress, "err", screen)
    with progress.ProgressDisplay(**options) as display:
        display.show(OPENING)
        display.show(event)
    assert "\x1b[2J" not in screen.file.getvalue()
    return re.sub(r"\x1b\[[?\d;]*\w|\r", "", screen.file.getvalue())


def test_the_terminal_shows_each_command_with_the_end_of_its_output(monkeypatch):
    live = on_the_screen(monkeypatch, InFlight(work=[SPEAKING]))
    brief = on_the_screen(monkeypatch, TurnFinished(turn=TURN))
    whole = on_the_screen(monkeypatch, TurnFinished(turn=TURN), transcript=True)

    assert "running a command" in live
    assert "  Run 3 · running · sleep 9" in live
    for text in (live, brief):
        assert "  Run 1 · exit 1 · 0.3 s · cat <<E indented E\n    |     third\n" in text
    assert "It printed:\n  | first\n" in whole


def test_the_live_page_shows_commands_and_links_no_file_for_a_quoted_output():
    view = LiveView("/source")
    speaking, *_ = view.patches(SPEAKING)
    finished, *_ = view.patches(TurnFinished(turn=TURN))

    assert "Run 3 · running · <code>sleep 9</code>" in speaking.html
    assert "<pre>first\nsecond\n" in speaking.html
    assert 'output of this command">run 1:2</span>' in finished.html
    assert "<a " not in finished.html
