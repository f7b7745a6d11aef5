"""Gives a Temporal client the encryption that its server needs: the local seal, or the config's."""

from temporalio.client import Client, ClientConfig
from temporalio.converter import PayloadCodec

from durable_debate.records.deletions import digest_of
from durable_debate.sealing.codec import SealingCodec, configured_codec
from durable_debate.sealing.keys import read_keys
from durable_debate.sealing.permits import ClientPermits, Permits
from durable_debate.sealing.refusing import with_codec
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings


def with_encryption(client: Client, settings: Settings) -> Client:
    """Returns a client like this one, with the same connection, that seals as it should."""
    config = client.config(active_config=True)
    config["plugins"] = []  # They have been applied.
    return Client(**encrypted(config, settings))


def encrypted(config: ClientConfig, settings: Settings) -> ClientConfig:
    """Adds the codec to a client's config. One that it has takes the place of the settings'."""
    converter, folder = config["data_converter"], ServiceFolder(settings.home)
    if local_seal_in(converter.payload_codec):
        return config
    codec = converter.payload_codec or configured_codec(settings.encryption)
    if folder.is_sealed_at(config["service_client"].config.target_host):
        codec = seal = local_codec(folder, codec)
        config["interceptors"] = [*config["interceptors"], ClientPermits(Permits(seal.keys[0]))]
    if codec and codec is not converter.payload_codec:
        config["data_converter"] = with_codec(converter, codec)
    return config


def local_codec(folder: ServiceFolder, inner: PayloadCodec | None) -> SealingCodec:
    """Returns the codec of a home's local service. `inner`: one that the user has besides."""
    unsealed = set(folder.unsealed_runs().runs.values())

    def was_unsealed(workflow_id: str) -> bool:
        return digest_of(workflow_id) in unsealed

    return SealingCodec(read_keys(folder.key), was_unsealed, binds_to_workflow=True, inner=inner)


def local_seal_in(codec: PayloadCodec | None) -> SealingCodec | None:
    """Returns the codec if it is that of a local service."""
    return codec if isinstance(codec, SealingCodec) and codec.binds_to_workflow else None
