"""Searches and ignore rules where RE2 has no wheel, and Hyperscan takes its place."""

import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from durable_debate.snapshots.freeze import freeze
from durable_debate.tools.search import LineSearch, PatternError


@pytest.fixture(autouse=True, scope="module")
def _re2_is_not_installed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "re2", None)
        yield


def search(pattern, text, literal=False, ignore_case=False, seconds=600):
    lines = LineSearch(pattern, literal=literal, ignore_case=ignore_case, seconds=seconds)
    return list(lines.matches(text.encode()))


@given(
    st.lists(st.text("abé ", max_size=5), max_size=12),
    st.sampled_from(["a", "^a", "b$", "^$", "a.b", r"a\s*b", "x*", "[^a]b", "[é]{2}"]),
    st.sampled_from([0, 15_997]),
)
def test_a_search_finds_the_lines_that_grep_would(lines, pattern, padding):
    lines = ["c" * padding] * 4 + lines

    found = search(pattern, "".join(f"{line}\n" for line in lines))

    assert [n for n, _ in found] == [n for n, x in enumerate(lines, 1) if re.search(pattern, x)]


@pytest.mark.parametrize(
    ("pattern", "line", "options"),
    [
        ("y(é .{9999}", "pay(é .{9999})", {"literal": True}),
        ("PAY É", "pay é", {"ignore_case": True}),
        ("a\0b", "a\0b", {}),
        (r"\b(\d{1,3}\.){3}\d{1,3}\b", "at 127.0.0.1", {}),
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", f"{0:08}{'-0000' * 3}-{0:012}", {}),
        (r"^\p{Han}+\x{8a9e}$", "日本語", {}),
    ],
)
def test_a_pattern_finds_its_line(pattern, line, options):
    assert search(pattern, f"a\n{line}\nb\n", **options) == [(2, line)]


@pytest.mark.parametrize("pattern", ["(?<=a)b", r"(a)\1", "a)", "(a"])
def test_an_invalid_pattern_is_explained(pattern):
    with pytest.raises(PatternError, match="not valid RE2"):
        search(pattern, "a")


@pytest.mark.parametrize(
    "pattern", [r"\pL{100}", r"[\pL_]{1,100}", ".{20000,}", "(.{100}[)]){100}", r"\PL" * 100]
)
def test_a_pattern_that_would_take_long_to_compile_is_refused(pattern):
    with pytest.raises(PatternError, match="too complex"):
        search(pattern, "a")


def test_no_pattern_hangs_a_search():
    text = "a" * 500_000 + "語" * 50_000 + "!needle" + "a" * 9_000

    assert search("^(a+)+b", text) == []
    assert "語!needlea" in search("needle", text)[0][1]
    with pytest.raises(TimeoutError):
        search("b", text, seconds=0)


def test_ignore_rules_are_followed_and_none_hangs(write):
    rules = ["*a" * 30 + "b", "日本*/", "*.log", "!keep.log"]
    files = dict.fromkeys(["日本語/a", "a" * 100, "a.log", "keep.log", "b.txt"], "x")

    frozen = freeze(write({".gitignore": "\n".join(rules), **files}), None, ["b.*"])

    assert set(frozen.left_out) == {"日本語", "a.log", "b.txt"}
