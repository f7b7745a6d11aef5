"""Signs that a test's two sides differ for another reason than the fault."""

import re
from pathlib import PurePosixPath

from durable_debate.models.proof import Proof
from durable_debate.models.review_scope import ReviewPlan

_NOT_INSTALLED = re.compile(
    r"ModuleNotFoundError|Cannot find (?:module|package)|ERR_MODULE_NOT_FOUND"
    r"|command not found"
)
_SKIPPED = re.compile(r"\b(\d{1,9}) (?:skipped|pending)\b|\bskipped[= ](\d{1,9})")
_PASSED = re.compile(r"\b(\d{1,9}) pass(?:ed|ing)\b|\bpass +(\d{1,9})")


def doubt_about(proof: Proof, path: str, review: ReviewPlan) -> str | None:
    """Returns why a reproduction shows nothing, if so. `path`: that of its finding."""
    failing = proof.runs_on("change")[0].output
    passing = next(run.output for run in reversed(proof.runs) if run.has_passed)
    if path in review.masked:
        return f"The change adds a key or a password to {path}, which is masked in the sandbox."
    skips_more = _count(_SKIPPED, passing) > _count(_SKIPPED, failing)
    if skips_more and _count(_PASSED, passing) <= _count(_PASSED, failing):
        return "The test fails on the change, but where it passes, it may only have been skipped."
    if proof.fix_works:  # Both sides then had the same files, and lacked the same.
        return None
    if lacking := next((p for p in review.lacking if PurePosixPath(p).name in failing), None):
        return f"The test fails on the change, but the sandbox lacks the changed file {lacking}."
    not_found = "\n".join(line for line in failing.split("\n") if _NOT_INSTALLED.search(line))
    if not_found and not any(_name_in_an_import(p) in not_found for p in review.removed):
        return "The test cannot import or start something on the change. The sandbox may lack it."
    return None


def _count(pattern: re.Pattern[str], output: str) -> int:
    """Returns the number of tests that a runner's summary gives for one outcome."""
    return max((int(before or after) for before, after in pattern.findall(output)), default=0)


def _name_in_an_import(path: str) -> str:
    file = PurePosixPath(path)
    return (file.parent.name if file.stem in ("__init__", "index") else "") or file.stem
