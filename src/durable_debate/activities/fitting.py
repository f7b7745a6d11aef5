"""Makes a seat what its agent can serve, on a worker that knows that agent."""

from typing import Any

from durable_debate.agents.agent import Agent
from durable_debate.agents.pricing import price_of, window_of
from durable_debate.models.errand import Terms
from durable_debate.models.errors import BadInputError
from durable_debate.models.plan import Seat
from durable_debate.models.turn import tokens_in
from durable_debate.rules.spend import FRAME_TOKENS
from durable_debate.rules.window import room_for_material

_LONG_TOKENS = 4_000
"""Below this no window is looked up, because the list of models is slow to load."""


def fit(wanted: Seat, agent: Agent[Any], terms: Terms) -> tuple[Seat, list[str]]:
    """The seat and its notices. Raises `BadInputError` if the agent cannot meet the terms."""
    seat, notices = agent.fit(wanted.but(model=agent.model_id(wanted.model, terms.tier)))
    tokens = FRAME_TOKENS + tokens_in(terms.material_bytes)
    window = window_of(agent, seat.model) if tokens > _LONG_TOKENS else agent.config.context_tokens
    price = price_of(agent, seat.model, tokens) if terms.priced or terms.needs_price else None
    seat = seat.but(context_tokens=window, price=price)
    if terms.needs_price and not price:
        raise BadInputError(
            f"budget_usd: the price of {':'.join(filter(None, [seat.agent, seat.model]))} is not "
            f"known. Set `price` under [agents.{seat.agent}] in the config, or use budget_tokens."
        )
    if (room := room_for_material(seat)) is not None and terms.material_bytes > room:
        raise BadInputError(
            f"the question and any files have {terms.material_bytes:,} bytes, and {seat.agent} "
            f"(seat {seat.name}) has room for {room:,} in its context of {window:,} tokens. Give "
            "it less, choose another agent, or correct context_tokens in the config."
        )
    return seat, notices
