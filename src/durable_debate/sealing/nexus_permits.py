"""The permit of a call to our Nexus service, whose headers are texts and not payloads.

It names the run that calls, and holds for one input. A sealed input is not enough: it can be
copied, and the handler would start its workflow in the owner's name.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

from durable_debate.models.handover import request_digest
from durable_debate.sealing.permits import HEADER, Permit, Permits

_CALLER_HEADER = "debate-caller"


class Caller(NamedTuple):
    """The run that calls an operation."""

    namespace: str
    workflow_id: str
    run_id: str


def with_permit(
    permits: Permits, headers: Mapping[str, str], caller: Caller, input: object
) -> dict[str, str]:
    """Returns a call's headers with its permit. `input` is plain JSON."""
    named = json.dumps(caller)
    return {**headers, _CALLER_HEADER: named, HEADER: permits.issue(*_to_call(named, input))}


def permit_in(
    permits: Permits, headers: Mapping[str, str], input: object
) -> tuple[Permit, Caller] | None:
    """Returns a call's permit and its caller, if it has one for this input."""
    named = headers.get(_CALLER_HEADER, "")
    permit = permits.check(headers.get(HEADER, ""), *_to_call(named, input))
    return (permit, Caller(*json.loads(named))) if permit else None


def _to_call(caller: str, input: object) -> tuple[str, ...]:
    return "nexus", caller, request_digest(input)
