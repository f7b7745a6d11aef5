"""The three tools, as a turn has them."""

import asyncio
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from durable_debate.snapshots.packs import SNAPSHOT_PREFIX
from durable_debate.tools import definitions as tools
from durable_debate.tools.search import LineSearch
from durable_debate.tools.toolbox import RESULT_BYTES, Toolbox, file_list

FILES = {"README.md": "Pay here.\n", "src/pay.py": "def pay(x):\n\n    return x < 1\n"}


@pytest.mark.parametrize(
    ("tool", "arguments", "text"),
    [
        ("list_files", None, "README.md (10 bytes)\nsrc/pay.py (30 bytes)"),
        *(
            ("list_files", {"path": path}, "src/pay.py (30 bytes)")
            for path in ("src", "./src/", "*.py", "**/*.py", "src/**/pay.py", "pay.py")
        ),
        ("search_files", {"pattern": r"^def \w+"}, "src/pay.py:1| def pay(x):"),
        ("search_files", {"pattern": "y(", "literal": True}, "src/pay.py:1| def pay(x):"),
        ("search_files", {"pattern": "PAY H", "ignore_case": True}, "README.md:1| Pay here."),
        ("search_files", {"pattern": "Pay", "path": "src"}, "No line matches."),
        ("read_file", '{"path": "src/pay.py", "start_line": "3"}', "3|     return x < 1"),
        (
            "read_file",
            {"path": "./src/pay.py", "start_line": None, "line_count": 1},
            "1| def pay(x):\n[The file has 3 lines. Go on with start_line 2.]",
        ),
    ],
)
async def test_a_tool_answers(snapshot_of, tool, arguments, text):
    assert await Toolbox(snapshot_of(FILES)).call(tool, arguments) == (text, False)


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("bash", {}, "unknown tool"),
        ("read_file", "{", "one JSON object"),
        ("read_file", "[1]", "one JSON object"),
        ("read_file", {}, "path: is required"),
        ("read_file", {"path": "README.md", "offset": 3}, "unknown key"),
        ("read_file", {"path": "README.md", "start_line": 9}, "only 1 lines"),
        ("read_file", '{"path": "\\ud800"}', "path"),
        ("search_files", {"pattern": "(?<=a)b"}, "not valid RE2"),
        ("search_files", {"pattern": r"\pL{100}"}, "too complex"),
    ],
)
async def test_a_wrong_call_is_explained_and_logged(snapshot_of, tool, arguments, message):
    result = await (toolbox := Toolbox(snapshot_of(FILES))).call(tool, arguments)

    assert result.is_error
    assert message in result.text
    assert toolbox.calls[0].error == result.text
    assert toolbox.calls[0].model_dump_json()


async def test_nothing_outside_the_snapshot_can_be_reached(write, snapshot_of, tmp_path):
    hidden = [".env", ".git/config", "a.log", "../outside"]
    (write(dict.fromkeys(hidden, "CANARY")) / "link").symlink_to("../outside")
    other = snapshot_of({"other.txt": "CANARY"}, "other")
    toolbox = Toolbox(snapshot_of({".gitignore": "*.log", **FILES}), max_calls=99)

    for path in [*hidden, "link", "..", "/", str(tmp_path / "outside"), "other.txt", other.hash]:
        assert (await toolbox.call("read_file", {"path": path})).is_error
        found = await toolbox.call("search_files", {"pattern": "CANARY", "path": path})
        assert "CANARY" not in found.text


async def test_every_read_is_logged_until_the_calls_run_out(snapshot_of):
    toolbox = Toolbox(snapshot_of(FILES), max_calls=2, on_change=(heard := []).append)

    await toolbox.call("search_files", {"pattern": "pay", "path": "src"})
    last, late = [await toolbox.call("read_file", {"path": "src/pay.py"}) for _ in range(2)]

    assert [call.summary for call in heard[-1]] == [
        "search_files “pay” src",
        "read_file src/pay.py:1-3",
    ]
    assert toolbox.calls == heard[-1]
    assert ("def pay" in last.text, "used up" in last.text, last.is_error) == (True, True, False)
    assert ("def pay" in late.text, "used up" in late.text, late.is_error) == (False, True, True)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("list_files", {}),
        ("search_files", {"pattern": "語"}),
        ("read_file", {"path": "long"}),
        ("read_file", {"path": "wide"}),
    ],
)
async def test_parallel_calls_stay_within_the_bytes(snapshot_of, tool, arguments):
    files = {"long": ("語" * 200 + "\n") * 500, "wide": "語" * 99_000}
    files |= {f"{n:0200}": "" for n in range(200)}
    toolbox = Toolbox(snapshot_of(files), max_bytes=60_000)

    await asyncio.gather(*(toolbox.call(tool, arguments) for _ in range(30)))

    assert 55_000 < toolbox.bytes_read <= 60_000
    assert max(call.bytes for call in toolbox.calls) <= RESULT_BYTES


def test_a_long_list_shows_folders(snapshot_of):
    snapshot = snapshot_of({f"src/{part}/{n}.py": "x" for part in "ab" for n in range(50)})

    assert file_list(snapshot, 500).splitlines()[:2] == ["src/a/ (50 files)", "src/b/ (50 files)"]


async def test_no_pattern_hangs_a_search(snapshot_of, monkeypatch):
    toolbox = Toolbox(snapshot_of({"a" * 200: "a" * 500_000 + "!needle" + "a" * 9_000}))

    result = await toolbox.call("search_files", {"pattern": "^(a+)+b"})
    assert result.text == "No line matches."
    assert (await toolbox.call("list_files", {"path": "*a" * 99 + "b"})).is_error
    assert "a!needlea" in (await toolbox.call("search_files", {"pattern": "needle"})).text
    monkeypatch.setattr(tools, "_SEARCH_SECONDS", 0)
    assert "incomplete" in (await toolbox.call("search_files", {"pattern": "b"})).text


@given(
    st.lists(st.text("abé ", max_size=5), max_size=12),
    st.sampled_from(["a", "^a", "b$", "^$", "a.b", r"a\s*b", "x*", "[^a]b"]),
    st.sampled_from([0, 15_997]),
)
def test_a_search_finds_the_lines_that_grep_would(lines, pattern, padding):
    lines = ["c" * padding] * 4 + lines
    search = LineSearch(pattern, literal=False, ignore_case=False, seconds=600)

    found = search.matches("".join(f"{line}\n" for line in lines).encode())

    assert [n for n, _ in found] == [n for n, x in enumerate(lines, 1) if re.search(pattern, x)]


async def test_a_store_that_fails_is_remembered(snapshot_of, blobs):
    toolbox = Toolbox(snapshot_of(FILES))
    blobs.remove_folder(SNAPSHOT_PREFIX)

    assert (await toolbox.call("read_file", {"path": "README.md"})).is_error
    assert "not in the store" in str(toolbox.failure)


def test_the_specs_are_json_schemas(snapshot_of):
    specs = Toolbox(snapshot_of(FILES)).specs
    assert [spec.name for spec in specs] == ["list_files", "search_files", "read_file"]
    for spec in specs:
        jsonschema.Draft202012Validator.check_schema(spec.parameters)
