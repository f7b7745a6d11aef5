"""What a call used, and what that cost."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from durable_debate.agents.agent import Agent, AgentConfig, Call, Reply
from durable_debate.models.plan import Price
from durable_debate.models.turn import Usage, tokens_in

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def estimate_tokens(text: str) -> int:
    return tokens_in(len(text.encode()))


def usage_of(agent: Agent[Any], call: Call, reply: Reply, *, worked: bool) -> Usage:
    """`worked`: the model took the prompt, so tokens that were not reported are estimated.

    The first call loads the price list, which takes too long for an event loop.
    """
    estimated = worked and not reply.input_tokens
    read = estimate_tokens(call.prompt.text) if estimated else reply.input_tokens or 0
    written = estimate_tokens(reply.text) if estimated else reply.output_tokens or 0
    cost = reply.cost_usd
    if price := agent.config.price:
        cost = price.of(read, written)
    elif cost is None and (listed := _listed(agent, call.model, read, written)):
        cost = float(listed.total_price)
    elif cost is None and not (read or written):
        cost = 0
    return Usage(
        input_tokens=read, output_tokens=written, cost_usd=cost, tokens_estimated=estimated
    )


def price_of(agent: Agent[AgentConfig], model: str | None, prompt_tokens: int) -> Price | None:
    """Some models charge more for long prompts, so this is the price at one length."""
    if agent.config.price or not (listed := _listed(agent, model, prompt_tokens, 1_000)):
        return agent.config.price
    return Price(
        input=round(float(listed.input_price) * 1e6 / prompt_tokens, 6),
        output=round(float(listed.output_price) * 1e3, 6),
    )


def window_of(agent: Agent[AgentConfig], model: str | None) -> int | None:
    if agent.config.context_tokens or not (listed := _listed(agent, model, 0, 0)):
        return agent.config.context_tokens
    return listed.model.context_window


def _listed(
    agent: Agent[Any], model: str | None, read: int, written: int
) -> "PriceCalculation | None":
    if not (agent.provider and model):
        return None
    import genai_prices

    usage = genai_prices.Usage(input_tokens=read, output_tokens=written)
    with suppress(LookupError):
        if "://" in agent.provider:
            return genai_prices.calc_price(usage, model, provider_api_url=agent.provider)
        return genai_prices.calc_price(usage, model, provider_id=agent.provider)
    return None
