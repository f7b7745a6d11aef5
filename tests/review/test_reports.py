"""What a review's record reads as, in each format."""

import difflib
import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from durable_debate.cli.app import debate
from durable_debate.models.errors import BadInputError
from durable_debate.models.events import Speaking
from durable_debate.models.review import Check, Claim
from durable_debate.models.review_scope import ReviewPlan
from durable_debate.models.turn import Turn
from durable_debate.records.store import Records
from durable_debate.reports import words
from durable_debate.reports.export import document
from durable_debate.reports.result import result as terminal_result
from durable_debate.reports.text import as_text
from durable_debate.review.reports import github
from durable_debate.review.reports import words as review_words
from durable_debate.review.rules.findings import Findings
from durable_debate.review.rules.gaps import gaps_of, with_gaps
from support.records import record_of

DIFF = """\
--- a/pay.py
+++ b/pay.py
@@ -10,4 +10,5 @@
 def share(total, people):
-    assert people
     if total is None:
         return 0
+    log(total)
+    return total / people
"""
FORMATS = ("text", "markdown", "html", "sarif", "github")
DIVISION = "    return total / people"


def claim(seat="a", title="Divides by zero", line=14, **fields):
    usual = {"path": "pay.py", "quote": DIVISION, "verified": True, "severity": "high"}
    usual |= {"start_line": line, "end_line": line, "explanation": "`people` may be 0."}
    return Claim(seat=seat, title=title, **usual | fields)


def check(id, seat, verdict, **fields):
    return Check(id=id, seat=seat, verdict=verdict, round=1, path="pay.py", **fields)


def refutation(id, seat):
    found = {"quote": "    if total is None:", "verified": True, "start_line": 11, "end_line": 11}
    return check(id, seat, "refute", explanation="It is guarded.", **found)


def turn(seat="a", stage="find", **fields):
    usual = {"number": 1, "round": 0, "role": "debater", "agent": "scripted"}
    return Turn(seat=seat, stage=stage, title=stage, **usual | fields)


def review(claims=(), checks=(), groups=(), diff=DIFF, scope=None, plan=None, **fields):
    findings = Findings(ReviewPlan(parts=[{"text": diff}], **plan or {}))
    findings.add(claims)
    findings.merge(groups)
    findings.add_checks(checks)
    files = [{"name": "change.diff", "text": diff}]
    config = {"topic": "Review", "protocol": "review", "files": files, "review_scope": scope}
    fields = {"status": "completed", "topic": "Review", "config": config} | fields
    verdict = findings.verdict() if fields["status"] == "completed" else findings.state()
    record = record_of("review-1", **dict(verdict) | fields)
    skipped = record.config.review_scope.skipped if scope else {}
    return with_gaps(record, gaps_of(record, record.turns, skipped))


def mixed(**fields):
    claims = [
        claim(severity="medium"),
        claim("a", "None crashes"),
        claim("b", "No people", explanation="An empty party."),
        claim("b", "Made up", None, quote="eval(x)", verified=False, explanation="It runs input."),
        claim(
            "c", "Caller passes 0", 3, path="app/__init__.py", severity="low", quote="share(1, 0)"
        ),
    ]
    checks = [
        check("F1", "c", "refute", quote="people = people or 1", explanation="It has a default."),
        refutation("F2", "b"),
        refutation("F2", "c"),
    ]
    scope = {"source": "main to the working tree", "skipped": {"logo.png": "is binary"}}
    return review(claims, checks, [["F1", "F3"]], scope=scope, **fields)


def exported(record, format):
    return json.loads(document(record, format))


def run_of(record):
    return exported(record, "sarif")["runs"][0]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "github"])
def test_a_report_has_the_scope_each_wording_and_all_the_evidence(format):
    text = document(mixed(), format)

    for part in (
        "2 findings: 1 high, 1 low.",
        "Reviewed: main to the working tree",
        "Skipped logo.png: is binary",
        "pay.py:14 · confirmed",
        DIVISION,
        "Raised by a, b.",
        "In the words of b (high): No people",
        "c refutes it, but its quote was not found in pay.py, so this does not count.",
        "b refutes it, quoting pay.py:11.",
        "It is guarded.",
        "pay.py (quote not found) · unverified",
    ):
        assert part in text
    assert not re.search("vote|verdict<|dissent<|seats agreed", text, re.I)


def test_what_does_not_count_is_folded_away():
    first = mixed()
    record = first.copy_with(findings=[f.copy_with(dismissed=f.id == "F5") for f in first.findings])
    brief, html = as_text(terminal_result(record, None)), document(record, "html")

    assert "- F2 refuted · pay.py:14 · None crashes\n" in brief
    assert "- F5 dismissed · " in brief
    assert "It is guarded." not in brief
    folded = re.findall(r'<details [^>]*">\s*<summary><h3[^>]*>(F\d)', html)
    assert sorted(folded) == ["F2", "F4", "F5"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"status": "failed", "error_message": "no quorum."}, "did not finish"),
        ({"status": "cancelled"}, "did not finish"),
        ({"status": "running"}, "has not finished"),
        ({"error_message": "The budget left no room for check 1."}, "is incomplete"),
        ({"turns": [turn("c").failed("permanent", "c: not logged in")]}, "is incomplete"),
        ({"turns": [turn("c", "check", unread_because="No JSON.")]}, "is incomplete"),
        ({"turns": [turn("c", claims=[], truncated=True)]}, "is incomplete"),
    ],
)
def test_only_a_whole_review_says_no_findings(format, fields, said):
    clean, other = (
        document(review(turns=[turn(claims=[])]), format),
        document(review(**fields), format),
    )

    assert ("No findings" in clean, said in clean) == (True, False)
    assert ("No findings" in other, said in other) == (False, True)


def test_a_later_review_says_what_is_new_open_and_fixed():
    still, gone, mended = review([claim(), claim(title="Logs"), claim(title="None")]).findings
    plan = {"earlier": [still, mended], "gone": [gone], "changed": ["F3"]}
    checks = [refutation("F3", "b"), refutation("F3", "c")]
    record = review([claim("b", "Fresh", 13)], checks, scope={"since": "review-0"}, plan=plan)
    brief = as_text(terminal_result(record, None))

    assert "Since review-0: 1 new, 1 still open, 2 fixed" in brief
    assert "pay.py:14 · unchecked · still open" in brief
    assert "pay.py:13 · unchecked · new" in brief
    assert "F2 · pay.py · Logs · The code that it quoted is gone." in brief
    assert "F3 · pay.py · None · Its file has changed, and the seats now refute it." in brief
    assert [r["baselineState"] for r in run_of(record)["results"]] == ["unchanged", "new"]


def test_turns_read_as_findings_and_checks():
    text = 'I looked.\n```json\n{"findings": [{"title": "Divides by zero"}]}\n```\nThat is all.'
    found = turn(text=text, claims=[claim()])
    checked = turn(text='{"checks": [', checks=[refutation("F2", "b"), check("F1", "b", "refute")])

    assert words.turn_text(found, []) == (
        "I looked.\n\nThat is all.\n\nhigh · pay.py:14 · Divides by zero\n`people` may be 0."
    )
    assert words.turn_text(checked, []).startswith("b refutes F2, quoting pay.py:11.\nIt is")
    assert list(words.turn_outcome(checked)) == ["Checks: 1 refute, 1 not counted"]


@pytest.mark.parametrize(
    ("stage", "text", "shown"),
    [
        ("find", 'So:\n```json\n{"findings": [{"title": "Divides b', "So:\n- Divides b"),
        ("check", 'x", "quote": "y"}, {"id": "F2", "verdict": "refute", "pa', "- F2: refute"),
        ("opening", '{"findings": [', '{"findings": ['),
    ],
)
def test_a_reply_that_is_being_written_shows_no_json(stage, text, shown):
    speaking = Speaking(number=1, seat="a", stage=stage, text=text, attempt_stats={})

    assert review_words.unfinished_reply(speaking) == shown


def test_text_stays_text_and_code_stays_as_written():
    bad, code = "<img src=x> [a](http://b) \x1b[2J", "a[i](x) < b * c  # ```"
    record = review([claim(title=bad, explanation=bad, quote=code, path="p/__init__.py")])
    rendered = MarkdownIt("commonmark").render(document(record, "markdown"))

    for html in (rendered, document(record, "html")):
        assert not re.search("<img|<a |\x1b", html)
        assert code.replace("<", "&lt;") in html
        assert "p/__init__.py:14" in html
    assert "\x1b" not in document(record, "text")


def test_sarif_has_the_findings_that_count():
    run = run_of(mixed())

    assert [(r["level"], r["properties"]["id"]) for r in run["results"]] == [
        ("error", "F1"),
        ("note", "F5"),
    ]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "pay.py", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 14, "endLine": 14, "snippet": {"text": DIVISION}},
    }
    assert [f["status"] for f in run["properties"]["setAside"]] == ["refuted", "unverified"]
    assert (run["invocations"][0]["executionSuccessful"], run_of(review())["results"]) == (True, [])


def test_sarif_of_an_unfinished_review_is_no_clean_run():
    failed, cut = run_of(review(status="failed")), run_of(mixed(error_message="No room."))

    assert [run["invocations"][0]["executionSuccessful"] for run in (failed, cut)] == [False] * 2
    assert failed["results"] == []


def test_sarif_escapes_paths_links_and_placeholders():
    (result,) = run_of(review([claim(path="a b/ü#1:%.py", title="[x](1) {0}")]))["results"]

    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri == "a%20b/%C3%BC%231%3A%25.py"
    assert result["message"]["text"].startswith(r"\[x\](1) {{0}}")


def test_a_fingerprint_follows_the_code_alone():
    def prints(*claims, **fields):
        results = run_of(review(claims, **fields))["results"]
        return [result["partialFingerprints"]["quotedCode/v1"] for result in results]

    reworded = claim("b", "Other words", 54, quote="total / people", severity="low")
    moved = prints(claim(line=53, quote="log(total)"), reworded, diff=DIFF.replace("+10", "+50"))

    assert moved[1:] == prints(claim())
    assert len({*prints(claim(), claim(title="Another fault"), claim(path="other.py"))}) == 3


def test_github_gets_a_comment_in_the_diff_and_the_rest_in_the_summary():
    body = exported(mixed(), "github")

    (comment,) = body["comments"]
    assert body["event"] == "COMMENT"
    assert comment | {"body": ""} == {"path": "pay.py", "line": 14, "side": "RIGHT", "body": ""}
    assert "Caller passes 0" in body["body"].partition("<details>")[0]
    assert "None crashes" in body["body"].partition("<details>")[2]


LINES = st.integers(1, 60)


@given(st.sets(LINES), st.sets(LINES), st.integers(0, 3), st.lists(st.tuples(LINES, LINES)))
def test_every_inline_comment_lies_in_one_hunk(removed, added, context, spans):
    before, after = ([f"{n}\n" for n in range(1, 61) if n not in out] for out in (added, removed))
    diff = "".join(difflib.unified_diff(before, after, "a/pay.py", "b/pay.py", n=context))
    headers = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", diff, re.M)
    hunks = [range(int(start), int(start) + int(length or 1)) for start, length in headers]
    claims = [claim("a", f"T{n}.", min(s), end_line=max(s)) for n, s in enumerate(spans)]

    body = github.as_github_review(review(claims, diff=diff))

    for comment in body["comments"]:
        first, last = comment.get("start_line", comment["line"]), comment["line"]
        assert any(first in hunk and last in hunk for hunk in hunks)
        assert (first < last) == ("start_line" in comment) == ("start_side" in comment)
    everything = json.dumps(body)
    assert all(everything.count(each.title) == 1 for each in claims)


PIECES = st.sampled_from(
    [
        *("@team", "&#64;team", "#12", "GH-12", "https://x.test", "www.x.test", "a@x.test"),
        *("[a](b)", "![a](b)", "[a]: b", "<b>", "</details>", "<!--", "```suggestion\nx\n```"),
        *("~~~suggestion", "`", "``", "```", "\\", "\n", "\n\n", "\r", "\u2028", " ", "    "),
        *("\t", "> ", "- ", "1. ", "*", "x"),
    ]
)


@settings(max_examples=200)
@given(st.lists(PIECES, max_size=10).map("".join))
def test_no_text_makes_a_mention_link_image_html_or_suggestion(text):
    said = {"title": text, "explanation": text, "quote": text}
    record = review([claim(**said), claim(**said, path=text)], scope={"skipped": {text: text}})
    body = github.as_github_review(record)

    for markdown in (body["body"], body["comments"][0]["body"]):
        blocks = MarkdownIt("commonmark").parse(markdown, found := {})
        assert not found
        for token in (each for block in blocks for each in (block, *(block.children or ()))):
            assert token.type not in ("html_block", "html_inline", "link_open", "image")
            assert token.type != "fence" or not token.info
            assert token.type != "text" or not re.search(r"@|#\d|GH-|://|www\.", token.content)


def test_github_is_told_the_reviewed_commit():
    assert exported(review(scope={"head": "a" * 40}), "github")["commit_id"] == "a" * 40
    assert "commit_id" not in exported(review(), "github")


@pytest.mark.parametrize(
    ("lines", "width", "uncommitted", "is_inline"),
    [
        (20, 1, [], True),
        (20, 1, ["pay.py"], False),
        (20_001, 1, [], False),
        (20, 30_000, [], False),
    ],
)
def test_a_file_that_github_does_not_show_has_its_findings_in_the_summary(
    lines, width, uncommitted, is_inline
):
    diff = f"--- /dev/null\n+++ b/pay.py\n@@ -0,0 +1,{lines} @@\n" + f"+{'x' * width}\n" * lines
    body = github.as_github_review(review([claim()], diff=diff, scope={"uncommitted": uncommitted}))

    assert (bool(body["comments"]), "Divides by zero" not in body["body"]) == (is_inline,) * 2


def suggestions(finding):
    (comment,) = github.as_github_review(review([finding]))["comments"]
    fences = MarkdownIt("commonmark").parse(comment["body"])
    return [fence.content for fence in fences if fence.info == "suggestion"]


@pytest.mark.parametrize("fix", ["\treturn total / (people or 1)", "a\n````\n@b <c>\n", ""])
def test_a_fix_is_a_suggestion_exactly_as_written(fix):
    assert suggestions(claim(fix=fix)) == [f"{fix}\n" if fix else ""]


@pytest.mark.parametrize(
    "fields",
    [
        {"end_line": 15},
        {"removed": True},
        {"fix": "x" * 7_000},
        {"fix": "\u202e"},
        {"fix": "key = '[masked:jwt]'"},
    ],
)
def test_a_fix_that_a_click_would_commit_wrongly_is_no_suggestion(fields):
    assert suggestions(claim(**{"fix": "pass"} | fields)) == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Ask @team, or (see #12).", "Ask `@team`, or (see `#12`)."),
        ("It calls $f(x): “3fa9c1d2”!", "It calls `$f(x)`: “`3fa9c1d2`”!"),
        ("It defaced 1000000 rows of x3fa9c1d2.", "It defaced 1000000 rows of x3fa9c1d2."),
        ("As `written,` here", "As `written,` here"),
    ],
)
def test_punctuation_stays_outside_code_spans(text, shown):
    body = github.as_github_review(review([claim(explanation=text)]))

    assert shown in body["comments"][0]["body"]
    assert body["body"].endswith("in the review `review-1`.")


def test_a_long_review_fits_and_says_what_it_leaves_out():
    claims = [claim(title=f"T{n} {'é' * 90}", explanation="é " * 500) for n in range(450)]
    body = github.as_github_review(review(claims))

    assert len(body["comments"]) == github.MOST_COMMENTS
    assert len(body["body"].encode()) < 65_536
    assert "`debate view review-1`" in body["body"]


@pytest.mark.parametrize("format", ["sarif", "github", "patch"])
def test_a_debate_has_no_findings_to_export(format):
    with pytest.raises(BadInputError, match="is not a review"):
        document(record_of("debate-1"), format)


def test_the_ending_chooses_sarif(home, tmp_path):
    Records(home.path).save(mixed())

    result = CliRunner().invoke(debate, ["export", "review-1", "-o", f"{tmp_path}/out.sarif"])

    assert result.exit_code == 0, result.output
    assert json.loads((tmp_path / "out.sarif").read_text())["version"] == "2.1.0"
