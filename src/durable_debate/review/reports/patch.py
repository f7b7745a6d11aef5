"""The fixes of a review's standing findings, and their tests, as one patch for `git apply`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Claim, Finding
from durable_debate.models.text import shorten
from durable_debate.reports.words import escape_controls
from durable_debate.review.reports import words as review_words
from durable_debate.review.reports.findings import require_review
from durable_debate.review.reports.patched_file import PatchedFile
from durable_debate.review.reports.patched_tests import (
    PatchedTests,
    UnfitTestError,
    tests_to_export,
)
from durable_debate.review.reports.proof import has_a_failed_fix
from durable_debate.review.reports.reviewed_diff import diffs_by_path


class Patch(NamedTuple):
    text: str
    notices: list[str]
    """What it leaves out and why, and which files its tests write. The text begins with these."""


def as_patch(
    record: DebateRecord, checkout: Path | None = None, tests_over: Mapping[str, str] | None = None
) -> Patch:
    """Returns the patch. Of fixes that overlap, it has that of the finding which is listed first.

    Args:
        checkout: Where the files may be. They are read for their line breaks and encoding, and
            so that no test takes the place of the user's own work.
        tests_over: What `reviewed_texts` gives. Without it, the patch has no tests.
    """
    require_review(record, "patch")
    diffs, documents = diffs_by_path(record), {f.name: f.text for f in record.config.files}
    files: dict[str, PatchedFile] = {}
    taken: list[tuple[Finding, Claim]] = []
    included, notices, without = [], [], []
    for finding in (finding for finding in record.findings if finding.stands):
        if not (claim := finding.claim_with_fix):
            without.append(finding.id)
            continue
        if (path := claim.path) not in files:
            files[path] = PatchedFile(path, diffs.get(path), documents.get(path), checkout)
        rival, other = next(((f, c) for f, c in taken if c.overlaps(claim)), (None, None))
        why: str | None
        if has_a_failed_fix(finding):
            why = "its test did not pass with it"
        elif rival and other:
            why = None if _edit(claim) == _edit(other) else f"it overlaps that of {rival.id}"
        elif not (why := files[path].add(claim)):
            taken.append((finding, claim))
        if why:
            notices.append(f"Left out the fix of {finding.id} ({_place(claim)}): {why}.")
        else:
            where = f"{_place(claim)}{_trial(finding)}"
            included.append(f"{finding.id} ({where}): {shorten(finding.title, 100)}")
    notices += [f"No fix was given for {', '.join(without)}."] if without else []
    diff = "".join(files[path].diff() for path in sorted(files))
    if tests_over is not None:
        tests = PatchedTests(tests_over, checkout, {claim.path for _, claim in taken})
        notices += _add_tests(record, tests) or [
            "No standing finding has a test that reproduces it."
        ]
        diff += tests.diff()
    notices += [] if diff else ["The patch is empty: there is no fix to apply."]
    return Patch("".join(_preamble(record, [*included, *notices])) + diff, notices)


def _add_tests(record: DebateRecord, tests: PatchedTests) -> list[str]:
    """Adds the reproduced findings' tests, and returns a notice of what became of each."""
    notices = []
    for finding, proof in tests_to_export(record):
        try:
            notices.append(f"The test of {finding.id} {tests.add(finding.id, proof)}.")
        except UnfitTestError as why:
            notices.append(f"Left out the test of {finding.id}: {why}.")
    return notices


def _trial(finding: Finding) -> str:
    if not (finding.proof and finding.proof.fix_works):
        return ""
    return ", seen to work" + (" in an earlier review" if finding.proof.is_outdated else "")


def _edit(claim: Claim) -> tuple[int | None, int | None, str | None]:
    return claim.start_line, claim.end_line, claim.fix


def _place(claim: Claim) -> str:
    return f"{claim.path}:{claim.start_line}"


def _preamble(record: DebateRecord, entries: list[str]) -> Iterator[str]:
    """Yields lines that git skips. No one's text can start a line, and so pass for a diff."""
    was_run = any(map(_trial, record.findings))
    trial = "and only those marked were run" if was_run else "and nobody ran them"
    source = f"Fixes from the review {record.debate_id}. Models wrote them, {trial}."
    for line in (source, review_words.headline(record), *entries):
        yield f"# {escape_controls(' '.join(line.split()))}\n"
