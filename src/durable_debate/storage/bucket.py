"""The store in S3, or any server that speaks its protocol."""

import errno
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from durable_debate.models.errors import BadInputError
from durable_debate.storage.blobs import BlobEntry, stored_text

_VARIABLES = (
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("AWS_REGION", "AWS_ENDPOINT_URL"),
)


class Bucket:
    is_remote = True

    def __init__(self, url: str, env: Mapping[str, str]) -> None:
        """The library reads the process's variables itself. These may come from `.env` too."""
        self._url = url
        config: Any = {name.lower(): env[name] for name in _VARIABLES if env.get(name)}
        try:
            self._store = S3Store.from_url(
                url,
                config=config,
                client_options={"allow_http": True},
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
            )
        except (BaseError, ValueError) as error:
            raise BadInputError(f"DEBATE_STORE {url} cannot be used: {_cause(error)}") from None

    def read(self, key: str) -> str | None:
        with self._as_os_errors(), suppress(FileNotFoundError):
            return stored_text(bytes(self._store.get(key).bytes()), f"{self._url}/{key}")
        return None

    def has(self, key: str) -> bool:
        with self._as_os_errors(), suppress(FileNotFoundError):
            return bool(self._store.head(key))
        return False

    def write(self, key: str, text: str, *, sync: bool = True) -> None:
        with self._as_os_errors():
            self._store.put(key, text.encode(), use_multipart=False)

    def remove(self, key: str) -> None:
        with self._as_os_errors():
            self._store.delete(key)

    def remove_folder(self, folder: str) -> None:
        with self._as_os_errors():
            self._store.delete([f"{folder}/{entry.name}" for entry in self.entries(folder)])

    def folders(self) -> list[str]:
        with self._as_os_errors():
            return list(self._store.list_with_delimiter()["common_prefixes"])

    def entries(self, folder: str) -> list[BlobEntry]:
        with self._as_os_errors():
            found = self._store.list(folder).collect()
        return [
            BlobEntry(one["path"].rpartition("/")[2], one["size"], one["last_modified"].timestamp())
            for one in found
        ]

    @contextmanager
    def _as_os_errors(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            # The second argument is what watchers are shown, so it is short and stays the same.
            advice = "S3 did not answer, or refused. Check DEBATE_STORE and the AWS_ variables"
            raise OSError(errno.EIO, advice, _cause(error)) from None


def _cause(error: Exception) -> str:
    """Returns the start of the library's message. The rest is a dump of Rust structs."""
    return " ".join(str(error).partition("Debug source")[0].split())[:400]
