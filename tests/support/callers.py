"""Hosts that have none of our workflows or activities, and the namespaces that they call from."""

import secrets
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.api.nexus.v1 import EndpointSpec, EndpointTarget
from temporalio.api.operatorservice.v1 import CreateNexusEndpointRequest
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker


def new_name():
    return f"test-{secrets.token_hex(4)}"


@workflow.defn
class CallsNexus:
    """Knows only names and plain JSON, like a workflow in another language."""

    @workflow.run
    async def run(
        self, endpoint: str, input: Any, seconds: float | None = None, headers: dict | None = None
    ) -> dict:
        service = workflow.create_nexus_client(service="durable-debate", endpoint=endpoint)
        timeout = timedelta(seconds=seconds) if seconds else None
        return await service.execute_operation(
            "run", input, schedule_to_close_timeout=timeout, headers=headers
        )


@asynccontextmanager
async def hosting(client, host, *, sandboxed=False):
    """Runs a worker for this workflow alone. Yields a function that starts it."""
    options = {} if sandboxed else {"workflow_runner": UnsandboxedWorkflowRunner()}
    queue = new_name()

    async def start(*arguments, id=None):
        return await client.start_workflow(
            host.run, args=arguments, id=id or new_name(), task_queue=queue
        )

    async with Worker(client, task_queue=queue, workflows=[host], build_id="host", **options):
        yield start


async def in_a_new_namespace(client):
    """Returns a client like this one, for a namespace that it creates."""
    request = RegisterNamespaceRequest(namespace=new_name())
    request.workflow_execution_retention_period.FromTimedelta(timedelta(days=1))
    await client.workflow_service.register_namespace(request)
    return Client(**client.config() | {"namespace": request.namespace})


async def new_endpoint(client, task_queue, name=None):
    """Returns the name of a Nexus endpoint that leads to a queue in the client's namespace."""
    worker = EndpointTarget.Worker(namespace=client.namespace, task_queue=task_queue)
    spec = EndpointSpec(name=name or new_name(), target=EndpointTarget(worker=worker))
    await client.operator_service.create_nexus_endpoint(CreateNexusEndpointRequest(spec=spec))
    return spec.name


def causes(error):
    """Returns an error and all that led to it."""
    return [error, *causes(error.__cause__)] if error else []
