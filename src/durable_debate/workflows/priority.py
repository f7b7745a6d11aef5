"""The priority and fairness key with which a workflow schedules its activities and children."""

from dataclasses import replace

from temporalio import workflow
from temporalio.common import Priority

from durable_debate.models.fair_share import BATCH_PRIORITY, batch_key


def priority_for(fairness_key: str | None = None) -> Priority:
    """Returns the workflow's own priority, with this key unless it was started with one.

    Pass it to every activity: one that is started eagerly inherits nothing.
    """
    own = workflow.info().priority
    return replace(own, fairness_key=own.fairness_key or fairness_key)


def batch_priority() -> Priority:
    """Returns the priority of this batch's work, which waits for every single debate."""
    own = priority_for(batch_key(workflow.info().workflow_id))
    return replace(own, priority_key=BATCH_PRIORITY)
