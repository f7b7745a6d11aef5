"""What a review adds to the size and to the digest of a turn's request."""

from typing import Any

from durable_debate.models.turn import TurnRequest

_NOT_HASHED: dict[str, Any] = {
    "nearest": True,
    "since_then": True,
    "fix": True,
    "replaced": True,
    "rule": True,
    "line_hash": True,
    "dismissed_because": True,
    "dismissed_by": True,
    "duplicates": {"__all__": {"nearest", "fix", "replaced", "rule", "line_hash"}},
}
"""The fields of a finding that a digest leaves out, at the top and in its duplicates.

These follow from the material, which is hashed anyway. List any new field here too. Otherwise
every digest changes, and the fork of an older review repeats its paid checks.
"""
_NOT_SHOWN: dict[str, Any] = {
    "replaced": True,
    "line_hash": True,
    "duplicates": {"__all__": {"replaced", "line_hash"}},
}


def listed_texts(request: TurnRequest) -> list[str]:
    """Returns the findings and lines that the prompt lists, for an estimate of its size."""
    return [
        *(claim.title + claim.explanation for claim in request.review.misquoted),
        *(excerpt.path + excerpt.quote for excerpt in request.review.nearest),
        *(
            finding.model_dump_json(exclude=_NOT_SHOWN, exclude_defaults=True)
            for finding in request.review.findings
        ),
    ]


def hashed_findings(request: TurnRequest) -> list[list[str]]:
    """Returns the entries that the findings add to a digest: one, or none without findings."""
    findings = [finding.model_dump_json(exclude=_NOT_HASHED) for finding in request.review.findings]
    return [findings] if findings else []
