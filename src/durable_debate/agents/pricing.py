"""What a call used, and what that cost."""

from contextlib import suppress
from typing import Any

from durable_debate.agents.agent import Agent, Call, Reply
from durable_debate.models.turn import Usage

_BYTES_PER_TOKEN = 4


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode()) // _BYTES_PER_TOKEN)


def usage_of(agent: Agent[Any], call: Call, reply: Reply, *, worked: bool) -> Usage:
    """`worked`: the model took the prompt, so tokens that were not reported are estimated.

    The first call loads the price list, which takes too long for an event loop.
    """
    estimated = worked and not reply.input_tokens
    tokens_in = estimate_tokens(call.prompt.text) if estimated else reply.input_tokens or 0
    tokens_out = estimate_tokens(reply.text) if estimated else reply.output_tokens or 0
    cost = reply.cost_usd
    if price := agent.config.price:
        cost = (tokens_in * price.input + tokens_out * price.output) / 1_000_000
    elif cost is None and agent.provider and call.model:
        cost = _list_price(agent.provider, call.model, tokens_in, tokens_out)
    return Usage(
        input_tokens=tokens_in, output_tokens=tokens_out, cost_usd=cost, tokens_estimated=estimated
    )


def _list_price(provider: str, model: str, tokens_in: int, tokens_out: int) -> float | None:
    import genai_prices

    usage = genai_prices.Usage(input_tokens=tokens_in, output_tokens=tokens_out)
    with suppress(LookupError):
        if "://" in provider:
            return float(
                genai_prices.calc_price(usage, model, provider_api_url=provider).total_price
            )
        return float(genai_prices.calc_price(usage, model, provider_id=provider).total_price)
    return None
