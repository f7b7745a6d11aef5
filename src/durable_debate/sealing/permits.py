"""Signed headers, which show that a key's holder asked for a start, an activity or a signal.

Sealing alone is not enough on the local service. Another user can copy a sealed payload out of a
history and send it again, and a signal such as `resume` has no payload at all.
"""

import hmac
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from temporalio import client
from temporalio.api.common.v1 import Payload

from durable_debate.sealing.keys import Key

Headers = Mapping[str, Payload]

HEADER = "debate-permit"

_passed_on: ContextVar[str | None] = ContextVar("passed_on", default=None)


@dataclass(frozen=True)
class Permit:
    id: str
    issued_at: int


class Permits:
    """Issues and checks permits. Each is for the facts that it was issued with, and no others."""

    def __init__(self, key: Key) -> None:
        self._key = key

    def added(self, headers: Headers, *facts: str) -> Headers:
        data = self.issue(*facts).encode()
        return {**headers, HEADER: Payload(metadata={"encoding": b"binary/plain"}, data=data)}

    def found(self, headers: Headers, *facts: str) -> Permit | None:
        data = headers[HEADER].data if HEADER in headers else b""
        return self.check(data.decode(errors="replace"), *facts)

    def issue(self, *facts: str) -> str:
        parts = [_passed_on.get() or secrets.token_hex(12), str(int(time.time()))]
        return ".".join([*parts, self._key.sign(*parts, *facts)])

    def check(self, text: str, *facts: str) -> Permit | None:
        *parts, signature = text.split(".")
        if hmac.compare_digest(signature.encode(), self._key.sign(*parts, *facts).encode()):
            return Permit(parts[0], int(parts[1]))
        return None


@contextmanager
def passing_on(permit: Permit) -> Iterator[None]:
    """Gives this permit's id to those that are issued inside, so that all admit only one run."""
    token = _passed_on.set(permit.id)
    try:
        yield
    finally:
        _passed_on.reset(token)


def to_start(workflow_id: str, workflow_type: str, by_run: str = "") -> tuple[str, ...]:
    """Returns the facts of a start. `by_run`: the parent, or the run that continues as new."""
    return "start", workflow_id, workflow_type, by_run


def to_run_an_activity(run_id: str) -> tuple[str, ...]:
    return "activity", run_id


def to_steer(workflow_id: str, handler: str) -> tuple[str, ...]:
    return "steer", workflow_id, handler


class ClientPermits(client.Interceptor):
    """Adds a permit to each start, signal and update that a client sends."""

    def __init__(self, permits: Permits) -> None:
        self._permits = permits

    def intercept_client(self, next: client.OutboundInterceptor) -> client.OutboundInterceptor:
        return _FromAClient(next, self._permits)


class _FromAClient(client.OutboundInterceptor):
    def __init__(self, next: client.OutboundInterceptor, permits: Permits) -> None:
        super().__init__(next)
        self._permits = permits

    async def start_workflow(
        self, input: client.StartWorkflowInput
    ) -> client.WorkflowHandle[Any, Any]:
        input.headers = self._permits.added(input.headers, *to_start(input.id, input.workflow))
        return await super().start_workflow(input)

    async def start_update_with_start_workflow(
        self, input: client.StartWorkflowUpdateWithStartInput
    ) -> client.WorkflowUpdateHandle[Any]:
        start, update = input.start_workflow_input, input.update_workflow_input
        start.headers = self._permits.added(start.headers, *to_start(start.id, start.workflow))
        update.headers = self._permits.added(update.headers, *to_steer(start.id, update.update))
        return await super().start_update_with_start_workflow(input)

    async def signal_workflow(self, input: client.SignalWorkflowInput) -> None:
        input.headers = self._permits.added(input.headers, *to_steer(input.id, input.signal))
        await super().signal_workflow(input)

    async def start_workflow_update(
        self, input: client.StartWorkflowUpdateInput
    ) -> client.WorkflowUpdateHandle[Any]:
        input.headers = self._permits.added(input.headers, *to_steer(input.id, input.update))
        return await super().start_workflow_update(input)
