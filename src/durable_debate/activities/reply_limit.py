"""Holds a turn to its share of a budget: its prompt, and its reply after any failed calls."""

from durable_debate.agents.errors import AgentError
from durable_debate.engine.cost import prompt_tokens
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.prompt import Prompt
from durable_debate.models.turn_request import LONGEST_REPLY_TOKENS, TurnRequest
from durable_debate.models.usage import tokens_in

_LEAST_REPLY_TOKENS = 200
_UNRECKONED_TOKENS = 3_000
"""What our own words and a list of files may add to a prompt, beyond what the budget reckons."""


def require_a_prompt_within_budget(request: TurnRequest, prompt: Prompt) -> None:
    """Refuses a prompt far above its reservation, as from a template that repeats a value."""
    if (allowance := request.share.allowance) is None:
        return
    reckoned, real = prompt_tokens(request), tokens_in(len(prompt.text.encode()))
    if real > reckoned * 3 // 2 + _UNRECKONED_TOKENS + allowance:
        raise AgentError(
            "permanent",
            f"was not called: its prompt has about {real:,} tokens, and the budget allows for "
            f"{reckoned:,}. Shorten the material, or the protocol's instructions",
        )


def max_tokens_for(request: TurnRequest, stats: AttemptStats) -> int | None:
    """Returns the limit for the next call. None leaves it to the agent."""
    limit = _tokens_left(request, stats) if can_try_again(request, stats) else _full_limit(request)
    return None if request.seat.own_max_tokens and limit == LONGEST_REPLY_TOKENS else limit


def can_try_again(request: TurnRequest, stats: AttemptStats) -> bool:
    """Returns whether the budget leaves room for a reply of a useful length."""
    return _tokens_left(request, stats) >= min(_full_limit(request), _LEAST_REPLY_TOKENS)


def _full_limit(request: TurnRequest) -> int:
    if request.seat.own_max_tokens:
        return request.share.token_cap or LONGEST_REPLY_TOKENS
    return request.seat.max_tokens


def _tokens_left(request: TurnRequest, stats: AttemptStats) -> int:
    most, allowance = _full_limit(request), request.share.allowance
    if allowance is None or not stats.failures:
        return most
    return min(allowance - stats.usage.tokens, most)
