"""What a review adds to the size and to the digest of a turn's request."""

from typing import Any

from durable_debate.models.turn_request import TurnRequest

_FOR_PLACING = {"replaced", "line_hash", "surroundings_digest", "snapshot_digest"}
"""The fields of a claim that no prompt shows."""
_NOT_HASHED: dict[str, Any] = {
    "nearest": True,
    "since_then": True,
    "fix": True,
    "rule": True,
    "is_untouched": True,
    "proof": True,
    **dict.fromkeys(_FOR_PLACING, True),
    "dismissed_because": True,
    "dismissed_by": True,
    "same_voice_as": True,
    "checks": {"__all__": {"same_voice_as"}},
    "duplicates": {"__all__": {"nearest", "fix", "rule", "same_voice_as", *_FOR_PLACING}},
}
"""The fields of a finding that a digest leaves out, at the top and in its duplicates.

Within a review and its forks, none of them changes unless a hashed field does. List any new field
here too. Otherwise every digest changes, and the fork of an older review repeats its paid checks.
"""
_NOT_SHOWN: dict[str, Any] = {
    "proof": True,
    **dict.fromkeys(_FOR_PLACING, True),
    "duplicates": {"__all__": _FOR_PLACING},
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
