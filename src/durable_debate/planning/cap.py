"""Holds a plan, and an ask, to the cap in the worker's config."""

from durable_debate.engine.budget import Budget
from durable_debate.engine.cost import CostEstimate
from durable_debate.engine.transcript import Transcript
from durable_debate.models.ask import AskAttempt
from durable_debate.models.cap import WHO_CAN_RAISE, Budgets
from durable_debate.models.errors import BadInputError
from durable_debate.models.fork import ForkState
from durable_debate.models.messages import in_field
from durable_debate.models.plan import Plan
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn_request import TurnRequest


def with_cap(plan: Plan, cap: Budgets) -> Plan:
    """Returns the plan with the cap in place of each budget that is higher, or is not set."""
    if not cap.is_set:
        return plan
    lowered = cap.lowering(plan.options.budget_tokens, plan.options.budget_usd)
    plan = plan.copy_with(cap=cap, options=plan.options.copy_with(**lowered))
    if not lowered:
        return plan
    notice = f"A debate's budget is capped at {Budgets(**lowered).in_words}. " + WHO_CAN_RAISE
    return plan.copy_with(notices=[*plan.notices, notice])


def within_cap(request: TurnRequest, plan: Plan, asked: AskAttempt) -> TurnRequest:
    """Returns an ask's request with its share of the cap, after what earlier agents spent on it."""
    spent = CostEstimate(asked.spent_tokens, asked.spent_usd)
    budget = Budget(Transcript.of(plan), spent)
    if reserved := budget.reserve([request]):
        return reserved[0]
    needed = budget.needs([request])
    raise BadInputError(
        f"the answer needs about {needed.tokens:,.0f} tokens"
        + (f" and ${needed.usd:.4f}" if plan.cap.budget_usd else "")
        + f", and an ask is capped at {plan.cap.in_words}. "
        + WHO_CAN_RAISE
    )


def check_sizes(given: ForkState | None, whole: ForkState | None) -> None:
    """Refuses a fork whose turns understate their sizes, by which its budget reckons prompts."""
    pairs = zip(_turns(given), _turns(whole), strict=True)
    if any(stated.whole_bytes < real.inline_bytes for stated, real in pairs):
        raise BadInputError(
            in_field("heritage", "a turn's text_bytes is too low. Make a fork with a client.")
        )


def _turns(fork: ForkState | None) -> list[StoredText]:
    turns = [turn for call in (*fork.speeches, *fork.closing) for turn in call] if fork else []
    return [text for turn in turns for text in (turn, turn.mended, turn.run_log) if text]
