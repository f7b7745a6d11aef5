"""Makes a review's findings small enough for one of Temporal's payloads."""

from durable_debate.models.review import Finding
from durable_debate.models.text import shorten

_RESULT_CHARS = 800_000
"""Past this the findings' texts are shortened, to fit a payload. The turns have them whole."""
_SHORT_TEST_CHARS = 10_000


def fitting_a_payload(findings: list[Finding]) -> list[Finding]:
    """Returns the findings with as little left out as it takes, and what matters least first."""
    for lighter in (_without_repeated_outputs, _shortened, without_test_texts, without_fixes):
        if sum(len(finding.model_dump_json()) for finding in findings) <= _RESULT_CHARS:
            break
        findings = list(map(lighter, findings))
    return findings


def _without_repeated_outputs(finding: Finding) -> Finding:
    if not (proof := finding.proof):
        return finding
    runs = [
        run if run is proof.runs_on(run.side)[0] else run.copy_with(output="") for run in proof.runs
    ]
    return finding.copy_with(proof=proof.copy_with(runs=runs))


def without_test_texts(finding: Finding) -> Finding:
    """Drops a long test. Its command goes too, so that nobody runs it without its files."""
    finding = _without_repeated_outputs(finding)
    proof = finding.proof
    if not proof or sum(map(len, [proof.command, *proof.files.values()])) <= _SHORT_TEST_CHARS:
        return finding
    return finding.copy_with(
        proof=proof.copy_with(files=dict.fromkeys(proof.files, ""), command="")
    )


def _shortened(finding: Finding) -> Finding:
    return finding.copy_with(
        explanation=shorten(finding.explanation, 300),
        nearest=finding.nearest and finding.nearest.copy_with(quote=""),
        duplicates=[
            claim.copy_with(explanation="", quote="", nearest=None) for claim in finding.duplicates
        ],
        checks=[c.copy_with(explanation="", quote=c.quote[:20]) for c in finding.checks],
    )


def without_fixes(finding: Finding) -> Finding:
    duplicates = [claim.without_fix() for claim in finding.duplicates]
    return finding.without_fix().copy_with(duplicates=duplicates)
