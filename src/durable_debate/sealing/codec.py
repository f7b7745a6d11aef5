"""The payload codec that seals with our keys, and the codec that the config asks for."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from temporalio.api.common.v1 import Payload
from temporalio.converter import (
    NexusSerializationContext,
    PayloadCodec,
    SerializationContext,
    WithSerializationContext,
)

from durable_debate.models.errors import BadInputError
from durable_debate.sealing.keys import Key, read_keys
from durable_debate.settings import Encryption

SEALED = b"binary/debate-sealed"
REFUSED = b"binary/debate-refused"
"""The encoding of the empty payload that takes the place of one that may not be used."""
ANY_WORKFLOW = "*"
"""What the codec endpoint seals for, as Temporal's CLI and UI do not name the workflow."""

_KEY_ID, _WORKFLOW_ID = "key-id", "workflow-id"
_NEXUS = "nexus:"
"""What a Nexus call's payloads are sealed for, so that they cannot pass for a workflow's."""


@dataclass(frozen=True)
class SealingCodec(PayloadCodec, WithSerializationContext):
    """Seals payloads, and marks as refused any that it cannot open.

    It never raises for such a payload. That would fail each task of a workflow for good, so one
    stray signal would block a debate. `refusing.py` raises where the value is needed.
    """

    keys: Sequence[Key]
    """The first key encrypts. Any of them can decrypt."""
    accepts_unsealed: Callable[[str], bool]
    """Whether the workflow with this id may hold payloads that are not sealed."""
    binds_to_workflow: bool = False
    """Whether a payload opens only in the workflow that it was sealed for."""
    inner: PayloadCodec | None = None
    """The user's own codec, which sees the plain payloads."""
    workflow_id: str = ""
    is_for_nexus: bool = False

    def with_context(self, context: SerializationContext) -> Self:
        inner = self.inner
        if isinstance(inner, WithSerializationContext):
            inner = inner.with_context(context)
        return replace(
            self,
            inner=inner,
            workflow_id=getattr(context, "workflow_id", None) or "",
            is_for_nexus=isinstance(context, NexusSerializationContext),
        )

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        if self.inner:
            payloads = await self.inner.encode(payloads)
        return [self._sealed(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        opened = [self._opened(payload) for payload in payloads]
        if self.inner and not any(map(is_refused, opened)):
            return await self.inner.decode(opened)
        return opened

    def _sealed(self, payload: Payload) -> Payload:
        sealed_for = _NEXUS if self.is_for_nexus else self.workflow_id
        key, label = self.keys[0], sealed_for.encode() if self.binds_to_workflow else b""
        metadata = {"encoding": SEALED, _KEY_ID: key.id.encode()}
        if label:
            metadata[_WORKFLOW_ID] = label
        return Payload(metadata=metadata, data=key.seal(payload.SerializeToString(), label))

    def _opened(self, payload: Payload) -> Payload:
        key_id = payload.metadata.get(_KEY_ID, b"")
        if not (key := next((key for key in self.keys if key.id.encode() == key_id), None)):
            if payload.metadata.get("encoding") == SEALED and not self.inner:
                return _refused()  # Its key is unknown, and there is no inner codec to try.
            return payload if self.accepts_unsealed(self.workflow_id) else _refused()
        label = payload.metadata.get(_WORKFLOW_ID, b"")
        allowed = (b"", ANY_WORKFLOW.encode(), self.workflow_id.encode())
        if self.binds_to_workflow and self.workflow_id and label not in allowed:
            return _refused()
        data = key.open(payload.data, label)
        return _refused() if data is None else Payload.FromString(data)


def is_refused(payload: Payload) -> bool:
    return payload.metadata.get("encoding") == REFUSED


def was_sealed_by_endpoint(payload: Payload, key: Key) -> bool:
    """Whether the codec endpoint sealed this payload."""
    return key.open(payload.data, ANY_WORKFLOW.encode()) is not None


def configured_codec(encryption: Encryption) -> PayloadCodec | None:
    """Returns the codec that `[encryption]` asks for, if it asks for one."""
    own = _load(encryption.codec) if encryption.codec else None
    if not encryption.key_file:
        return own
    keys = read_keys(encryption.key_file)
    return SealingCodec(keys, lambda workflow_id: encryption.accept_unsealed, inner=own)


def _load(name: str) -> PayloadCodec:
    """Returns the codec of this name, or the one that a class or function of this name makes."""
    try:
        found = pkgutil.resolve_name(name)
        codec = found() if callable(found) else found
    except Exception as error:  # It is the user's code, which can raise anything.
        raise BadInputError(f"encryption.codec: {name} cannot be loaded: {error!r}") from None
    if not isinstance(codec, PayloadCodec):
        raise BadInputError(f"encryption.codec: {name} does not give a Temporal PayloadCodec.")
    return codec


def _refused() -> Payload:
    return Payload(metadata={"encoding": REFUSED})
