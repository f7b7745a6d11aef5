"""A finding is read from its reply, and lands on the line that its seat meant."""

import difflib
import json

import pytest

from durable_debate.models.attempts import AttemptStats
from durable_debate.models.plan import Seat
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.parsing.turn import read_reply
from durable_debate.review.placing.excerpts import ExcerptFinder
from durable_debate.review.replies.reading import RaisedEntry, read_entries


def finder_of(old, new, path="a.py", *, has_repository=True):
    diff = difflib.unified_diff(old.splitlines(True), new.splitlines(True), path, path)
    return ExcerptFinder({path: new} if has_repository else None, {"c.diff": "".join(diff)})


LOCK = "def read():\n    lock.release()\n"
FAR = "".join(f"x{number} = 0\n" for number in range(12))


@pytest.mark.parametrize("has_repository", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "quote", "line", "place"),
    [
        ("    yield a + b\nx\n", "    yield a + b\nx\n    yield a\n", "yield a", None, (3, False)),
        ("# no wipe(db)\n", "# no wipe(db)\nwipe(db)\n", "wipe(db)", None, (2, False)),
        ("", "# no wipe(db)\nwipe(db)\n", "wipe(db)", None, (2, False)),
        (LOCK, f"{LOCK}def write():\n    lock.release()\n", "lock.release()", None, (4, False)),
        (LOCK, f"{LOCK}def write():\n    lock.release()\n", "+    lock.release()", 2, (4, False)),
        (LOCK, f"{LOCK}def write():\n    lock.release()\n", "lock.release()", 2, (2, False)),
        (LOCK, f"{LOCK}def write():\n    lock.release()\n", "lock.release()", 1, (4, False)),
        (LOCK + FAR + LOCK, f"{LOCK}{FAR}def read():\n", "-    lock.release()", None, (16, True)),
        (LOCK + FAR + LOCK, f"{LOCK}{FAR}def read():\n", "lock.release()", None, (16, True)),
        ("go()\n" + FAR, FAR + "go()\n", "-go()", None, (1, True)),
        ("go()\n" + FAR, FAR + "go()\n", "go()", None, (13, False)),
        ("", "  go()\n    go()\n", "    go()", None, (2, False)),
        ("", "go()\nx\ngo()\n", "go()", 3, (3, False)),
        ("", "go()\nx\ngo()\n", "3:go()", None, (3, False)),
        ("a:\n  run\n", "a:\n  - run\n", "- run", None, (2, False)),
    ],
)
def test_the_changed_line_beats_a_look_alike(old, new, quote, line, place, has_repository):
    found = finder_of(old, new, has_repository=has_repository).find("a.py", quote, line)

    assert (found.start_line, found.removed) == place


OLD = "def sell(stock, n):\n    if n < 1:\n        raise Error(n)\n    stock.left -= n\n"
NEW = OLD.replace("-= n", "+= n")


@pytest.mark.parametrize(
    ("quote", "lines"),
    [
        ("```diff\n-    stock.left -= n\n+    stock.left += n\n```", (4, 4)),
        ("raise Error(n)\n-    stock.left -= n\n+    stock.left += n", (3, 4)),
        ("         raise Error(n)\n+    stock.left += n", (3, 4)),
        ("> +    stock.left += n", (4, 4)),
        ("--- a/a.py\n+++ b/a.py\n@@ -1,4 +1,4 @@\n def sell(stock, n):", (1, 1)),
        ("3-        raise Error(n)\n4:    stock.left += n", (3, 4)),
        ("|stock.left += n|", (4, 4)),
        ("|         raise Error(n)\n| +    stock.left += n", (3, 4)),
        ("4 |     stock.left += n", (4, 4)),
        ("4      stock.left += n", (4, 4)),
        ("+        raise Error(n)\n    stock.left += n", (3, 4)),
        ("a.py:4:    stock.left += n", (4, 4)),
        ("     3\t        raise Error(n)\n     4\t    stock.left += n", (3, 4)),
        ("```diff\n+    stock.left *= n\n```", None),
        ("+    stock.left -= n", None),
        ("2:    if n > 1:", None),
        ("    if n < 1:\n    stock.left += n", None),
    ],
)
def test_a_true_quote_is_found_as_models_copy_it_and_a_changed_one_is_not(quote, lines):
    finder = finder_of(OLD, NEW)

    found = finder.find("a.py", quote)

    assert (found.start_line, found.end_line) == (lines or (None, None))
    assert not lines or finder.find_again(found) == found


@pytest.mark.parametrize("path", ["", "c.diff", "b/a.py", "./a.py:4", "/srv/shop/a.py"])
def test_a_loose_path_gives_the_real_one(path):
    assert finder_of(OLD, NEW).find(path, "stock.left += n").path == "a.py"


def test_a_quote_from_a_notebook_cell_is_found():
    def notebook(*lines):
        return json.dumps({"cells": [{"source": lines}]}, indent=1) + "\n"

    cell = ['df = load("prix é")\n', "\n", 'df["x"] = df.y / 0']
    finder = finder_of(notebook(cell[0]), notebook(*cell), "n.ipynb")

    found = finder.find("n.ipynb", "".join(cell))

    assert (found.start_line, found.end_line, found.quote) == (5, 7, "".join(cell))
    assert not finder.find("n.ipynb", 'df["x"] = df.y / 1').verified


def test_the_nearest_lines_are_true_ones_and_an_invented_quote_has_none():
    finder = finder_of(OLD, NEW)

    nearest = finder.nearest("a.py", "if count < 1:\n    stock.left += count  # here")

    assert (nearest.start_line, nearest.quote) == (2, NEW.partition("\n")[2].rstrip())
    assert finder.nearest("a.py", "os.system(command)") is None


def block(title, quote="x"):
    entry = {"title": title, "severity": "high", "path": "a.py", "quote": quote}
    return json.dumps({"findings": [entry]})


EMPTY = '{"findings": []}'


@pytest.mark.parametrize(
    "reply",
    [
        f"a.py:\n```json\n{block('Real')}\n```\nThe other files:\n```json\n{EMPTY}\n```",
        f"<think>\n{block('Draft')}\n</think>\n{block('Real')}",
        f"{block('Draft')}\n</think>\n{block('Real')}",
        f"{block('Real')}\nIt splits at `</think>`. For the rest: {EMPTY}",
        f'You asked for {{"findings": [{{"title": ..., "severity": ...}}]}}\n{block("Real")}',
        json.dumps(json.loads(block("Real"))["findings"]),
        block("Real")[:-1],
        block("Real").replace("findings", "Findings").replace("title", "Title") + EMPTY,
        f"{block('Real')}\nIt splits at </think> too early. For the rest: {EMPTY}",
        f"> {block('Real')}\n{EMPTY}",
        block("Real").replace('{"findings"', '{"findings": [], "security_findings"'),
        f'It calls toast({{title: "Saved", severity: "info"}}).\n{block("Real")}',
        block("Real").replace('"}', '",}'),
        f'The code has {{"title": "x"}} in it. {block("Real")}</s>',
    ],
)
def test_a_finding_is_read_wherever_it_stands(reply):
    entries = read_entries(reply, "findings", RaisedEntry)

    assert ([entry.title for entry in entries.read], entries.unread) == (["Real"], 0)


@pytest.mark.parametrize(
    "quote",
    ['END = "</s>"', 'raw.split("</think>")', "<think>", "a\u200bb\u2028> c", "```\n[THINK]"],
)
def test_a_quote_keeps_what_looks_like_a_models_own_mark(quote):
    for reply in (
        block("Real", quote),
        json.dumps(json.loads(block("Real", quote)), ensure_ascii=False),
    ):
        (entry,) = read_entries(f"```json\n{reply}\n```", "findings", RaisedEntry).read
        assert entry.quote == quote


def test_a_reply_that_was_cut_keeps_its_whole_findings():
    seat = Seat(name="a", agent="x", temperature=0, max_tokens=9, timeout_seconds=9)
    asked = {"stage": "find", "title": "find", "round": 0, "rounds": 0, "resolution": "voting"}
    request = TurnRequest(
        debate_id="d", seat=seat, question={}, instruction="", expects="findings", **asked
    )
    turn = Turn.of(request, AttemptStats()).copy_with(truncated=True)

    read = read_reply(request, turn, block("Real")[:-2] + ', {"title": "Loses mo').review

    assert ([claim.title for claim in read.claims], read.unread_findings) == (["Real"], 1)


def test_a_list_that_breaks_off_beside_an_empty_one_is_unread():
    reply = f'{EMPTY}\n{{"findings": [{{"title": "Loses mon'

    assert read_entries(reply, "findings", RaisedEntry).unread == 1


@pytest.mark.parametrize("reply", ["Fine.", '{"findings": [', '{"findings": "none"}', "[]"])
def test_a_reply_without_a_list_is_not_taken_for_an_empty_one(reply):
    assert read_entries(reply, "findings", RaisedEntry).read is None
