"""Tells an agent's slots which debate a turn belongs to."""

from weakref import WeakValueDictionary

from temporalio import activity

from durable_debate.agents.slots import Holder
from durable_debate.models.fair_share import Tenant

_holders: WeakValueDictionary[str | None, Holder] = WeakValueDictionary()
"""By run. Each lasts while its debate has a call or keeps a slot."""


def current_holder() -> Holder:
    """Returns the one holder of all turns of the running activity's workflow."""
    info = activity.info()
    return _holders.setdefault(info.workflow_run_id, Holder(Tenant.of(info.priority)))
