"""Asks the moderator about a finished debate.

All of a debate's asks have one workflow id. So they run one at a time, each is shown those before
it, and no two workers write the record at once.
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.common import Priority
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError

from durable_debate.client.ask_runs import ask_workflow_id, last_ask_run
from durable_debate.client.lookup import DebateLookup, reaching_temporal
from durable_debate.client.runs import TRANSIENT
from durable_debate.models import wire
from durable_debate.models.ask import Ask, AskInput
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.fair_share import user_key
from durable_debate.models.messages import coded
from durable_debate.models.record import DebateRecord
from durable_debate.models.text import as_markdown_line
from durable_debate.planning.ask import check_askable
from durable_debate.planning.moderators import moderators_of
from durable_debate.rpc.errands import delete_history
from durable_debate.rpc.runs import is_unstarted, message_of

_UNHEARD_SECONDS = 8


class Asker:
    def __init__(self, lookup: DebateLookup, tell: Callable[[str], None]) -> None:
        self._lookup, self._connection, self._tell = lookup, lookup.connection, tell

    async def ask(self, record: DebateRecord, question: str, ask_id: str | None) -> Ask:
        """Returns the answer. Raises `DebateError` if the call failed, which the record keeps."""
        asked = AskInput(
            question=question, debate_id=record.debate_id, ask_id=ask_id or secrets.token_hex(8)
        )
        check_askable(record)
        done = [a for a in record.asks if a.ask_id == asked.ask_id and a.status != "running"]
        with reaching_temporal():
            ask = done[0] if done else await self._call(record, asked, may_join=not ask_id)
        if ask.question != asked.question:
            raise BadInputError(
                f"this idempotency key was used for another question: {ask.question!r:.80}"
            )
        if ask.status != "completed":
            failed = coded("moderator_failed", "the moderator did not answer: ")
            raise DebateError(failed + str(ask.error_message))
        return ask

    async def _call(self, record: DebateRecord, asked: AskInput, *, may_join: bool) -> Ask:
        """`may_join`: the same question, if it is being answered now, is not asked again."""
        agents = {seat.agent for seat in moderators_of(record)}
        client = await self._connection.client(fresh_for=agents)
        while True:
            handle, is_ours = await self._start(client, asked, record.config.user_id)
            try:
                ask = await self._result(handle)
            except WorkflowFailureError as error:
                if is_ours:
                    raise await self._refusal(client, handle, error) from None
                continue
            if ask.ask_id == asked.ask_id or (may_join and ask.question == asked.question):
                break
        if ask.answer_ref:
            texts = self._lookup.store(client).texts(record.debate_id)
            whole = await asyncio.to_thread(texts.get, ask.answer_ref)
            ask = ask.copy_with(answer=whole, answer_ref=None)
        with suppress(OSError):  # The worker has it.
            await asyncio.to_thread(self._lookup.records.add_asks, record, [ask])
        return ask

    async def _start(
        self, client: Client, asked: AskInput, user_id: str | None
    ) -> tuple[WorkflowHandle[object, Ask], bool]:
        """Returns the debate's running ask, and whether this started it."""
        workflow_id = ask_workflow_id(client, asked.debate_id)
        # Look first. Temporal stores the input of a start that it refuses, under a run id that
        # it tells nobody, so no deletion could name it.
        if (last := await last_ask_run(client, asked.debate_id)) and not last.close_time:
            run_id: str | None = last.run_id
        else:
            try:
                started = await client.start_workflow(
                    wire.ASK_WORKFLOW,
                    asked.model_dump(),
                    id=workflow_id,
                    task_queue=self._lookup.task_queue,
                    task_timeout=timedelta(seconds=5),  # A worker may die in a workflow task too.
                    static_summary=as_markdown_line(asked.question, 60),
                    priority=Priority(fairness_key=user_key(user_id)),
                )
                return client.get_workflow_handle(workflow_id, run_id=started.result_run_id), True
            except WorkflowAlreadyStartedError as error:
                run_id = error.run_id
        self._tell("An earlier question is still being answered. Waiting for that.")
        return client.get_workflow_handle(workflow_id, run_id=run_id), False

    async def _result(self, handle: WorkflowHandle[object, Ask]) -> Ask:
        """Waits through outages, and says once if no worker takes the ask."""
        told = False
        while True:
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_UNHEARD_SECONDS):
                        return Ask.model_validate(await handle.result())
                if not told and is_unstarted(await handle.describe()):
                    self._tell(f"Waiting for a worker. {self._connection.worker_hint}")
                    told = True
            except RPCError as error:
                if error.status not in TRANSIENT:
                    raise
                client = await self._connection.recover()
                handle = client.get_workflow_handle(handle.id, run_id=handle.run_id)

    async def _refusal(
        self, client: Client, handle: WorkflowHandle[object, Ask], error: WorkflowFailureError
    ) -> DebateError:
        """Returns the error of a run that failed. If nothing was spent, its history is deleted."""
        cause, run_id = error.cause, str(handle.run_id)
        if not isinstance(cause, ApplicationError) or cause.type != BadInputError.__name__:
            return DebateError(message_of(cause))
        with suppress(RPCError):
            await delete_history(client, handle.id, run_id)
        if self._connection.is_local:  # The service may stop before Temporal has deleted it all.
            self._lookup.records.deletions.add(run_id, "", refused=True)
        return BadInputError(message_of(cause))
