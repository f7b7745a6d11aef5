"""What a debate would take, worked out without calling a model."""

from durable_debate.models.cap import Budgets
from durable_debate.models.frozen import Frozen, Lenient
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.plan import Seat


class Figures(Frozen):
    calls: int
    tokens: int
    """For replies and thinking of a usual length."""
    cost_usd: float | None
    """Null when a seat's price is unknown."""


class Estimate(HasMessages):
    """Retries and repairs are not counted, and a budget may stop a debate short of `least`."""

    protocol: str
    seats: list[Seat]
    """All that may be called: the judges and the moderator too."""
    standbys: list[Seat] = []
    """They are called only if an agent fails, and are not in the figures."""
    least: Figures
    """If the seats agree at once."""
    most: Figures
    """If they never do."""
    notices: list[str]
    needed: Figures | None = None
    """What a fork's budget must cover for its seats to speak at all. Null for a new question."""
    cap: Lenient[Budgets] = Budgets()
    """The most that the worker lets the debate spend, whatever its budget."""
