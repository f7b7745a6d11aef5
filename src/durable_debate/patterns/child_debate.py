"""Runs a pattern's debate as a child workflow, on the caller's task queue or on another.

It sends and reads plain JSON, to work with any host's converter.
"""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, ChildWorkflowError, WorkflowAlreadyStartedError

from durable_debate.models import wire
from durable_debate.models.config import DebateConfig
from durable_debate.models.handover import CHECK_ID, REQUEST_MEMO, IdCheck, IdState, request_digest
from durable_debate.models.record import DebateResult
from durable_debate.models.settlement import settled_answer_of
from durable_debate.models.text import as_markdown_line
from durable_debate.patterns.pattern import PatternInput
from durable_debate.workflows.steps import run_step

_UNTIL_IT_ENDS = RetryPolicy(
    initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=5)
)


async def run_debate(config: DebateConfig, pattern: str, input: PatternInput) -> DebateResult:
    """Returns the debate's result with its whole verdict. `input` has the task queue and the id."""
    was_cancelled = workflow.cancellation_reason() is not None
    options = {
        "task_queue": input.task_queue,
        "static_summary": f"{pattern}: {as_markdown_line(config.topic.title, 60)}",
    }
    if input.debate_id:
        reply = await _run_once(config, input.debate_id, options)
    else:
        new_id = f"{workflow.info().workflow_id[:150]}-{pattern}-{workflow.uuid4().hex[:6]}"
        reply = await _run_child(config, id=new_id, **options)
    if workflow.cancellation_reason() is not None and not was_cancelled:
        raise asyncio.CancelledError  # The child finished all the same, which hides it.
    debate = DebateResult.model_validate(reply)
    if "settled_answer" not in debate.model_fields_set:  # A worker of 0.2.0 ended the debate.
        debate = debate.copy_with(settled_answer=settled_answer_of(debate, config))
    if not debate.final_position_ref:
        return debate
    whole = await workflow.execute_activity(
        wire.READ_VERDICT,
        debate.debate_id,
        task_queue=input.task_queue,
        summary="read the whole verdict",
        start_to_close_timeout=timedelta(seconds=30),
        retry_policy=RetryPolicy(maximum_attempts=5),
    )
    return debate.copy_with(final_position=whole, final_position_ref=None)


async def _run_once(config: DebateConfig, debate_id: str, options: dict[str, Any]) -> Any:
    """Starts the debate under this id, or takes the result of the same request that did."""
    asked = config.copy_with(standby=None).explicit_fields()  # A standby changes no question.
    check = IdCheck(debate_id=debate_id, request_digest=request_digest(asked))
    while True:
        found = await run_step(
            CHECK_ID,
            check.model_dump(),
            task_queue=options["task_queue"],
            summary="look for a debate with this id, and wait for it",
            retry_policy=_UNTIL_IT_ENDS,
        )
        if (state := IdState.model_validate(found)).result:
            return state.result
        with suppress(WorkflowAlreadyStartedError):
            return await _run_child(
                config,
                id=debate_id,
                memo={REQUEST_MEMO: check.request_digest},
                id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY
                if state.has_failed_for_free
                else WorkflowIDReusePolicy.REJECT_DUPLICATE,
                **options,
            )
        await workflow.sleep(1, summary="another caller took the id first: look again")


async def _run_child(config: DebateConfig, **options: Any) -> Any:
    try:
        return await workflow.execute_child_workflow(
            "Debate",
            config.explicit_fields(),
            parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,
            **options,
        )
    except ChildWorkflowError as error:
        if isinstance(error.cause, ApplicationError):  # It has the message that says what to do.
            raise error.cause from None
        raise
