"""What a model gives as a fix becomes the replacement of whole lines, or no fix."""

import difflib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from durable_debate.models.review import Claim
from durable_debate.review.placing.excerpts import ExcerptFinder
from durable_debate.review.placing.known_files import KnownFile
from durable_debate.review.placing.line_hashes import line_hash
from durable_debate.review.placing.team_rules import RuleFinder
from durable_debate.review.replies.reading import RaisedEntry, read_entries

PAY = """\
def share(total, people):
    log(total)
    each = round(total / people)
    audit(each, people)
    return each
"""
LINE, FIXED = "    each = round(total / people)", "    each = round(total / max(people, 1))"
GUARDED = f"    if not people:\n        return 0\n{LINE}"


def fitted(quote, fix, new=PAY, old="", path="pay.py", line=None, *, has_repository=True):
    diff = difflib.unified_diff(old.splitlines(True), new.splitlines(True), path, path)
    finder = ExcerptFinder({path: new} if has_repository else None, {"c.diff": "".join(diff)})
    said = {"seat": "a", "title": "Wrong", "severity": "low", "start_line": line}
    claim = Claim(path=path, quote=quote, fix=fix, **said)
    place = finder.find(path, quote, line)
    assert place.verified
    return finder.with_source(claim.at(place), claim).fix


@pytest.mark.parametrize("has_repository", [True, False])
@pytest.mark.parametrize(
    ("quote", "fix", "stored"),
    [
        (LINE, FIXED, FIXED),
        (LINE, f"\n{FIXED}\r\n", FIXED),
        (LINE, FIXED.strip(), FIXED),
        (LINE.strip(), FIXED.strip(), FIXED),
        (f" {LINE}", f" {FIXED}", FIXED),
        (LINE.strip(), GUARDED.strip(), GUARDED),
        (LINE.strip(), f"if not people:\n    return 0\n{LINE.strip()}", GUARDED),
        (LINE.strip(), f"if people:\n    {LINE.strip()}", f"    if people:\n    {LINE}"),
        (LINE.strip(), f"if people:\n    {LINE}", f"    if people:\n    {LINE}"),
        (LINE.strip(), f"assert people\n{LINE}", f"    assert people\n{LINE}"),
        ("total / people", "total / max(people, 1)", FIXED),
        ("total / people", FIXED.strip(), FIXED),
        ("each = round(total / people", FIXED, FIXED),
        (LINE, f"```python\n{FIXED}\n```", FIXED),
        (LINE, f"`{FIXED.strip()}`", FIXED),
        (f"3| {LINE}", f"3| {FIXED}", FIXED),
        (f"+{LINE}", f"+{FIXED}", FIXED),
        (LINE, f"-{LINE}\n+{FIXED}", FIXED),
        (LINE, f"- {LINE.strip()}\n+ {FIXED.strip()}", FIXED),
        (LINE, f"```diff\n@@ -2,2 +2,2 @@\n     log(total)\n-{LINE}\n+{FIXED}\n```", FIXED),
        (LINE, f"+    assert people\n {LINE}", f"    assert people\n{LINE}"),
        (LINE, f"-{LINE}", ""),
        (LINE, f"    log(total)\n{FIXED}\n    audit(each, people)", FIXED),
        (LINE, f"log(total)\n{FIXED}", FIXED),
        (f"    log(total)\n{LINE}", LINE, LINE),
    ],
)
def test_an_untidy_fix_replaces_whole_lines(quote, fix, stored, has_repository):
    assert fitted(quote, fix, has_repository=has_repository) == stored


@pytest.mark.parametrize("has_repository", [True, False])
@pytest.mark.parametrize(
    ("quote", "fix"),
    [
        (LINE, LINE),
        (LINE, LINE.strip()),
        ("total / people", "total / people"),
        (LINE, "```\n```"),
        (LINE, "N/A"),
        (LINE, "None"),
        (LINE, "Check that people is not zero."),
        (LINE, "use max(people, 1) as the divisor"),
        (LINE, "The divisor needs a guard"),
        (LINE, f"Like this:\n```\n{FIXED}\n```"),
        (LINE, f"{FIXED}\n    # ... rest of the function"),
        (LINE, f"{FIXED}\n    ..."),
        (LINE, "+    assert people"),
        (LINE, f"-    log(total)\n-{LINE}\n+{FIXED}"),
        (LINE, f"-    each = 1\n+{FIXED}"),
        (LINE, f"def share(total, people):\n    log(total, people)\n{FIXED}"),
        (LINE, FIXED.removesuffix(")")),
        (LINE, f"\t{FIXED.strip()}"),
        (LINE, "    assert people\\n    each = total / people"),
        (LINE, f"{FIXED}  # \x1b[2J"),
        (LINE, f'{FIXED} + f("[masked:jwt]")'),
        ("total / people", "return total / max(people, 1)"),
        ("total / people", "round(total / max(people, 1))"),
        ("total / people", "if people:\n    total / people"),
        ("people", "max(people, 1)"),
    ],
)
def test_a_doubtful_fix_is_no_fix(quote, fix, has_repository):
    assert fitted(quote, fix, has_repository=has_repository) is None


@pytest.mark.parametrize(
    ("path", "text", "quote", "fix", "stored"),
    [
        ("a.go", "{\n\tgo(a)\n}\n", "go(a)", "if a {\n\tgo(a)\n}", "\tif a {\n\t\tgo(a)\n\t}"),
        ("a.yml", "steps:\n- run: a\n- run: c\n", "- run: a", "- run: b", "- run: b"),
        ("a.yml", "steps:\n  - run: a\n", "- run: a", "- run: a\n  if: b", "  - run: a\n    if: b"),
        ("a.md", "Intro\n\n- It is free.\n", "- It is free.", "- It costs.", "- It costs."),
        ("a.md", "It is free. Try it.\n", "It is free.", "It costs.", "It costs. Try it."),
        ("a.js", "  go(a); // Once.\n", "go(a);", "go(b);", "  go(b); // Once."),
        ("a.js", "  go(a);\n", "go(a)", "go(b);", "  go(b);"),
        ("a.rs", "use a::b;\n", "use a::b;", "use a::c as b;", "use a::c as b;"),
    ],
)
def test_other_languages_keep_their_own_marks(path, text, quote, fix, stored):
    assert fitted(quote, fix, text, path=path) == stored


def test_a_fix_that_breaks_the_syntax_of_python_is_no_fix():
    assert fitted(LINE, f"    if people\n    {LINE}") is None


def test_a_plus_sign_nearby_does_not_make_a_diff_s_sign_code():
    text = "x = (a\n     + b)\ngo(a)\n"

    assert fitted("+go(a)", "+go(b)", text) == "go(b)"


PIECES = ["\n", "\n", " ", "\t", "+", "-", "```", "@@", "> ", "3| ", "(", "use a b", "\r", "\xa0"]


@settings(deadline=None)
@given(
    pieces=st.lists(st.sampled_from([*PIECES, *PAY.splitlines()]), min_size=1, max_size=8),
    quote=st.sampled_from([LINE, "total / people", f"+{LINE}", f"log(total)\n{LINE}"]),
    path=st.sampled_from(["pay.py", "pay.md"]),
)
def test_any_fix_is_lines_of_text_or_none(pieces, quote, path):
    fix = fitted(quote, "".join(pieces), path=path)

    assert fix is None or not ("\r" in fix or "```" in fix or fix == LINE)


def test_removed_lines_have_no_fix():
    old = PAY.replace("    log(total)\n", "    log(total)\n    assert people\n")

    assert fitted("-    assert people", "    assert people > 0", old=old) is None


def test_of_equal_lines_only_the_named_one_gets_a_fix():
    twins = "go(a)\nx = 1\ngo(a)\n"

    assert [fitted("go(a)", "go(b)", twins, line=line) for line in (None, 3)] == [None, "go(b)"]


def test_a_fix_never_writes_a_mark_over_a_key_that_it_did_not_quote():
    assert fitted("verify=False", "verify=True", 'get("[masked:jwt]", verify=False)\n') is None


@pytest.mark.parametrize(
    ("given", "read"),
    [("", None), (" \n", None), ({"old": "a"}, None), ("x" * 5_000, None), (["a", "b"], "a\nb")],
    ids=["empty", "blank", "object", "long", "lines"],
)
def test_a_finding_is_read_whatever_its_fix_is(given, read):
    reply = json.dumps(
        {"findings": [{"title": "T", "severity": "low", "quote": "q", "fix": given}]}
    )

    assert [entry.fix for entry in read_entries(reply, "findings", RaisedEntry).read] == [read]


def test_a_fix_in_a_reply_that_was_cut_is_not_trusted():
    reply = '{"findings": [{"title": "T", "severity": "low", "quote": "q", "fix": "rm -r /tmp'

    assert not any(entry.fix for entry in read_entries(reply, "findings", RaisedEntry).read or ())


RULES = {
    "REVIEW.md": "# Rules\n\n- Never log **amounts** of money.\n- None of this is optional.\n",
    "api/REVIEW.md": "Never log amounts of money.\n",
}


@pytest.mark.parametrize(
    ("words", "path", "found"),
    [
        ("log amounts of money", "pay.py", ("REVIEW.md", 3, "- Never log **amounts** of money.")),
        ('"Never log amounts."', "api/a.py", ("api/REVIEW.md", 1, "Never log amounts of money.")),
        ("Always log amounts of money.", "pay.py", None),
        ("None", "pay.py", None),
    ],
)
def test_a_rule_is_the_whole_line_of_the_nearest_rule_file(words, path, found):
    rule = RuleFinder(RULES).find(words, path)

    assert (rule and (rule.path, rule.start_line, rule.quote)) == found


@pytest.mark.parametrize(
    ("text", "line", "value"),
    [
        (" a\nb\n  \t\tc\n d", 1, "271789c17abda88f:1"),
        (" a\nb\n  \t\tc\n d", 4, "a23a3dc5e078b07b:1"),
        ("Lorem ipsum dolor sit amet.\n" * 10, 6, "a7f2ff13bc495cf2:6"),
        ("Lorem ipsum dolor sit amet.\n" * 10, 7, "a7f2ff1481e87703:1"),
    ],
)
def test_a_line_has_the_hash_that_github_s_action_gives_it(text, line, value):
    assert line_hash(KnownFile.of_text(text), line) == value


def test_a_line_has_no_hash_if_too_little_after_it_is_known():
    assert line_hash(KnownFile({7: "go(a)", 8: "go(b)"}), 7) is None
