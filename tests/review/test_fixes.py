"""A fix goes from a seat's reply to the other seats, the reports, and a patch that git applies."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from durable_debate.cli.app import debate
from durable_debate.records.store import Records
from durable_debate.reports.export import document
from durable_debate.reports.result import result as terminal_result
from durable_debate.reports.text import as_text
from durable_debate.review.reports.patch import as_patch
from support.reviewing import checks, finding

FILLER = "".join(f"x{number} = {number}\n" for number in range(10))
LINE, FIXED = "    return total / people", "    return total / max(people, 1)"
PAY = f"def share(total, people):\n    log(total)\n{LINE}\n"
DIVISION = finding("pay.py", LINE, fix=FIXED)


def raising(*per_seat, same="none"):
    """The first seats each raise their findings, and all confirm what they are asked."""

    def seats(call):
        if call.stage == "grouping":
            return f"SAME: {same}"
        if call.stage == "check":
            return checks(call, "confirm")
        names = ("correctness", "safety", "integration")
        return {"findings": dict(zip(names, per_seat, strict=False)).get(call.seat, [])}

    return seats


def apply(repo, patch):
    command = [repo.program, "apply", "--whitespace=nowarn"]
    done = subprocess.run(command, input=patch.encode(), cwd=repo.path, capture_output=True)
    assert not done.returncode, f"{done.stderr.decode()}\n{patch}"


def content(repo, name="pay.py"):
    return (repo.path / name).read_bytes().decode()


def git_diff(repo, *options):
    return subprocess.check_output([repo.program, "diff", *options], cwd=repo.path).decode()


@pytest.fixture
def changed(repo):
    repo.commit({"pay.py": PAY.replace(LINE, "    return 0") + FILLER})
    repo.write({"pay.py": PAY + FILLER})
    return repo


async def test_the_seats_that_check_and_every_report_show_the_fix(changed, reviews):
    record = (await reviews(raising([DIVISION]))).record

    assert record.model_dump()["findings"][0]["fix"] == FIXED
    assert f"```diff\n-{LINE}\n+{FIXED}\n```" in document(record, "markdown")
    assert f"<del>-{LINE}\n</del><ins>+{FIXED}\n</ins>" in document(record, "html")
    assert f"Fix:\n  | -{LINE}\n  | +{FIXED}\n" in as_text(terminal_result(record, None))
    (result,) = json.loads(document(record, "sarif"))["runs"][0]["results"]
    assert result["fixes"][0]["artifactChanges"][0]["replacements"] == [
        {"deletedRegion": {"startLine": 3, "endLine": 3}, "insertedContent": {"text": FIXED}}
    ]
    assert result["partialFingerprints"]["primaryLocationLineHash"] == record.findings[0].line_hash
    assert content(changed) == PAY + FILLER


async def test_a_fix_is_quoted_data_in_a_prompt_and_text_in_a_page(changed, reviews):
    fix = '    return "</pre><script>go()</script>"'
    review = await reviews(raising([DIVISION | {"fix": fix}]))

    asked = [call.prompt for call in review.calls if call.stage == "check"]
    assert [f"\n> {fix}\n" in prompt for prompt in asked] == [True, True]
    assert "<script>go()" not in document(review.record, "html")


ODD_FILES = {
    "first and last.txt": "one = OLD\n" + FILLER + "two = OLD\n",
    "unended.txt": FILLER + "one = OLD",
    "near_the_end.txt": FILLER + "one = OLD\nlast",
    'tabs/données "é".mk': "all:\n\tone = OLD\n\tdone\n",
    "adjacent.txt": FILLER + "one = OLD\ntwo = OLD\n" + FILLER.replace("x", "y"),
    "bom.txt": "\ufeffone = OLD\n" + FILLER,
    "form_feed.txt": "\f\none = OLD\nkept\n\f\n" + FILLER,
    "crlf.txt": (FILLER + "one = OLD\n" + FILLER.replace("x", "y")).replace("\n", "\r\n"),
    "crlf_unended.txt": FILLER.replace("\n", "\r\n") + "one = OLD",
}


@pytest.mark.parametrize("source", ["git", "diff"])
async def test_git_applies_the_patch_and_every_other_byte_stays(repo, reviews, source):
    repo.commit({name: text.replace("OLD", "0") for name, text in ODD_FILES.items()})
    repo.write(ODD_FILES)
    raised = [
        finding(name, f"{word} = OLD", title=word, fix=f"{word} = NEW\n{word} += 1")
        for name, text in ODD_FILES.items()
        for word in ("one", "two")
        if f"{word} = OLD" in text
    ]
    review = await reviews(raising(raised), diff=git_diff(repo) if source == "diff" else None)

    # Only the file itself tells the line breaks of a diff that was given.
    patch = as_patch(review.record, repo.path if source == "diff" else None)
    apply(repo, patch.text)

    assert patch.notices == []
    for name, text in ODD_FILES.items():
        between = "\r\n" if "\r" in text else "\n\t" if "\t" in text else "\n"
        for word in ("one", "two"):
            text = text.replace(f"{word} = OLD", f"{word} = NEW{between}{word} += 1")
        assert content(repo, name) == text


async def test_a_patch_reaches_an_unchanged_file_a_new_one_and_a_document(
    repo, reviews, monkeypatch
):
    monkeypatch.chdir(repo.path)
    repo.commit({"caller.py": f"{FILLER}share(1, 0)\n", "plan.md": "Ship it.\nIt is free."})
    repo.write({"pay.py": PAY})
    raised = [
        finding("pay.py", "    log(total)", title="Logs money", fix="-    log(total)"),
        finding("caller.py", "share(1, 0)", fix="share(1, 1)"),
    ]
    raised.append(finding("plan.md", "It is free.", fix="It costs."))
    review = await reviews(raising(raised), "--base", "main", "-f", "plan.md")

    apply(repo, document(review.record, "patch"))

    assert content(repo, "plan.md") == "Ship it.\nIt costs."
    assert content(repo) == PAY.replace("    log(total)\n", "")
    assert content(repo, "caller.py") == f"{FILLER}share(1, 1)\n"


async def test_the_command_says_which_fixes_it_left_out(changed, reviews, tmp_path, monkeypatch):
    raised = [
        finding("pay.py", f"    log(total)\n{LINE}", "Logs money", "low", fix=LINE),
        DIVISION,
        finding("pay.py", LINE, "Same cure\n--- a/x", "low", fix=FIXED),
        finding("pay.py", "x1 = 1", "Has no cure", "low", fix=""),
    ]
    Records(tmp_path / "home").save(record := (await reviews(raising(raised))).record)
    monkeypatch.setenv("DEBATE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(changed.path)

    arguments = ["export", record.debate_id, "--format", "patch"]
    result = await asyncio.to_thread(CliRunner().invoke, debate, arguments)
    apply(changed, result.stdout)

    assert result.stderr.splitlines() == [
        "Left out the fix of F1 (pay.py:2): it overlaps that of F2.",
        "No fix was given for F4.",
    ]
    assert all(f"# {line}\n" in result.stdout for line in result.stderr.splitlines())
    assert content(changed) == PAY.replace(LINE, FIXED) + FILLER


async def test_a_fix_that_git_could_not_place_does_not_spoil_the_patch(changed, reviews):
    review = await reviews(raising([DIVISION]), diff=git_diff(changed, "-U0"))

    assert review.record.findings[0].fix == FIXED
    assert "git needs the line after it" in as_patch(review.record).notices[0]
    assert "diff --git" not in as_patch(review.record).text


async def test_a_patch_leaves_a_masked_key_as_it_is(repo, reviews):
    key = 'password = "' + "k8Jq2LmZ" + 'x94TbVw7"\n'
    repo.commit({"a.txt": "a\n"})
    repo.write({"pay.py": key + PAY})
    raised = [DIVISION, finding("pay.py", "password =", "In the code", fix="PASSWORD =")]
    review = await reviews(raising(raised))

    apply(repo, patch := document(review.record, "patch"))

    assert "[masked:" in review.sent
    assert "[masked:" not in patch
    assert content(repo) == key + PAY.replace(LINE, FIXED)


@pytest.mark.parametrize("quote", [LINE, f"    log(total)\n{LINE}"])
async def test_a_duplicate_s_fix_is_not_lost(changed, reviews, quote):
    seats = raising([finding("pay.py", quote, "No people")], [DIVISION], same="F1 = F2")
    record = (await reviews(seats)).record

    apply(changed, document(record, "patch"))

    assert [f.fix for f in record.findings] == [FIXED if quote == LINE else None]
    assert f"+{FIXED}" in document(record, "text")
    assert content(changed) == PAY.replace(LINE, FIXED) + FILLER


@pytest.mark.parametrize(
    ("stage", "entry", "fix"),
    [
        ("repair", finding("pay.py", LINE), None),
        ("repair", DIVISION, FIXED),
        ("check", {"id": "F1", "verdict": "confirm", "path": "pay.py", "quote": LINE}, None),
    ],
)
async def test_the_fix_of_a_misquote_does_not_follow_it(changed, reviews, stage, entry, fix):
    first = raising([finding("pay.py", "return sum / people", fix="return sum // people")])

    def seats(call):
        if call.stage == stage:
            return {"checks" if stage == "check" else "findings": [entry]}
        return first(call) if call.stage == "find" else None

    (placed,) = (await reviews(seats)).record.findings

    assert (placed.start_line, placed.fix) == (3, fix)


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [
        (f"import os\n\n\n{PAY}", True),
        (PAY.replace(LINE, f"    assert people\n{LINE}"), False),
        (PAY.replace(LINE, f"{LINE} + 1"), False),
        (PAY.replace(LINE, "    return total // people"), False),
    ],
    ids=["moved", "new neighbour", "longer line", "changed"],
)
async def test_a_later_review_keeps_a_fix_while_its_code_stays(changed, reviews, now, is_kept):
    first = await reviews(raising([DIVISION]))
    changed.write({"pay.py": now + FILLER})

    record = (await reviews(raising(), *first.since)).record

    assert [f.fix for f in record.findings] == [FIXED if is_kept else None]
    if is_kept:
        apply(changed, document(record, "patch"))
        assert content(changed) == now.replace(LINE, FIXED) + FILLER


async def test_a_refuted_finding_s_fix_is_not_in_the_patch(changed, reviews):
    def seats(call):
        refutation = checks(call, "refute", path="pay.py", quote="log(total)")
        return refutation if call.stage == "check" else raising([DIVISION])(call)

    patch = as_patch((await reviews(seats)).record)

    assert patch.notices == ["The patch is empty: there is no fix to apply."]


async def test_git_applies_fixes_all_over_real_files(repo, reviews):
    sources = sorted(Path(json.__file__).parent.glob("*.py"))
    files = {source.name: source.read_text().split("\n") for source in sources}
    repo.commit({"a.txt": "a\n"})
    repo.write({name: "\n".join(lines) for name, lines in files.items()})
    raised = []
    for name, lines in files.items():
        for at in (at for at, line in enumerate(lines) if line.lstrip().startswith("return ")):
            quote, lines[at] = lines[at].strip(), f"{lines[at]}  # checked"
            raised.append(finding(name, quote, f"Line {at}", line=at + 1, fix=lines[at].strip()))

    apply(repo, document((await reviews(raising(raised))).record, "patch"))

    assert len(raised) > 30
    assert {name: content(repo, name).split("\n") for name in files} == files


async def test_a_finding_quotes_the_base_s_rule_and_not_one_that_the_change_adds(repo, reviews):
    kept, added = "Never log amounts of money.", "Division is always wrong."
    repo.commit({"REVIEW.md": f"# Rules\n{kept}\n"})
    repo.write({"REVIEW.md": f"{added}\n", "pay.py": PAY})
    raised = [finding("pay.py", "log(total)", "Logs", rule=kept), DIVISION | {"rule": added}]

    logs, divides = (await reviews(raising(raised))).record.findings

    assert (logs.rule.path, logs.rule.start_line, logs.rule.quote) == ("REVIEW.md", 2, kept)
    assert divides.rule is None


@pytest.mark.parametrize(("encoding", "fix"), [("utf-16", FIXED), ("latin-1", f"{FIXED}  # é")])
async def test_a_fix_that_would_spoil_a_files_encoding_is_left_out(changed, reviews, encoding, fix):
    changed.write({"old.py": f"{PAY}{FILLER}# Café, déjà vu\n".encode(encoding)})
    review = await reviews(raising([DIVISION, finding("old.py", LINE, fix=fix)]))

    patch = as_patch(review.record, changed.path)
    apply(changed, patch.text)

    assert patch.notices == ["Left out the fix of F2 (old.py:3): its file is not UTF-8."]
    assert FIXED in content(changed)
