"""The error for an agent that cannot be seated now, with codes that tell an outage apart."""

from durable_debate.agents.agent import Readiness
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import coded, phrases_of


def not_ready_error(agent: str, check: Readiness) -> BadInputError:
    problem = coded("outage" if check.is_outage else "not_ready", str(check.problem))
    return BadInputError(
        f"{agent} "
        + problem
        + f". {check.remedy}"
        + coded("other_agent", " Or choose another agent (-a).")
    )


def outage_in(error: BadInputError) -> str:
    """Returns what such an error says of an outage, without the remedies."""
    text = str(error)
    return next(f"it {text[p.start : p.end]}." for p in phrases_of(text) if p.code == "outage")
