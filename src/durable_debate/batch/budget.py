"""How a batch's budget is shared among the debates that run at the same time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from durable_debate.models.batch import Halt, Limits, Progress, RowResult
from durable_debate.models.usage import BatchUsage

MOST_FAILURES_IN_A_ROW = 20
"""Past this the fault is not in the rows, and the seats that still work would be paid in vain."""

_HEADROOM = 2


@dataclass(frozen=True)
class Share:
    caps: Mapping[str, float]
    """The debate's own `budget_tokens` and `budget_usd`, as far as the batch has such limits."""
    is_the_rest: bool = False
    """It is all that is left, and may be too little."""


def share_for(progress: Progress, running: Collection[Share], expected_tokens: int) -> Share | None:
    """Returns the caps for one more debate, or None if it must wait or the budget is spent.

    The first debate runs alone, to show what one costs. After that each gets ample room or waits,
    so that running side by side cuts no debate short.
    """
    limits = progress.limits.copy_with(**progress.lowered_by_cap)
    if len(running) >= limits.concurrency:
        return None
    caps, is_the_rest = {}, False
    for key, limit, spent, most in (
        ("budget_tokens", limits.budget_tokens, progress.usage.tokens, progress.most_tokens),
        ("budget_usd", limits.budget_usd, progress.priced_usd, progress.most_usd),
    ):
        if limit is None:
            continue
        # A debate that began before the limit was set may take any amount.
        free = limit - spent - sum(share.caps.get(key, limit) for share in running)
        ample = free
        if progress.most_tokens:
            ample = _HEADROOM * most * max(1, expected_tokens / progress.most_tokens)
        if free <= 0 or free < (ample if running else most):
            return None
        cap = min(free, max(ample, free / (limits.concurrency - len(running))))
        caps[key] = int(cap) if key == "budget_tokens" else cap
        is_the_rest |= free < ample
    return Share(caps, is_the_rest)


def why_out_of_money(progress: Progress, expected_tokens: int) -> Halt:
    """Returns `cap` if even a batch with no budget of its own would have too little left."""
    share = share_for(progress.copy_with(limits=Limits()), [], expected_tokens)
    return "budget" if share and not share.is_the_rest else "cap"


def counting(progress: Progress, result: RowResult) -> Progress:
    """Returns the progress after one more row."""
    usage, completed = result.usage, result.status == "completed"
    failures = {"completed": 0, "failed": progress.failures_in_a_row + 1}
    in_a_row = failures.get(result.status, progress.failures_in_a_row)
    return progress.copy_with(
        done=progress.done + 1,
        failed=progress.failed + (not completed),
        failures_in_a_row=in_a_row,
        usage=BatchUsage.together([progress.usage, usage]),
        priced_usd=round(progress.priced_usd + result.priced_usd, 9),
        most_tokens=max(progress.most_tokens, usage.tokens if completed else 0),
        most_usd=max(progress.most_usd, result.priced_usd if completed else 0),
        halt=progress.halt or ("failures" if in_a_row >= MOST_FAILURES_IN_A_ROW else None),
    )
