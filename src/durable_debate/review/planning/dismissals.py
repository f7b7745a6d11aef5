"""Reads which findings a user sets aside, and why."""

import re
from collections.abc import Sequence

from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.review import Finding

_DISMISSAL = re.compile(r"\s*(F\d+(?:\s*,\s*F\d+)*)(?:\s*[:=]|\s+(?!\s|F\d)|\s*$)(.*)", re.I | re.S)


def with_dismissals(findings: Sequence[Finding], entries: Sequence[str]) -> list[Finding]:
    """Returns the findings with some set aside. An entry is `F2`, `F2,F3` or `F2: the reason`."""
    reasons: dict[str, str] = {}
    for entry in entries:
        if not (match := _DISMISSAL.fullmatch(entry)):
            raise BadInputError(
                f"dismiss: {entry[:100]!r} cannot be read. Write F2, F2,F3 or 'F2: the reason'."
            )
        reasons |= dict.fromkeys(re.findall(r"F\d+", match[1].upper()), match[2].strip())
    ids = [finding.id for finding in findings]
    if missing := sorted(reasons.keys() - set(ids)):
        raise BadInputError(f"dismiss: {unknown('finding', missing[0], ids)}")
    return [_dismissed(f, reasons[f.id]) if f.id in reasons else f for f in findings]


def _dismissed(finding: Finding, reason: str) -> Finding:
    if not reason:
        return finding.copy_with(dismissed=True)
    return finding.copy_with(dismissed=True, dismissed_because=reason, dismissed_by=None)
