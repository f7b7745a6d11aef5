"""Reads which findings a user sets aside, and why."""

import re
from collections.abc import Sequence

from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.review import Finding

_ID = r"F[0-9]{1,6}"
_IDS = rf"{_ID}(?:(?:\s*,\s*|,?\s+and\s+){_ID})*+"
# In "F2 F3 covers this", the second id may or may not be meant, so that is not read.
_BEFORE_THE_REASON = r"\s*[:=]|[,.]?\s+(?!\s|F\d)|\.?\s*$"
_DISMISSAL = re.compile(rf"\s*({_IDS})(?:{_BEFORE_THE_REASON})(.*)", re.I | re.S)


def ids_and_reason(text: str) -> tuple[list[str], str]:
    """Splits `F2, F3: the reason`. There are no ids if the text does not plainly start with any."""
    if not (match := _DISMISSAL.fullmatch(text)):
        return [], text.strip()
    return re.findall(_ID, match[1].upper()), match[2].strip()


def with_dismissals(findings: Sequence[Finding], entries: Sequence[str]) -> list[Finding]:
    """Returns the findings with some set aside. An entry is `F2`, `F2,F3` or `F2: the reason`."""
    reasons: dict[str, str] = {}
    for entry in entries:
        named, reason = ids_and_reason(entry)
        if not named:
            raise BadInputError(
                f"dismiss: {entry[:100]!r} cannot be read. Write F2, F2,F3 or 'F2: the reason'."
            )
        reasons |= dict.fromkeys(named, reason)
    ids = [finding.id for finding in findings]
    if missing := sorted(reasons.keys() - set(ids)):
        raise BadInputError(f"dismiss: {unknown('finding', missing[0], ids)}")
    return [_dismissed(f, reasons[f.id]) if f.id in reasons else f for f in findings]


def _dismissed(finding: Finding, reason: str) -> Finding:
    if not reason:
        return finding.copy_with(dismissed=True)
    return finding.copy_with(dismissed=True, dismissed_because=reason, dismissed_by=None)
