"""The tries at one turn: how many may fail, and what they have used."""

from durable_debate.models.evidence import ToolCall
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.usage import Usage

MAX_FAILURES = 3
"""After this many transient errors, a seat misses its round."""


class AttemptStats(HasMessages):
    """What a turn has taken so far. It outlives retries and workers in the heartbeat details."""

    attempts: int = 0
    """Calls started."""
    failures: int = 0
    """Calls that ended in a transient error. One cut off by a worker's death is not among them."""
    usage: Usage = Usage()
    elapsed_ms: int = 0
    prompt_ref: str | None = None
    error_message: str | None = None
    reads: list[ToolCall] = []
