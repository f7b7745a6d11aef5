"""Formats the questions that were put to the moderator after a debate."""

from durable_debate.models.ask import Ask
from durable_debate.reports import words


def ask_facts(ask: Ask, clock: words.Clock = words.local_time) -> list[str]:
    """Returns who answered and at what cost, and anything that went wrong."""
    who = f"{ask.seat} · {words.speaker(ask.agent, ask.model)} · {clock(ask.created_at)}"
    if ask.status == "running":
        return [who, "Not answered yet. Ask the same question again to wait for it, at no cost."]
    used = words.tokens(ask.tokens, ask.tokens_estimated)
    failure = [f"Failed: {ask.error_message}"] if ask.error_message else []
    return [f"{who} · {used} · cost {words.dollars(ask.cost_usd)}", *failure, *ask.notices]
