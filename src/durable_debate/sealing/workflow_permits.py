"""Adds permits to what workflows send, and checks those of the signals that lead to calls."""

from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from temporalio import worker, workflow
from temporalio.exceptions import ApplicationError

from durable_debate.models.handover import NEXUS_SERVICE
from durable_debate.sealing.nexus_permits import Caller, with_permit
from durable_debate.sealing.permits import Headers, Permits, to_run_an_activity, to_start, to_steer
from durable_debate.system.logs import logger

_SPENDING_HANDLERS = {("Debate", "resume"), ("DebateBatch", "limit")}
"""The signals and updates that lead to more calls, each with its workflow's type."""
_SECONDS_ON_THE_WAY = 10
"""A signal may reach a run that began after it was sent, by continuing as new."""
_NO_PERMIT = (
    "nothing shows that the owner sent it. Use the `debate` command. From Temporal's UI or CLI, "
    'give `resume` the input "resume WORKFLOW_ID", with a new word after it each further time.'
)

log = logger(__name__)


class WorkflowPermits(worker.Interceptor):
    def __init__(self, permits: Permits, exempt_runs: Collection[str]) -> None:
        """`exempt_runs`: those whose histories began before there were permits."""
        self._permits, self._exempt_runs = permits, exempt_runs

    def workflow_interceptor_class(
        self, input: worker.WorkflowInterceptorClassInput
    ) -> type[worker.WorkflowInboundInterceptor]:
        class WithOurKey(_IntoAWorkflow):
            permits, exempt_runs = self._permits, self._exempt_runs

        return WithOurKey


class _IntoAWorkflow(worker.WorkflowInboundInterceptor):
    permits: Permits
    exempt_runs: Collection[str]

    def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
        self._used: set[str] = set()
        super().init(_FromAWorkflow(outbound, self.permits))

    async def handle_signal(self, input: worker.HandleSignalInput) -> None:
        if self._may_steer(input.signal, input.headers, input.args):
            await super().handle_signal(input)
        else:
            log.warning(f"a signal was ignored: {_NO_PERMIT}", signal=input.signal)

    async def handle_update_handler(self, input: worker.HandleUpdateInput) -> Any:
        if not self._may_steer(input.update, input.headers, input.args):
            raise ApplicationError(f"it was turned down: {_NO_PERMIT}")
        return await super().handle_update_handler(input)

    def _may_steer(self, handler: str, headers: Headers, args: Sequence[object]) -> bool:
        """Whether the handler needs no proof of the owner, or has one that was not used before."""
        run = workflow.info()
        if (run.workflow_type, handler) not in _SPENDING_HANDLERS or run.run_id in self.exempt_runs:
            return True
        permit = self.permits.found(headers, *to_steer(run.workflow_id, handler))
        earliest = run.workflow_start_time.timestamp() - _SECONDS_ON_THE_WAY
        if permit and permit.issued_at >= earliest:
            proof = permit.id
        elif args and isinstance(args[0], str) and args[0].startswith(f"resume {run.workflow_id}"):
            proof = args[0]  # Temporal's UI and CLI send no header. Only the owner can seal this.
        else:
            return False
        is_new = proof not in self._used
        self._used.add(proof)
        return is_new


class _FromAWorkflow(worker.WorkflowOutboundInterceptor):
    def __init__(self, next: worker.WorkflowOutboundInterceptor, permits: Permits) -> None:
        super().__init__(next)
        self._permits = permits

    def start_activity(self, input: worker.StartActivityInput) -> workflow.ActivityHandle[Any]:
        input.headers = self._permits.added(input.headers, *to_run_an_activity(self.info().run_id))
        return super().start_activity(input)

    async def start_child_workflow(
        self, input: worker.StartChildWorkflowInput
    ) -> workflow.ChildWorkflowHandle[Any, Any]:
        facts = to_start(input.id, input.workflow, self.info().run_id)
        input.headers = self._permits.added(input.headers, *facts)
        return await super().start_child_workflow(input)

    async def start_nexus_operation(
        self, input: worker.StartNexusOperationInput[Any, Any]
    ) -> workflow.NexusOperationHandle[Any]:
        if input.service == NEXUS_SERVICE:
            run, converter = self.info(), workflow.payload_converter()
            caller = Caller(run.namespace, run.workflow_id, run.run_id)
            as_received = converter.from_payload(converter.to_payload(input.input))
            input.headers = with_permit(self._permits, input.headers or {}, caller, as_received)
        return await super().start_nexus_operation(input)

    def continue_as_new(self, input: worker.ContinueAsNewInput) -> NoReturn:
        run = self.info()
        facts = to_start(run.workflow_id, input.workflow or run.workflow_type, run.run_id)
        input.headers = self._permits.added(input.headers, *facts)
        super().continue_as_new(input)

    async def signal_child_workflow(self, input: worker.SignalChildWorkflowInput) -> None:
        facts = to_steer(input.child_workflow_id, input.signal)
        input.headers = self._permits.added(input.headers, *facts)
        await super().signal_child_workflow(input)

    async def signal_external_workflow(self, input: worker.SignalExternalWorkflowInput) -> None:
        facts = to_steer(input.workflow_id, input.signal)
        input.headers = self._permits.added(input.headers, *facts)
        await super().signal_external_workflow(input)
