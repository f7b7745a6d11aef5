"""Whose work goes first when there is too much: Temporal's priorities and fairness keys."""

from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:
    from temporalio.common import Priority

USUAL_PRIORITY = 3
"""Temporal's default. The lowest of its five numbers goes first."""
BATCH_PRIORITY = 5


def user_key(user_id: str | None) -> str | None:
    """Returns the fairness key of a user's debates. Those that name no user share the empty key."""
    return _hashed("user", user_id) if user_id else None


def batch_key(workflow_id: str) -> str:
    """Returns the fairness key of a batch and its debates."""
    return _hashed("batch", workflow_id)


def _hashed(kind: str, name: str) -> str:
    """Temporal shows keys unsealed, and takes at most 64 bytes."""
    return f"{kind}-{sha256(name.encode()).hexdigest()[:32]}"


class Tenant(NamedTuple):
    """All the work that has one priority and one fairness key, and so gets one share."""

    priority: int = USUAL_PRIORITY
    key: str = ""
    weight: float = 1

    @classmethod
    def of(cls, priority: "Priority") -> Self:
        """Returns the tenant of a task, with Temporal's defaults for what it leaves unset."""
        return cls(
            priority.priority_key or USUAL_PRIORITY,
            priority.fairness_key or "",
            max(priority.fairness_weight or 1, 0.001),
        )
