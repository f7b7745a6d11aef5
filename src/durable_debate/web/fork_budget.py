"""Refuses a fork whose budget would run out before any seat has spoken."""

from durable_debate.engine.cost import CostEstimate
from durable_debate.models.cap import WHO_CAN_RAISE, Budgets
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.estimate import Figures
from durable_debate.models.fork import ForkOptions
from durable_debate.models.messages import in_field


def check_fork_budget(
    parent: DebateConfig, options: ForkOptions, needed: Figures, cap: Budgets
) -> None:
    """Checks the budgets that were given, and those that the fork would inherit."""
    if CostEstimate(needed.tokens, needed.cost_usd or 0).exceeds(CostEstimate.limit_of(cap)):
        raise BadInputError(f"going on needs more than the cap of {cap.in_words}. " + WHO_CAN_RAISE)
    tokens = parent.budget_tokens if options.budget_tokens is None else options.budget_tokens
    usd = parent.budget_usd if options.budget_usd is None else options.budget_usd
    if tokens and tokens < needed.tokens:
        raise _too_small("budget_tokens", f"{tokens:,}", f"{needed.tokens:,}")
    if usd and needed.cost_usd and usd < needed.cost_usd:
        raise _too_small("budget_usd", f"${usd:.4f}", f"${needed.cost_usd:.4f}")


def _too_small(key: str, given: str, needed: str) -> BadInputError:
    fault = f"{given} is too small. Going on needs room for about {needed}."
    return BadInputError(in_field(key, f"{fault} Give more, or 0 for no limit."))
