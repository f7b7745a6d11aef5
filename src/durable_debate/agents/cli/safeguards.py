"""What stops a call in which a CLI does more than it was asked to."""

from durable_debate.agents.errors import AgentError
from durable_debate.tools.toolbox import MAX_CALLS

MAX_TOOL_CALLS = 2 * MAX_CALLS
"""A model that goes on calling tools this long after its reading is used up is stopped."""


def safeguard_error(what: str) -> AgentError:
    """Returns the error for a CLI that did, or could do, more than talk."""
    remedy = "It was stopped, because agents may only talk. Update it, or choose another agent."
    return AgentError("permanent", what, remedy)


def check_tool_count(calls: int) -> None:
    if calls > MAX_TOOL_CALLS:
        raise AgentError("permanent", "kept calling tools instead of answering")
