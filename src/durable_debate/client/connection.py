"""Finds Temporal: the cluster that its own settings name, else the local service."""

import asyncio
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

from temporalio.client import Client, RetryConfig
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import Runtime

from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.messages import coded
from durable_debate.rpc.runtime import runtime
from durable_debate.service.encryption import with_encryption
from durable_debate.service.local import LocalService, Tell
from durable_debate.settings import Settings
from durable_debate.system.files import require_room
from durable_debate.system.ports import UI_PORT_OFFSET, is_listening, is_loopback


class Connection:
    def __init__(
        self,
        settings: Settings,
        tell: Tell,
        client: Client | None = None,
        metrics: str | None = None,
    ) -> None:
        """`client`: the caller's own. `metrics`: see `runtime`."""
        self._settings, self._metrics = settings, metrics
        self._given = self._client = client and with_encryption(client, settings)
        self.local = LocalService(settings, tell)

    @cached_property
    def _cluster(self) -> ClientConnectConfig:
        try:
            return ClientConfig.load_client_connect_config(override_env_vars=self._settings.env)
        except (RuntimeError, OSError, ValueError) as error:
            raise BadInputError(f"Temporal's settings cannot be read: {error}") from None

    @property
    def is_local(self) -> bool:
        return not self._given and not self._cluster.get("target_host")

    @property
    def is_stopped(self) -> bool:
        return self.is_local and not self.local.folder.is_alive()

    @property
    def address(self) -> str:
        if self._given:
            return self._given.service_client.config.target_host
        return self._cluster.get("target_host") or self.local.folder.read().address

    @property
    def ui_url(self) -> str | None:
        if self.is_local:
            return self.local.folder.read().ui_url
        if configured := self._settings.file.service.ui_url:
            return configured.rstrip("/")
        host, _, port = self.address.rpartition(":")
        if host.endswith((".tmprl.cloud", ".temporal.io")):
            return "https://cloud.temporal.io"
        if not (is_loopback(host) and port.isdigit()):
            return None
        ui_port = int(port) + UI_PORT_OFFSET  # It may be `temporal server start-dev`.
        return f"http://{host}:{ui_port}" if is_listening(host, ui_port) else None

    @property
    def worker_hint(self) -> str:
        if self.is_local:
            try:
                require_room(self._settings.home)
            except DebateError as error:
                return f"It seems that {error}"
            return f"The worker's log is {self.local.folder.log}."
        return "`debate worker` starts one."

    def link(self, workflow_id: str, run_id: str) -> str | None:
        if not (url := self.ui_url):
            return None
        namespace = self._given.namespace if self._given else self._cluster.get("namespace")
        namespace = namespace if namespace and not self.is_local else "default"
        return f"{url}/namespaces/{namespace}/workflows/{quote(workflow_id, safe='')}/{run_id}"

    async def client(
        self, *, fresh_for: Collection[str] = (), protect_open_debates: bool = True
    ) -> Client:
        """Starts the local service if need be: see `LocalService.ensure`."""
        if self.is_local:
            await self.local.ensure(fresh_for=fresh_for, protect_open_debates=protect_open_debates)
        return await self._connect()

    async def client_if_up(self) -> Client | None:
        if self.is_local and not self.local.folder.ready():
            return None
        with suppress(DebateError):
            return await self._connect()
        return None

    async def recover(self) -> Client:
        """Reconnects. It restarts a local service that crashed, but not one that was stopped."""
        folder = self.local.folder
        if self.is_local:
            async with folder.changing():
                if folder.read().phase == "stopped":
                    raise DebateError(
                        "the local service was stopped, so the debate is paused. To resume it, use "
                        + coded("watch", "`debate watch last`", debate_id="last")
                        + "."
                    )
        return await self.client()

    async def _connect(self) -> Client:
        address = self.address
        if self._client and self._client.service_client.config.target_host == address:
            return self._client
        if self.is_local:
            client = await _connect_locally(address, runtime(self._metrics))
            self._client = with_encryption(client, self._settings)
            return self._client
        options: dict[str, Any] = {**self._cluster, "runtime": runtime(self._metrics)}
        try:
            client = await Client.connect(**options)
        except (RuntimeError, ValueError) as error:
            # The SDK's message is a nest of Rust structs, with the plain words last.
            *_, cause = re.findall(r'"([^"]+)"', str(error)) or [error]
            raise DebateError(
                f"cannot reach Temporal at {address}: {cause}. Start it, or unset "
                "TEMPORAL_ADDRESS (and any Temporal profile) to use the local service."
            ) from None
        self._client = with_encryption(client, self._settings)
        return self._client


async def _connect_locally(address: str, runtime: Runtime) -> Client:
    """Connects with retries, because the supervisor may be restarting the server."""
    briefly = RetryConfig(max_elapsed_time_millis=2000)  # Then see whether the supervisor is alive.
    for _ in range(50):
        with suppress(RuntimeError):
            return await Client.connect(address, runtime=runtime, retry_config=briefly)
        await asyncio.sleep(0.2)
    raise DebateError(f"the local Temporal server at {address} does not answer. Try `debate down`.")
