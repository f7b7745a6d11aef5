"""What a dry run says."""

from collections.abc import Sequence

from durable_debate.models.config import Attachment
from durable_debate.models.estimate import Estimate
from durable_debate.reports import words
from durable_debate.reports.blocks import Block, Heading, Items, Line, Table
from durable_debate.reports.outline import attached


def estimate_blocks(estimate: Estimate, files: Sequence[Attachment]) -> list[Block]:
    seats = [[s.name, s.role, s.agent, s.model or ""] for s in estimate.seats]
    seats += [["", "standby", s.agent, s.model or ""] for s in estimate.standbys]
    cases = {"Least": estimate.least, "Most": estimate.most}
    figures = [
        [name, str(case.calls), f"{round(case.tokens, -2):,}", words.dollars(case.cost_usd)]
        for name, case in cases.items()
    ]
    unpriced = dict.fromkeys(seat.agent for seat in estimate.seats if not seat.price)
    return [
        Heading("Seats"),
        Table(["Seat", "Role", "Agent", "Model"], seats),
        *attached(files),
        Heading("Estimate"),
        Table(["", "Calls", "Tokens", "Cost"], figures),
        Line(""),
        Items(
            [
                f"For the protocol “{estimate.protocol}”, with replies and thinking of a usual "
                "length, and no call made twice.",
                *(f"{agent} has no known price. Set `price` in its config." for agent in unpriced),
                *estimate.notices,
                "No model was called.",
            ]
        ),
    ]
