"""A shared store whose texts are encrypted with the codec of the config's `[encryption]`."""

import asyncio
import base64
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from durable_debate.models.errors import DamagedTextError, DebateError
from durable_debate.settings import Settings
from durable_debate.storage.blobs import BlobEntry, ListedBlobs

# Temporal's SDK is slow to load, and a store that is not sealed needs none of it.
if TYPE_CHECKING:
    from temporalio.converter import PayloadCodec

T = TypeVar("T")

_MARK = "\0debate-sealed-1\n"
"""Starts a sealed text. The rest is Temporal's `Payloads`, as the codec made them, in base64."""
_PLAIN = b"binary/plain"


class SealedBlobs:
    """Seals what it writes, if the config asks for that. Texts from before then still open."""

    def __init__(self, blobs: ListedBlobs, settings: Settings) -> None:
        self._blobs, self._settings, self.is_remote = blobs, settings, blobs.is_remote

    @cached_property
    def _codec(self) -> "PayloadCodec | None":
        from durable_debate.sealing.codec import configured_codec

        return configured_codec(self._settings.encryption)

    def read(self, key: str) -> str | None:
        text = self._blobs.read(key)
        if text is None or not text.startswith(_MARK):
            return text
        from google.protobuf.message import DecodeError
        from temporalio.api.common.v1 import Payloads

        where = f"{self._settings.store}/{key}"
        try:
            sealed = Payloads.FromString(base64.b64decode(text.removeprefix(_MARK))).payloads
        except (ValueError, DecodeError):
            raise DamagedTextError(f"{where} is damaged.") from None
        if self._codec and sealed:
            with suppress(Exception):  # The user's own codec can raise anything for a wrong key.
                (opened, *_) = _wait_for(self._codec.decode(sealed))
                if opened.metadata.get("encoding") == _PLAIN:
                    return opened.data.decode()
        raise DebateError(
            f"{where} is sealed with a key that is not set here, or is damaged. Give "
            f"{self._settings.config_path} the workers' [encryption]."
        )

    def write(self, key: str, text: str, *, sync: bool = True) -> None:
        if self._settings.seals_store and self._codec:
            from temporalio.api.common.v1 import Payload, Payloads

            plain = Payload(metadata={"encoding": _PLAIN}, data=text.encode())
            sealed = Payloads(payloads=_wait_for(self._codec.encode([plain])))
            text = _MARK + base64.b64encode(sealed.SerializeToString()).decode()
        self._blobs.write(key, text, sync=sync)

    def has(self, key: str) -> bool:
        return self._blobs.has(key)

    def remove(self, key: str) -> None:
        self._blobs.remove(key)

    def remove_folder(self, folder: str) -> None:
        self._blobs.remove_folder(folder)

    def folders(self) -> list[str]:
        return self._blobs.folders()

    def entries(self, folder: str) -> list[BlobEntry]:
        return self._blobs.entries(folder)


def _wait_for(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, _codec_loop()).result()


@cache
def _codec_loop() -> asyncio.AbstractEventLoop:
    """Returns a loop in a thread of its own. A codec is async, and a store's methods block."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="debate-store-codec", daemon=True).start()
    return loop
