"""Ports on the loopback interface."""

import socket
from collections.abc import Container

LOOPBACK = "127.0.0.1"
HIGHEST_PORT = 65_535
UI_PORT_OFFSET = 1000
"""Temporal's development server puts its UI this far above its own port."""


def free_port(preferred: int = 0, *, but_not: Container[int] = ()) -> int:
    """Returns the preferred port if it is free, else any that is."""
    while True:
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((LOOPBACK, preferred))
            except OSError:
                if not preferred:
                    raise
            else:
                if (port := int(probe.getsockname()[1])) not in but_not:
                    return port
        preferred = 0


def is_loopback(host: str | None) -> bool:
    return host in ("localhost", LOOPBACK, "::1")


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True
