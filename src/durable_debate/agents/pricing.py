"""What a call used, and what that cost."""

from contextlib import suppress
from typing import Any

from durable_debate.agents.agent import Agent, Call, Reply
from durable_debate.models.turn import Usage, tokens_in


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
        cost = (read * price.input + written * price.output) / 1_000_000
    elif cost is None and agent.provider and call.model:
        cost = _list_price(agent.provider, call.model, read, written)
    return Usage(
        input_tokens=read, output_tokens=written, cost_usd=cost, tokens_estimated=estimated
    )


def _list_price(provider: str, model: str, read: int, written: int) -> float | None:
    import genai_prices

    usage = genai_prices.Usage(input_tokens=read, output_tokens=written)
    with suppress(LookupError):
        if "://" in provider:
            return float(
                genai_prices.calc_price(usage, model, provider_api_url=provider).total_price
            )
        return float(genai_prices.calc_price(usage, model, provider_id=provider).total_price)
    return None
