"""What travels when a caller hands a debate to other workers, by task queue or through Nexus."""

import hashlib
import json
from typing import Any

from durable_debate.models.frozen import Frozen

NEXUS_SERVICE, NEXUS_OPERATION = "durable-debate", "run"
CHECK_ID = "check_debate_id"
REQUEST_MEMO = "debate-request"
"""The key of the memo that holds the digest of a debate's input, if its caller chose the id."""


def request_digest(request: object) -> str:
    """Returns a hash of a JSON value, which the order of its keys does not change."""
    return hashlib.sha256(json.dumps(request, sort_keys=True, default=repr).encode()).hexdigest()


class IdCheck(Frozen):
    """Asks what has become of the debate id that a caller chose."""

    debate_id: str
    request_digest: str


class IdState(Frozen):
    """What the caller finds under its id. Without a `result`, it may start the debate."""

    result: dict[str, Any] | None = None
    """The `DebateResult` of the same request, which was made before."""
    has_failed_for_free: bool = False
    """Whether Temporal has a run with the id that was turned down, or failed at no cost."""
