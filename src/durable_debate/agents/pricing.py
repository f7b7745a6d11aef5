"""What a call used, and what that cost."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from durable_debate.agents.agent import Agent, AgentConfig, Call, Reply
from durable_debate.agents.api.openai import OpenAi
from durable_debate.agents.cli.command import CommandAgent
from durable_debate.models.usage import Price, Usage, tokens_in

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, PriceCalculation

_CACHED_SHARE = 0.1
"""What cached input costs next to fresh input, for a model that the list lacks."""
_VENDORS = {"claude": "anthropic", "gemini": "google", "gpt": "openai"}
"""By the word that their models' names start with."""
_NOT_A_FAMILY = {*_VENDORS, "latest", "preview", "default", "auto"}
_RECENT_VERSIONS = 3

_Family = frozenset[str]
"""The words that the versions of one model share, such as "flash" and "lite"."""


def usage_of(agent: Agent[Any], call: Call, reply: Reply, *, worked: bool) -> Usage:
    """`worked`: the model took the prompt, so tokens that were not reported are estimated.

    The first call loads the price list, which takes too long for an event loop.
    """
    estimated = worked and not reply.input_tokens
    read = tokens_in(len(call.prompt.text.encode())) if estimated else reply.input_tokens or 0
    written = tokens_in(len(reply.text.encode())) if estimated else reply.output_tokens or 0
    cached = min(reply.cached_tokens, read)
    models = (reply.model, call.model)
    cost = reply.cost_usd
    if price := agent.config.price:
        saved = cached and cached * (1 - _cached_share(agent, models))
        cost = price.of(read - saved, written)
    elif cost is None and (listed := _listed(agent.provider, models, read, written, cached)):
        cost = float(listed.total_price)
    elif cost is None and not (read or written):
        cost = 0
    return Usage(
        input_tokens=read, output_tokens=written, cost_usd=cost, tokens_estimated=estimated
    )


def price_of(agent: Agent[AgentConfig], model: str | None, prompt_tokens: int) -> Price | None:
    """Returns a model's price at one length of prompt, as some charge more for long ones."""
    return agent.config.price or _list_price(agent.provider, model, prompt_tokens)


def cautious_price(
    agent: Agent[AgentConfig], model: str | None, prompt_tokens: int
) -> Price | None:
    """Returns a price to budget with, for a model that `price_of` does not know.

    It is that of the dearest recent version of the model's family. A family that the list lacks
    costs as much as the vendor's dearest, and a default model as much as its middle one. None is
    for a command, which may call anything.
    """
    if agent.config.price or isinstance(agent, CommandAgent):
        return agent.config.price
    name = (model or "").lower().rpartition("/")[2]
    words = re.findall("[a-z]+", re.sub(r"\[.*\]|:.*", "", name))
    named = next((word for word in words if word in _VENDORS), None)
    own = next((word for word, vendor in _VENDORS.items() if vendor == agent.provider), None)
    if not (line := named or own):
        return _dearest(_middle(_families(line, prompt_tokens)[1]) for line in _VENDORS)
    if listed := _list_price(_VENDORS[line], name, prompt_tokens):  # Resold, or behind a proxy.
        return listed
    families, current = _families(line, prompt_tokens)
    if not (wanted := frozenset(words) - _NOT_A_FAMILY):
        numbered = families.get(wanted) if re.search(r"\d", name) else None
        return numbered or _middle(current)
    kin = [price for family, price in families.items() if family and family <= wanted]
    return families.get(wanted) or _dearest(kin or current)


def window_of(agent: Agent[AgentConfig], model: str | None) -> int | None:
    if agent.config.context_tokens:
        return agent.config.context_tokens
    if isinstance(agent, OpenAi) and (learnt := agent.window_of(model)):
        return learnt
    listed = _listed(agent.provider, [model], 0, 0)
    return listed.model.context_window if listed else None


def _families(line: str, prompt_tokens: int) -> tuple[dict[_Family, Price], list[Price]]:
    """Returns the price of each of a vendor's families, and of those in its newest generation."""
    from genai_prices.data_snapshot import get_snapshot

    provider = get_snapshot().find_provider(None, _VENDORS[line], None)
    versions: dict[_Family, list[tuple[list[int], Price]]] = {}
    general: dict[_Family, int] = {}
    for model in provider.models:
        version = [int(number) for number in re.findall(r"\d+", model.id)]
        if model.deprecated or not version or not model.id.startswith(f"{line}-"):
            continue
        if (price := _model_price(model, provider, prompt_tokens)).output:
            family = frozenset(re.findall("[a-z]+", model.id)) - _NOT_A_FAMILY
            versions.setdefault(family, []).append((version, price))
            # Those for images, speech or one trade have no window listed, or no version first.
            if model.context_window and re.match(rf"{line}-([a-z]+-)?\d\d?\b", model.id):
                general[family] = max(general.get(family, 0), version[0])
    families = {}
    for family, known in versions.items():
        recent = sorted(known, key=lambda entry: entry[0])[-_RECENT_VERSIONS:]
        families[family] = _dearest(price for _, price in recent)
    newest = max(general.values())
    return families, [families[family] for family, major in general.items() if major == newest]


def _dearest(prices: Iterable[Price]) -> Price:
    inputs, outputs = zip(*((price.input, price.output) for price in prices), strict=True)
    return Price(input=max(inputs), output=max(outputs))


def _middle(prices: list[Price]) -> Price:
    return sorted(prices, key=lambda price: price.output)[len(prices) // 2]


def _cached_share(agent: Agent[Any], models: Iterable[str | None]) -> float:
    models = list(models)
    fresh, cached = (_listed(agent.provider, models, 1_000, 0, n) for n in (0, 1_000))
    if fresh and cached and fresh.total_price:
        return float(cached.total_price / fresh.total_price)
    return _CACHED_SHARE


def _list_price(provider: str | None, model: str | None, prompt_tokens: int) -> Price | None:
    listed = _listed(provider, [model], prompt_tokens, 1_000)
    return _per_million(listed, prompt_tokens) if listed else None


def _model_price(model: "ModelInfo", provider: Any, prompt_tokens: int) -> Price:
    import genai_prices

    usage = genai_prices.Usage(input_tokens=prompt_tokens, output_tokens=1_000)
    return _per_million(model.calc_price(usage, provider), prompt_tokens)


def _per_million(listed: "PriceCalculation", prompt_tokens: int) -> Price:
    """Returns a price for a million tokens, worked out from a call that writes 1,000."""
    return Price(
        input=round(float(listed.input_price) * 1e6 / prompt_tokens, 6),
        output=round(float(listed.output_price) * 1e3, 6),
    )


def _listed(
    provider: str | None, models: Iterable[str | None], read: int, written: int, cached: int = 0
) -> "PriceCalculation | None":
    """Returns the list price of a call to the first of these models that the list knows."""
    if not provider:
        return None
    for model in filter(None, models):
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=read, cache_read_tokens=cached or None, output_tokens=written
        )
        with suppress(LookupError):
            if "://" in provider:
                return genai_prices.calc_price(usage, model, provider_api_url=provider)
            return genai_prices.calc_price(usage, model, provider_id=provider)
    return None
