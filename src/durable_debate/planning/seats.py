"""Resolves a seat's model, settings, window and price, on a worker that knows its agent."""

import asyncio
from typing import Any

from durable_debate.agents.agent import Agent
from durable_debate.agents.pricing import cautious_price, price_of, window_of
from durable_debate.engine.cost import FRAME_TOKENS
from durable_debate.engine.window import room_for_material
from durable_debate.models.errand import SeatRequirements, SeatResolution
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import coded, in_field
from durable_debate.models.plan import Seat
from durable_debate.models.usage import tokens_in

_LONG_TOKENS = 4_000
"""Below this no window is looked up, because the list of models is slow to load."""


async def resolve_seats(wanted: SeatResolution, agent: Agent[Any]) -> SeatResolution:
    """Returns one agent's seats with the models that it would call."""
    ids = [model_id(seat, agent, wanted.requirements) for seat in wanted.seats]
    models = {model: await agent.resolve_model(model) for model in dict.fromkeys(ids)}
    resolved = [
        await asyncio.to_thread(
            resolve_seat, seat.copy_with(model=models[model]), agent, wanted.requirements
        )
        for seat, model in zip(wanted.seats, ids, strict=True)
    ]
    notices = [notice for _, said in resolved for notice in said]
    return wanted.copy_with(seats=[seat for seat, _ in resolved], notices=notices)


def resolve_unchecked(seat: Seat, agent: Agent[Any], requirements: SeatRequirements) -> Seat:
    """Returns a seat as far as the config says, without asking its agent anything."""
    seat = seat.copy_with(model=model_id(seat, agent, requirements))
    return resolve_seat(seat, agent, requirements)[0]


def model_id(seat: Seat, agent: Agent[Any], requirements: SeatRequirements) -> str | None:
    return agent.model_id(seat.model, None if requirements.own_model else requirements.tier)


def resolve_seat(
    seat: Seat, agent: Agent[Any], requirements: SeatRequirements
) -> tuple[Seat, list[str]]:
    """Returns the seat and its notices. Raises `BadInputError` if it cannot serve."""
    if not agent.has_own_settings:
        seat = seat.copy_with(own_temperature=False, own_max_tokens=False)
    seat, notices = agent.fit(seat)
    tokens = FRAME_TOKENS + tokens_in(requirements.material_bytes)
    window = (
        window_of(agent, seat.model)
        if tokens > _LONG_TOKENS or requirements.needs_window
        else agent.config.context_tokens
    )
    name, price = ":".join(filter(None, [seat.agent, seat.model])), None
    if requirements.priced or requirements.needs_price:
        price = price_of(agent, seat.model, tokens)
        if not price and (price := cautious_price(agent, seat.model, tokens)):
            notices = [
                *notices,
                f"{name} is not in the price list, so we assume a cautious price of "
                f"${price.input:g} in and ${price.output:g} out for a million tokens. Set `price` "
                f"under [agents.{seat.agent}] in the config to correct that.",
            ]
    seat = seat.copy_with(
        context_tokens=window, repo_access=agent.repo_access(seat.model), price=price
    )
    if requirements.has_dollar_cap and not price:
        raise BadInputError(
            f"the price of {name} is not known, and the worker caps what a debate may cost. Set "
            f"`price` under [agents.{seat.agent}] in the worker's config."
            + coded("other_agent", " Or choose another agent (-a).")
        )
    if requirements.needs_price and not price:
        raise BadInputError(
            in_field("budget_usd", f"the price of {name} is not known. ")
            + f"Set `price` under [agents.{seat.agent}] in the config, or use "
            + coded("setting", "budget_tokens", key="budget_tokens")
            + "."
        )
    if (room := room_for_material(seat)) is not None and requirements.material_bytes > room:
        raise BadInputError(
            f"the question and any files have {requirements.material_bytes:,} bytes, "
            f"and {seat.agent} "
            f"(seat {seat.name}) has room for {room:,} in its context of {window:,} tokens. Give "
            "it less, choose another agent, or correct context_tokens in the config."
        )
    return seat, notices
