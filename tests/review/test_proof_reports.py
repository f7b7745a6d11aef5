"""How a finding's proof is shown on each surface, and what a pull request keeps of it."""

import json
import random
import re

import pytest
from markdown_it import MarkdownIt

from durable_debate.mcp.compact import tool_result
from durable_debate.mcp.results import result_of
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.events import Speaking
from durable_debate.models.proof import WrittenTest
from durable_debate.models.turn import Turn
from durable_debate.reports import words
from durable_debate.reports.clipping import Room
from durable_debate.reports.export import document
from durable_debate.reports.result import result as terminal_result
from durable_debate.reports.text import as_text
from durable_debate.review.github.state import ReviewState, ThreadState
from durable_debate.review.github.thread_text import ThreadText
from durable_debate.review.reports import github
from durable_debate.review.reports import words as review_words
from durable_debate.review.reports.github_keys import without_keys
from support.made_up_keys import made_up_keys
from support.proofs import (
    COMMAND,
    ERROR,
    FIXED,
    TEST,
    inconclusive,
    not_reproduced,
    proved,
    reproduced,
    review_with,
    runs,
)

SURFACES = ("terminal", "text", "markdown", "html", "sarif", "github", "mcp")


def shown(record, surface):
    if surface == "terminal":
        return as_text(terminal_result(record, None))
    if surface == "mcp":
        return tool_result(result_of(record)).content[0].text.replace("\\t", "\t")
    text = document(record, surface)
    if surface == "sarif":
        return "\n".join(r["message"]["text"] for r in json.loads(text)["runs"][0]["results"])
    if surface == "github":
        review = json.loads(text)
        return "\n\n".join([review["body"], *(comment["body"] for comment in review["comments"])])
    return text


def noise(size, seed=0):
    """Returns lines that do not compress."""
    return random.Random(seed).randbytes(size // 2).hex("\n", 30)


@pytest.mark.parametrize("surface", SURFACES)
def test_a_reproduced_finding_has_its_test_and_one_of_the_equal_outputs(surface):
    text = shown(review_with(proved(reproduced())), surface)

    assert "the test by b fails on the change, and passes with the fix" in text
    assert "The fix was seen to work. That shows only that behaviour differs" in text
    assert COMMAND in text
    assert "\tassert share(9, 0) == 9" in text
    assert text.count(ERROR) == 1


@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize(
    ("proof", "said"),
    [
        (reproduced(False), "passes on the base. The fix was tried, and did not work."),
        (reproduced(None), "passes on the base. No fix was tried."),
        (reproduced(None, runs=runs("fix", 1, None)), "with it, the test did not finish."),
        (reproduced(is_outdated=True), "was not run on the code as it is now."),
        (not_reproduced(), "A test can miss a fault, so this does not clear the finding."),
        (inconclusive(), "inconclusive. No test was written. This does not clear the finding."),
    ],
    ids=["failed fix", "no fix", "fix hangs", "outdated", "not reproduced", "inconclusive"],
)
def test_each_outcome_says_what_it_means(surface, proof, said):
    assert said in shown(review_with(proved(proof)), surface)


def test_a_document_shows_each_way_in_which_a_flaky_test_ended():
    flaky = [*runs("change", 2, 1), *runs("change", 1, 0)]
    text = shown(review_with(proved(inconclusive().copy_with(runs=flaky))), "text")

    assert "On the change, 2 runs: exit 1. One of them printed:\n  | E   Zero" in text
    assert "On the change, 1 run: exit 0. It printed:\n  | 1 passed" in text


@pytest.mark.parametrize("surface", SURFACES)
def test_a_reproduced_finding_comes_first_whatever_its_file_and_severity(surface):
    record = review_with(
        proved(reproduced(), title="Alpha", severity="low"),
        proved(reproduced(), "F2", title="Beta", severity="low", path="other.py"),
        proved(not_reproduced(), "F3", title="Gamma", severity="critical"),
    )

    text = shown(record, surface)

    assert max(text.index("Alpha"), text.index("Beta")) < text.index("Gamma")


@pytest.mark.parametrize("surface", ["terminal", "sarif", "github", "mcp"])
def test_a_long_test_and_output_are_cut_where_room_is_short(surface):
    files = {f"t{n}.py": f"START\n{noise(30_000, n)}\nMORE" for n in range(6)}
    record = review_with(proved(reproduced(files=files, output=f"EARLY\n{noise(5_000)}\nEND")))

    text = shown(record, surface)

    assert len(text) < 10_000
    assert re.findall("START|MORE|EARLY|END", text) == ["START"] * 3 + ["END"]
    assert re.search('The whole test and output|"is_cut":true', text)
    assert shown(record, "markdown").count("MORE") == 6


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("a\nb", "a\nb", "a\nb"),
        ("a\nb\nc", "a\nb\n[1 more line]", "[1 earlier line]\nb\nc"),
        ("abcd\nefgh", "abcd\n[1 more line]", "[1 earlier line]\nefgh"),
        ("abcdefgh", "abcde\n[the rest is cut]", "[the start is cut]\ndefgh"),
    ],
)
def test_a_cut_is_marked_and_falls_between_lines_if_it_can(text, start, end):
    room = Room(lines=2, chars=5)

    assert (room.start_of(text), room.end_of(text)) == (start, end)


def test_a_test_that_the_record_had_no_room_for_is_not_called_empty():
    lost = review_with(proved(reproduced(files={"t.py": ""}, command="")))
    package = review_with(proved(reproduced(files={"t/__init__.py": "", "t/a.py": TEST})))

    assert "The test was too large to keep here." in shown(lost, "terminal")
    assert "t/__init__.py is empty." in shown(package, "terminal")


def test_nothing_offers_to_apply_a_fix_that_was_seen_to_fail():
    works, fails = (review_with(proved(reproduced(fix_works))) for fix_works in (True, False))

    assert f"```suggestion\n{FIXED}" in shown(works, "github")
    assert "suggestion" not in shown(fails, "github")
    assert "Fix, which did not make the test pass:" in shown(fails, "github")
    assert ['"fixes"' in document(record, "sarif") for record in (works, fails)] == [True, False]


HOSTILE = "```\n```suggestion\nx\n```\n</pre></details><script>go()</script> @team \x1b[2J"


@pytest.mark.parametrize("surface", ["terminal", "text", "markdown", "html", "github"])
def test_a_test_and_its_output_stay_text(surface):
    proof = reproduced(False, HOSTILE, files={HOSTILE: HOSTILE}, command=HOSTILE)
    failed = inconclusive().copy_with(reason=HOSTILE)
    text = shown(review_with(proved(proof), proved(failed, "F2", has_fix=False)), surface)

    assert "\x1b" not in text
    if surface in ("markdown", "github"):
        text = MarkdownIt().render(text)
        assert "language-suggestion" not in text
    if surface == "github":
        assert "@team" not in re.sub("(?s)<code.*?</code>", "", text)
    if surface not in ("terminal", "text"):
        assert "<script" not in text


def test_keys_in_a_proof_are_masked_before_it_is_posted():
    _, key = made_up_keys()["github"]
    files = {"path": f'token = "{key}"', f"{key}.py": TEST}
    proof = reproduced(output=key, files=files, command=f"run {key}", reason=key)

    assert key not in without_keys(review_with(proved(proof))).model_dump_json()


def test_a_crowded_summary_keeps_the_test_of_a_reproduced_finding():
    others = [proved(None, f"F{n}", explanation=noise(5_000)) for n in range(2, 20)]
    record = review_with(proved(reproduced()), *others)

    text = github.summary_text(record, record.findings)

    assert len(text.encode()) < github.MOST_BYTES
    assert COMMAND in text
    assert "- F19 · high" in text


def kept_by(holder, finding):
    if holder == "summary":
        marker = ReviewState(findings=[finding]).marker()
        (kept,) = marker.data(ReviewState).findings
    else:
        marker = ThreadState(debate_id="a", outcome="open", finding=finding).marker("F1")
        kept = marker.data(ThreadState).finding
    assert marker.fits
    return kept


@pytest.mark.parametrize("holder", ["summary", "thread"])
def test_the_state_drops_outputs_first_and_a_test_only_if_that_cannot_fit(holder):
    loud = [run.copy_with(output=noise(6_000, n)) for n, run in enumerate(reproduced().runs)]
    small, noisy = proved(reproduced()), proved(reproduced(runs=loud))
    wordy = proved(reproduced(), explanation=noise(60_000))
    huge = proved(reproduced(files={"t.py": noise(100_000)}))

    assert kept_by(holder, small) == small
    for finding in (noisy, wordy):
        proof = kept_by(holder, finding).proof
        assert proof.copy_with(runs=[]) == reproduced(runs=[])
        assert not any(run.output for run in proof.runs)
    assert kept_by(holder, noisy).fix == FIXED
    assert kept_by(holder, huge) == huge.copy_with(proof=None)


def test_one_long_test_does_not_push_the_others_out_of_the_state():
    huge = proved(reproduced(files={"t.py": noise(100_000)}))
    state = ReviewState(findings=[huge, proved(reproduced(), "F2")])

    kept = state.marker().data(ReviewState).findings

    assert [(f.id, f.is_reproduced, f.fix) for f in kept] == [
        ("F1", False, FIXED),
        ("F2", True, FIXED),
    ]


def test_a_comment_is_edited_for_a_new_outcome_but_not_for_a_new_run():
    def digest(proof):
        return ThreadText("F1", "open", proved(proof), None, review_with()).digest

    assert digest(reproduced()) == digest(reproduced(output="Slower today"))
    assert digest(reproduced()) != digest(reproduced(is_outdated=True))


def test_a_turn_that_writes_a_test_shows_it_as_code_and_not_as_json():
    test = WrittenTest(files={"t.py": TEST}, command=COMMAND)
    reply = "Here.\n" + json.dumps({"proofs": [{"id": "F1", **test.model_dump()}]})
    who = {"number": 1, "seat": "b", "stage": "prove"}
    usual = {"round": 0, "role": "debater", "agent": "scripted", "title": "prove"}
    turn = Turn(text=reply, review={"tests": {"F1": test}}, **who, **usual)
    unfinished = Speaking(text=reply[:-20], attempt_stats=AttemptStats(), **who)

    assert words.turn_text(turn, []) == (
        f"Here.\n\nThe command that tests F1:\n\n```\n{COMMAND}\n```\n\n"
        f"Its file `t.py`:\n\n```\n{TEST}```"
    )
    assert list(words.turn_outcome(turn)) == ["Wrote a test for: F1"]
    assert review_words.unfinished_reply(unfinished) == "Here.\n- F1"
