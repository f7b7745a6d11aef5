"""Small jobs that only some worker can do, for a client or for another worker."""

from typing import Annotated, Any, Literal

from durable_debate.models.frozen import Frozen, stored_as
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.plan import Seat
from durable_debate.models.values import Tier

PART_CHARS = 250_000
"""As much of a text as surely fits in one of Temporal's payloads."""


class Errand(Frozen):
    activity: Literal[
        "estimate_debate",
        "fit_debate_seats",
        "use_debate_store",
        "check_debate_sandbox",
        "run_debate_command",
    ]
    input: dict[str, Any]
    task_queue: str | None = None
    """Default: the workflow's."""
    seconds: float = 120
    """How long the activity may take."""


class SeatRequirements(Frozen):
    """What a debate asks of each of its seats."""

    tier: Tier
    own_model: bool = False
    """No tier was set, so a seat that names no model gets its agent's own."""
    material_bytes: int
    priced: bool
    needs_price: bool
    has_dollar_cap: bool = False
    """The worker's cap is in dollars, so no other budget would do without a price."""
    needs_window: bool = False
    """It is looked up however little there is to read."""
    tolerates_outage: bool = False
    """The seats are standbys, so an outage of their vendor is only worth a notice."""


class SeatResolution(HasMessages):
    """One agent's seats: as they were asked for, or as that agent can serve them."""

    seats: list[Seat]
    requirements: Annotated[SeatRequirements, stored_as("terms")]
    notices: list[str] = []


class StoreRequest(Frozen):
    """One of the methods of a store. Long texts are read and written in parts."""

    method: Literal["read", "write", "remove_folder"]
    key: str
    part: int = 0
    text: str = ""
    last: bool = True
