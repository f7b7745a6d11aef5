"""Tells an agent's slots which debate a turn belongs to."""

from weakref import WeakValueDictionary

from temporalio import activity

from durable_debate.agents.slots import Caller
from durable_debate.models.fair_share import Tenant

_callers: WeakValueDictionary[str | None, Caller] = WeakValueDictionary()
"""By run. Each lasts while its debate has a call or keeps a slot."""


def current_caller() -> Caller:
    """Returns the one caller of all turns of the running activity's workflow."""
    info = activity.info()
    return _callers.setdefault(info.workflow_run_id, Caller(Tenant.of(info.priority)))
