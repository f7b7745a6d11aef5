"""The most that a worker lets a debate or a batch spend, whatever their input asks for."""

from typing import Annotated, Any

from pydantic import Field

from durable_debate.models import values
from durable_debate.models.frozen import Strict
from durable_debate.models.messages import coded

Tokens = Annotated[values.Tokens, Field(gt=0)]
Dollars = Annotated[float, Field(gt=0)]

WHO_CAN_RAISE = coded("capped", "Only the worker's config can raise that, under [cap].")


class Budgets(Strict):
    """A limit in tokens and one in US dollars. Null is no limit."""

    budget_tokens: Tokens | None = None
    """The most tokens."""
    budget_usd: Dollars | None = None
    """The most US dollars."""

    @property
    def is_set(self) -> bool:
        return bool(self.budget_tokens or self.budget_usd)

    @property
    def in_words(self) -> str:
        """The limits that are set, as in "$2.50 and 6,000 tokens"."""
        limits = []
        if usd := self.budget_usd:
            limits.append(f"${usd:,.2f}" if usd == round(usd, 2) else f"${usd:,.4f}")
        if tokens := self.budget_tokens:
            limits.append(f"{tokens:,} tokens")
        return " and ".join(limits)

    def lowering(self, tokens: int | None, usd: float | None) -> dict[str, Any]:
        """Returns those of these limits that are no higher than the budgets that were asked for."""
        asked = {"budget_tokens": tokens, "budget_usd": usd}
        return {key: limit for key, limit in self if limit and limit <= (asked[key] or limit)}


class Cap(Strict):
    """The config's `[cap]`. Where only a debate or only a batch has one, it holds for both."""

    budget_tokens: Tokens | None = None
    """For one debate, review, fork or ask."""
    budget_usd: Dollars | None = None
    batch_budget_tokens: Tokens | None = None
    """For all the debates of one batch or evaluation together."""
    batch_budget_usd: Dollars | None = None

    @property
    def for_debate(self) -> Budgets:
        return Budgets(
            budget_tokens=self.budget_tokens or self.batch_budget_tokens,
            budget_usd=self.budget_usd or self.batch_budget_usd,
        )

    @property
    def for_batch(self) -> Budgets:
        return Budgets(
            budget_tokens=self.batch_budget_tokens or self.budget_tokens,
            budget_usd=self.batch_budget_usd or self.budget_usd,
        )
