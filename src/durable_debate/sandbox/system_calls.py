"""The seccomp filter that bubblewrap applies. It bars what no namespace keeps apart.

That is the kernel's keyring, and the sockets from a virtual machine to its host. io_uring is
barred too, since it can open a socket without the call for that.
"""

import errno
import platform
import struct
from typing import NamedTuple

from durable_debate.models.errors import BadInputError


class _Processor(NamedTuple):
    """Its id in the kernel's audit.h, and its numbers for system calls."""

    id: int
    socket: int
    keyring: tuple[int, int, int]
    """add_key, request_key and keyctl."""


_PROCESSORS = {
    "x86_64": _Processor(0xC000003E, 41, (248, 249, 250)),
    "aarch64": _Processor(0xC00000B7, 198, (217, 218, 219)),
}
_IO_URING_SETUP, _AF_VSOCK, _FIRST_X32_CALL = 425, 40, 0x40000000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _PROCESSOR, _FIRST_ARGUMENT = 0, 4, 16
"""Offsets in the kernel's `seccomp_data`."""
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS


def system_call_filter() -> bytes:
    """Returns the filter as a BPF program. It bars 32-bit programs, whose calls differ."""
    if not (processor := _PROCESSORS.get(platform.machine())):
        raise BadInputError(f"the sandbox runs only on x64 and arm64, not on {platform.machine()}.")
    refuse, allow = _step(_RETURN, _REFUSE), _step(_RETURN, _ALLOW)

    def refused_if(test: int, value: int) -> bytes:
        return _step(test, value, skip_if_not=1) + refuse

    return b"".join(
        [
            _step(_LOAD, _PROCESSOR),
            _step(_IF_EQUAL, processor.id, skip_if_so=1) + refuse,
            _step(_LOAD, _CALL),
            refused_if(_IF_AT_LEAST, _FIRST_X32_CALL),
            *(refused_if(_IF_EQUAL, call) for call in (*processor.keyring, _IO_URING_SETUP)),
            _step(_IF_EQUAL, processor.socket, skip_if_so=1) + allow,
            _step(_LOAD, _FIRST_ARGUMENT),
            refused_if(_IF_EQUAL, _AF_VSOCK),
            allow,
        ]
    )


def _step(code: int, value: int, *, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_so, skip_if_not, value)
