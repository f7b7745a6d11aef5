"""Reading, exporting and deleting what was stored."""

import asyncio
import json

import pytest
from markdown_it import MarkdownIt
from temporalio.service import RPCError

from support.homes import Home, says, until

DISSENT = "Nobody is on call this weekend."
HOSTILE = "\x1b[2J\x9b2J [red]x[/] <script>alert(1)</script> ![i](http://x.invalid/i) \\![j](k)"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A home with one debate in it, and no service running."""
    home = Home(tmp_path_factory.mktemp("stored"))
    steps = {
        "*/conclusion/*": says("yes", "All agree."),
        "practical/*": says("no", f"{DISSENT}\n{HOSTILE}"),
        "*": says("yes"),
    }
    script = home.script(steps)
    options = ("--choices", "yes,no", "--resolution", "moderator", "--rounds", "1")
    try:
        record = home.json(f"Ship {HOSTILE}?", "-a", script.agent, *options)
    finally:
        home.close()
    yield home, record, script
    assert not home.json("status")["running"]


@pytest.mark.parametrize("format", ["markdown", "json", "html", "text"])
def test_every_export_has_the_dissent_and_keeps_text_as_text(stored, format):
    document = stored[0].debate("export", "last", "--format", format).out

    assert DISSENT in document
    assert "[red]x[/]" in document
    assert not {"\x1b", "\x9b"} & set(document)
    if format == "json":
        assert json.loads(document) == stored[1]
    else:
        assert document.index("All agree.") < document.index(DISSENT) < document.index("It follows")
    if format in ("markdown", "html"):
        page = MarkdownIt().render(document) if format == "markdown" else document
        assert not [tag for tag in ("<script", "<img", "<a ") if tag in page]


def test_an_export_takes_its_format_from_the_files_name(stored):
    stored[0].debate("export", "last", "--output", "debate.html")

    assert (stored[0].user / "debate.html").read_text().startswith("<!doctype html>")


def test_list_view_and_watch_need_no_service(stored):
    home, record, _ = stored

    assert f"{record['debate_id']}  20" in home.debate("list").out
    assert DISSENT in home.debate("view", "last", env={"PYTHONIOENCODING": "ascii"}).out
    assert home.json("view", record["debate_id"][:4]) == record
    assert home.debate("watch", "last", "--transcript").err.count(DISSENT) == 2


def test_view_shows_exactly_what_each_seat_was_sent(stored):
    home, _, script = stored

    turns = home.json("view", "last", "--prompts")["turns"]

    assert sorted(turn["prompt"] for turn in turns) == sorted(
        call.prompt for call in script.calls()
    )
    assert f"| > {DISSENT}" in home.debate("view", "last", "--prompts").out


def test_delete_removes_the_record_its_texts_and_its_history(shared_home):
    home, secret = shared_home, "the-plan-for-saturn"
    agent = home.script({"*": says("yes", secret)}).agent
    debate_id = home.json(f"Q? Context: so, about {secret}", "-a", agent, "--rounds", "0")[
        "debate_id"
    ]
    home.debate("list")

    async def in_temporal():
        client = await home.temporal()
        try:
            return bool(await client.get_workflow_handle(debate_id).describe())
        except RPCError:
            return False

    assert asyncio.run(in_temporal())
    home.debate("delete", debate_id)

    ours = [*home.path.glob("debates/*"), *home.path.glob("texts/*/*"), home.path / "index.sqlite"]
    assert not [file for file in ours if secret.encode() in file.read_bytes()]
    until(lambda: not asyncio.run(in_temporal()), "Temporal to forget the debate")
