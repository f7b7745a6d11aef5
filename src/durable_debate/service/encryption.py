"""Gives a Temporal client the encryption that its server needs: the local seal, or the config's."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from temporalio.client import Client, ClientConfig
from temporalio.converter import DataConverter, PayloadCodec
from temporalio.plugin import SimplePlugin
from temporalio.worker import ReplayerConfig, WorkerConfig

from durable_debate.models.errors import BadInputError
from durable_debate.sealing.admission import Admission, Ledger
from durable_debate.sealing.codec import SealingCodec, configured_codec
from durable_debate.sealing.keys import read_keys
from durable_debate.sealing.permits import PermitInterceptor, Permits
from durable_debate.sealing.refusing import with_codec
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
        converter = config["data_converter"]
        if _is_local_seal(converter.payload_codec):
            return config
        codec = converter.payload_codec or configured_codec(self._settings.encryption)
        if self._folder.is_sealed_at(config["service_client"].config.target_host):
            codec = seal = local_codec(self._folder, codec)
            exempt = self._folder.unsealed_runs().workflow_ids
            permits = PermitInterceptor(Permits(seal.keys[0]), exempt)
            config["interceptors"] = [*config["interceptors"], permits]
        if codec and codec is not converter.payload_codec:
            config["data_converter"] = with_codec(converter, codec)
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
        """Has a worker on the local service run these activities only for the owner."""
        client = config["client"]
        codec = client.data_converter.payload_codec
        is_local = self._folder.is_sealed_at(client.service_client.config.target_host)
        is_missing = not codec and self._settings.encryption.is_on
        if is_missing or (is_local and not _is_local_seal(codec)):
            raise BadInputError(
                "this worker's client would not seal its payloads. Give it "
                "`plugins=[EncryptionPlugin()]`, from durable_debate."
            )
        if is_local:
            key, ledger = read_keys(self._folder.key)[0], Ledger(self._folder.ledger)
            exempt = self._folder.unsealed_runs().workflow_ids
            admission = Admission(key, ledger, exempt, activities)
            config["interceptors"] = [*config.get("interceptors", ()), admission]
        return config


def with_encryption(client: Client, settings: Settings) -> Client:
    """Returns a client like this one, with the same connection, that seals as it should."""
    config = client.config()
    config["plugins"] = [*config["plugins"], EncryptionPlugin(settings)]
    return Client(**config)


def local_codec(folder: ServiceFolder, inner: PayloadCodec | None) -> SealingCodec:
    """Returns the codec of a home's local service. `inner`: one that the user has besides."""
    unsealed = set(folder.unsealed_runs().workflow_ids.values())
    return SealingCodec(read_keys(folder.key), unsealed.__contains__, binds=True, inner=inner)


def _is_local_seal(codec: PayloadCodec | None) -> bool:
    return isinstance(codec, SealingCodec) and codec.binds
