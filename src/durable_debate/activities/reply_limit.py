"""How many tokens a turn's reply may have, after what its failed calls took of a budget."""

from durable_debate.models.turn import LONGEST_REPLY_TOKENS, AttemptStats, TurnRequest

_LEAST_REPLY_TOKENS = 200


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
