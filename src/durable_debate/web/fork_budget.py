"""Refuses to go on with a budget that would end the new debate before any seat has spoken."""

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.estimate import Figures
from durable_debate.models.fork import ForkOptions


def check_fork_budget(parent: DebateConfig, options: ForkOptions, needed: Figures) -> None:
    """Checks the budgets that were given, and those that the fork would inherit."""
    tokens = parent.budget_tokens if options.budget_tokens is None else options.budget_tokens
    usd = parent.budget_usd if options.budget_usd is None else options.budget_usd
    remedy = "Give more, or 0 for no limit."
    if tokens and tokens < needed.tokens:
        raise BadInputError(
            f"budget_tokens: {tokens:,} is too small. "
            f"Going on needs room for about {needed.tokens:,}. {remedy}"
        )
    if usd and needed.cost_usd and usd < needed.cost_usd:
        raise BadInputError(
            f"budget_usd: ${usd:.4f} is too small. "
            f"Going on needs room for about ${needed.cost_usd:.4f}. {remedy}"
        )
