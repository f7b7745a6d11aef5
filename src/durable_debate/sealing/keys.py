"""A secret key that seals bytes and signs facts, and the files that hold such keys."""

import hmac
import json
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from durable_debate.models.errors import BadInputError
from durable_debate.system.files import read_text

NONCE_BYTES = 12
_LEAST_CHARACTERS = 32


class Key:
    """Seals with AES-256-GCM and signs with HMAC-SHA256, each under a key of its own."""

    def __init__(self, secret: str) -> None:
        def derived(purpose: bytes) -> bytes:
            return hmac.digest(secret.encode(), purpose, "sha256")

        self.id = derived(b"id").hex()[:16]
        """Names the key without giving it away."""
        self._cipher, self._signing_key = AESGCM(derived(b"seal")), derived(b"sign")

    def seal(self, data: bytes, label: bytes) -> bytes:
        """Returns a nonce and the encrypted data. They open only with the same `label`."""
        nonce = secrets.token_bytes(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, label)

    def open(self, sealed: bytes, label: bytes) -> bytes | None:
        """Returns the data, or None if it was not sealed with this key and label."""
        try:
            return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], label)
        except (InvalidTag, ValueError):
            return None

    def sign(self, *facts: str) -> str:
        return hmac.digest(self._signing_key, json.dumps(facts).encode(), "sha256").hex()


def new_secret() -> str:
    return secrets.token_hex(32)


def read_keys(path: Path) -> list[Key]:
    """Reads a file with one key on each line. A line that starts with `#` is a comment."""
    stripped = map(str.strip, read_text(path).splitlines())
    lines = [line for line in stripped if line and not line.startswith("#")]
    if not lines or any(len(line) < _LEAST_CHARACTERS or len(line.split()) > 1 for line in lines):
        raise BadInputError(
            f"{path} should hold a random key of {_LEAST_CHARACTERS} or more characters on each "
            "line, with no space in it. `openssl rand -hex 32` makes one."
        )
    return [Key(line) for line in lines]
