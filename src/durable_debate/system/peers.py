"""Asks the operating system whether a loopback connection was made by the user who runs us."""

import functools
import ipaddress
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from durable_debate.system.ports import LOOPBACK

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_End = tuple[_Address, int]

_TABLES = Path("/proc/net")
_TABLE_READINGS = 3
"""The kernel lists sockets a page at a time, and can skip one while others open and close."""
_LSOF = "/usr/sbin/lsof"
_LSOF_SECONDS = 10


def is_own_connection(client: tuple[str, int], server: tuple[str, int]) -> bool:
    """Whether the client end of this loopback TCP connection belongs to this process's user.

    What is unknown is False, as for a client that has closed its socket. Root is another user
    like any other. A proxy counts as the user who runs it, whoever it speaks for.

    This blocks, on macOS for as long as a small program runs, so call it in a thread.
    """
    try:
        ends = _end(*client), _end(*server)
        if not all(address.is_loopback for address, _ in ends):
            return False
        if sys.platform == "linux":
            # WSL relays the connections of every Windows user through a process of root's.
            return not (_is_wsl() and os.geteuid() == 0) and _owner_in_proc(*ends) == os.geteuid()
        return sys.platform == "darwin" and _is_open_in_own_process(*ends)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return False


@functools.cache
def can_tell_owner() -> bool:
    """Whether `is_own_connection` would recognise this user's browser.

    In WSL the browser runs on Windows. Elsewhere a connection to ourselves shows whether it works.
    """
    if _is_wsl():
        return False
    try:
        with (
            socket.create_server((LOOPBACK, 0)) as listener,
            socket.create_connection(listener.getsockname()) as client,
        ):
            return is_own_connection(client.getsockname(), client.getpeername())
    except OSError:
        return False


def _is_wsl() -> bool:
    if sys.platform != "linux":
        return False
    return "microsoft" in os.uname().release.lower() or "WSL_DISTRO_NAME" in os.environ


def _end(host: str, port: int) -> _End:
    """Returns one end of a connection, with an IPv4-mapped address as plain IPv4."""
    address = ipaddress.ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address, port


def _owner_in_proc(client: _End, server: _End) -> int | None:
    """Returns the user id of the client's socket, from Linux's tables, if a process holds it."""
    # An IPv6 socket can connect to an IPv4 address, and is then listed with mapped addresses.
    tables = {"tcp": 4, "tcp6": 6} if client[0].version == 4 else {"tcp6": 6}
    for _ in range(_TABLE_READINGS):
        for name, version in tables.items():
            wanted = f": {_as_in_proc(client, version)} {_as_in_proc(server, version)} "
            with (_TABLES / name).open() as table:
                for row in table:
                    if wanted in row:
                        uid, _timeout, inode = row.split()[7:10]
                        # A closed socket has no inode, and shows user 0 whoever made it.
                        if inode != "0":
                            return int(uid)
    return None


def _as_in_proc(end: _End, version: int) -> str:
    """Spells an end as the tables do: in hexadecimal words of the machine's own byte order."""
    address, port = end
    if address.version < version:
        address = ipaddress.IPv6Address(f"::ffff:{address}")
    words = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", address.packed))
    return f"{words}:{port:04X}"


def _is_open_in_own_process(client: _End, server: _End) -> bool:
    """Whether lsof finds the client's socket among this user's processes, which needs no root."""
    listing = subprocess.run(
        [_LSOF, "-nPw", "-Fn", "-a", f"-u{os.geteuid()}", f"-iTCP:{client[1]}"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env={},
        timeout=_LSOF_SECONDS,
    )
    names = [line[1:] for line in listing.stdout.splitlines() if line[:1] == "n" and "->" in line]
    return any(_ends_in_lsof(name) == [client, server] for name in names)


def _ends_in_lsof(name: str) -> list[_End]:
    """Reads a name such as `[::1]:50000->[::1]:8765`."""
    ends = (end.rpartition(":") for end in name.split("->"))
    return [_end(host.strip("[]"), int(port)) for host, _, port in ends]
