"""The plugin that lets a program's own Temporal client and workers take part in sealed debates."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from temporalio.client import ClientConfig
from temporalio.converter import DataConverter
from temporalio.plugin import SimplePlugin
from temporalio.worker import ReplayerConfig, WorkerConfig

from durable_debate.models.errors import BadInputError
from durable_debate.sealing.admission import Admission
from durable_debate.sealing.codec import SealingCodec, configured_codec
from durable_debate.sealing.keys import read_keys
from durable_debate.sealing.ledger import Ledger
from durable_debate.sealing.permits import Permits
from durable_debate.sealing.workflow_permits import WorkflowPermits
from durable_debate.service.encryption import encrypted, local_seal_in
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings


class EncryptionPlugin(SimplePlugin):
    """Give it to `Client.connect(plugins=[...])`, and that client can start and read debates.

    On this home's local service it seals payloads with the home's key. On any other server it
    applies the config's `[encryption]`. A codec that the client already has takes the place of
    the config's. `DebatePlugin` includes it.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__("durable_debate.EncryptionPlugin")
        self._settings = settings or Settings()
        self._folder = ServiceFolder(self._settings.home)

    def configure_client(self, config: ClientConfig) -> ClientConfig:
        return encrypted(config, self._settings)

    def configure_worker(self, config: WorkerConfig) -> WorkerConfig:
        """Has the worker's workflows issue and check permits, if it is on the local service."""
        seal = local_seal_in(config["client"].data_converter.payload_codec)
        interceptors = config.get("interceptors", ())
        if seal and not any(isinstance(one, WorkflowPermits) for one in interceptors):
            exempt = self._folder.unsealed_runs().runs
            config["interceptors"] = [*interceptors, WorkflowPermits(Permits(seal.keys[0]), exempt)]
        return config

    def configure_replayer(self, config: ReplayerConfig) -> ReplayerConfig:
        """Lets it open any history of this home's service, or of the config's cluster."""
        converter = config.get("data_converter") or DataConverter.default
        codec = converter.payload_codec or configured_codec(self._settings.encryption)
        if self._folder.key.exists():
            keys = read_keys(self._folder.key)
            codec = SealingCodec(keys, lambda workflow_id: True, inner=codec)
        config["data_converter"] = replace(converter, payload_codec=codec)
        return config

    def guard(
        self, config: WorkerConfig, activities: Collection[Callable[..., Any]]
    ) -> WorkerConfig:
        """Configures a worker that has these activities, which are for the owner alone."""
        client = config["client"]
        codec = client.data_converter.payload_codec
        seal = local_seal_in(codec)
        is_local = self._folder.is_sealed_at(client.service_client.config.target_host)
        if (is_local and not seal) or (self._settings.encryption.is_on and not codec):
            raise BadInputError(
                "this worker's client would not seal its payloads. Give it "
                "`plugins=[EncryptionPlugin()]`, from durable_debate."
            )
        if is_local and seal:
            exempt, ledger = self._folder.unsealed_runs().runs, Ledger(self._folder.ledger)
            admission = Admission(seal.keys[0], ledger, exempt, activities)
            config["interceptors"] = [*config.get("interceptors", ()), admission]
        return self.configure_worker(config)
