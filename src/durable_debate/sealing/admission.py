"""Lets our activities run only for a workflow that the owner started, and only for its own run.

Every start by the owner has a ticket: its permit, or the input that the codec endpoint sealed.
The first run that shows a ticket is admitted. A copy of that start, or a reset, is not.
A Nexus call must come from an admitted run, and its permit is the ticket of the run that it starts.
"""

from collections.abc import Callable, Collection
from typing import Any

from nexusrpc import HandlerError, HandlerErrorType
from temporalio import activity, nexus, worker
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import ContinueAsNewInitiator
from temporalio.api.history.v1 import WorkflowExecutionStartedEventAttributes as Start
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryRequest
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.models.errors import BadInputError
from durable_debate.models.handover import NEXUS_SERVICE
from durable_debate.sealing.codec import was_sealed_by_endpoint
from durable_debate.sealing.keys import NONCE_BYTES, Key
from durable_debate.sealing.ledger import Ledger
from durable_debate.sealing.nexus_permits import Caller, permit_in
from durable_debate.sealing.permits import Permit, Permits, passing_on, to_run_an_activity, to_start

_REPEATS = (
    ContinueAsNewInitiator.CONTINUE_AS_NEW_INITIATOR_RETRY,
    ContinueAsNewInitiator.CONTINUE_AS_NEW_INITIATOR_CRON_SCHEDULE,
)
"""The server starts these runs itself, as the first run asked, and with that run's ticket."""
_REFUSAL = (
    "the local service calls no agent for this run, because nothing shows that its owner started "
    "it. This happens after a reset, a schedule or a copied start. `debate fork` goes on "
    "from a debate's finished turns."
)
_NEXUS_REFUSAL = (
    "the local service takes a Nexus call only from a workflow that its owner started. Give the "
    "caller's client `plugins=[EncryptionPlugin()]`, from durable_debate."
)


class Admission(worker.Interceptor):
    def __init__(
        self,
        key: Key,
        ledger: Ledger,
        exempt_runs: Collection[str],
        activities: Collection[Callable[..., Any]],
    ) -> None:
        """`exempt_runs` began before there were permits. Only `activities` are guarded."""
        self._key, self._permits, self._ledger = key, Permits(key), ledger
        self._exempt_runs, self._activities = exempt_runs, activities

    def intercept_activity(
        self, next: worker.ActivityInboundInterceptor
    ) -> worker.ActivityInboundInterceptor:
        return _Gate(next, self)

    def intercept_nexus_operation(
        self, next: worker.NexusOperationInboundInterceptor
    ) -> worker.NexusOperationInboundInterceptor:
        return _NexusGate(next, self)

    async def allows(self, input: worker.ExecuteActivityInput) -> bool:
        info = activity.info()
        workflow_id, run_id = info.workflow_id or "", info.workflow_run_id or ""
        if input.fn not in self._activities or run_id in self._exempt_runs:
            return True
        has_permit = self._permits.found(input.headers, *to_run_an_activity(run_id))
        client = activity.client()
        run = Caller(client.namespace, workflow_id, run_id)
        return bool(has_permit) and await self._admits(client, run)

    async def permit_of(self, call: worker.ExecuteNexusOperationStartInput) -> Permit | None:
        """Returns the permit of a Nexus call, if it has one and its caller is admitted."""
        if not (found := permit_in(self._permits, call.ctx.headers, call.input)):
            return None
        permit, caller = found
        return permit if await self._admits(nexus.client(), caller) else None

    async def _admits(self, client: Client, run: Caller) -> bool:
        """Whether this run has a ticket, and so has each run that led to it."""
        namespace, workflow_id, run_id = run
        tickets: dict[str, str] = {}
        while run_id and not self._ledger.has_admitted(run_id):
            start = await _start_of(client, namespace, workflow_id, run_id)
            if not start or start.original_execution_run_id != run_id:  # It was reset.
                return False
            parent = start.parent_workflow_execution
            by_run = start.continued_execution_run_id or parent.run_id
            is_repeat = start.continued_execution_run_id and start.initiator in _REPEATS
            ticket = run_id if is_repeat else self._ticket(workflow_id, start, by_run)
            if not ticket:
                return False
            tickets[run_id] = ticket
            workflow_id = workflow_id if start.continued_execution_run_id else parent.workflow_id
            run_id = by_run
        for run_id, ticket in reversed(tickets.items()):
            if not self._ledger.claim(ticket, run_id):
                return False
            self._ledger.admit(run_id)
        return True

    def _ticket(self, workflow_id: str, start: Start, by_run: str) -> str | None:
        facts = to_start(workflow_id, start.workflow_type.name, by_run)
        if permit := self._permits.found(start.header.fields, *facts):
            return permit.id
        inputs = start.input.payloads
        if inputs and was_sealed_by_endpoint(inputs[0], self._key):
            return inputs[0].data[:NONCE_BYTES].hex()
        return None


class _Gate(worker.ActivityInboundInterceptor):
    def __init__(self, next: worker.ActivityInboundInterceptor, admission: Admission) -> None:
        super().__init__(next)
        self._admission = admission

    async def execute_activity(self, input: worker.ExecuteActivityInput) -> Any:
        if not await self._admission.allows(input):
            raise ApplicationError(
                _REFUSAL,
                type=BadInputError.__name__,
                non_retryable=True,
                category=ApplicationErrorCategory.BENIGN,
            )
        return await super().execute_activity(input)


class _NexusGate(worker.NexusOperationInboundInterceptor):
    def __init__(self, next: worker.NexusOperationInboundInterceptor, admission: Admission) -> None:
        super().__init__(next)
        self._admission = admission

    async def execute_nexus_operation_start(
        self, input: worker.ExecuteNexusOperationStartInput
    ) -> Any:
        if input.ctx.service != NEXUS_SERVICE:
            return await super().execute_nexus_operation_start(input)
        if not (permit := await self._admission.permit_of(input)):
            raise HandlerError(_NEXUS_REFUSAL, type=HandlerErrorType.UNAUTHORIZED)
        with passing_on(permit):
            return await super().execute_nexus_operation_start(input)


async def _start_of(client: Client, namespace: str, workflow_id: str, run_id: str) -> Start | None:
    request = GetWorkflowExecutionHistoryRequest(
        namespace=namespace,
        execution=WorkflowExecution(workflow_id=workflow_id, run_id=run_id),
        maximum_page_size=1,
    )
    try:
        page = await client.workflow_service.get_workflow_execution_history(request, retry=True)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
    return page.history.events[0].workflow_execution_started_event_attributes
