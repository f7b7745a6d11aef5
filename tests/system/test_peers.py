"""Whose loopback connection it is, asked of the real kernel and of the real lsof."""

import os
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from durable_debate.system import peers
from durable_debate.system.peers import can_tell_owner, is_own_connection
from support.homes import PATIENCE
from support.other_user import OtherUser


@pytest.fixture(params=sorted({sys.platform, "darwin"}))
def system(request, monkeypatch):
    """The way of macOS is tried on Linux too, whose lsof has the same options and output."""
    if request.param != sys.platform:
        if not (lsof := shutil.which("lsof", path="/usr/bin:/usr/sbin")):
            pytest.skip("lsof is not installed")
        monkeypatch.setattr(peers, "_LSOF", lsof)
        monkeypatch.setattr(peers, "sys", SimpleNamespace(platform=request.param))


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        yield listener


@pytest.fixture
def can_tell():
    return can_tell_owner.__wrapped__


def is_own(accepted):
    return is_own_connection(accepted.getpeername()[:2], accepted.getsockname()[:2])


@pytest.mark.parametrize(
    ("listens_on", "connects_to"),
    [
        ("127.0.0.1", "127.0.0.1"),
        ("127.0.0.1", "::ffff:127.0.0.1"),
        ("::ffff:127.0.0.1", "127.0.0.1"),
        ("::1", "::1"),
    ],
)
def test_our_own_connection_is_recognised(system, listens_on, connects_to):
    is_ipv6 = ":" in listens_on
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    with (
        socket.create_server((listens_on, 0), family=family, dualstack_ipv6=is_ipv6) as listener,
        socket.create_connection((connects_to, listener.getsockname()[1])),
        listener.accept()[0] as accepted,
    ):
        assert is_own(accepted)


def test_another_users_connection_is_not_ours_while_open_or_once_closed(system, listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with OtherUser() as other, other.popen("curl", "-s", url, stdout=subprocess.DEVNULL) as curl:
        accepted, client = listener.accept()
        with accepted:
            assert accepted.recv(1000).startswith(b"GET")
            assert not is_own(accepted)
            curl.kill()
            curl.wait()
            # Linux now lists the socket as root's, who runs this test.
            assert not is_own_connection(client, listener.getsockname())


def test_both_ends_must_match(system, listener):
    host, port = listener.getsockname()
    with socket.create_connection((host, port)) as client:
        own = client.getsockname()
        assert is_own_connection(own, (host, port))
        assert not is_own_connection(own, (host, port - 1))
        assert not is_own_connection(own, ("127.0.0.2", port))
        assert not is_own_connection(("127.0.0.2", own[1]), (host, port))
        assert not is_own_connection(("no address", own[1]), (host, port))


def test_no_user_is_trusted_but_the_owner_not_even_root(system, listener, monkeypatch):
    with socket.create_connection(listener.getsockname()), listener.accept()[0] as accepted:
        another = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: another)
        assert not is_own(accepted)


def test_the_owner_can_be_told_here(system, can_tell):
    assert can_tell()


def test_the_owner_cannot_be_told_on_an_unknown_system(monkeypatch, can_tell):
    monkeypatch.setattr(peers, "sys", SimpleNamespace(platform="freebsd14"))
    assert not can_tell()


def test_the_owner_cannot_be_told_without_the_tables(monkeypatch, tmp_path, can_tell):
    monkeypatch.setattr(peers, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr(peers, "_TABLES", tmp_path)
    assert not can_tell()


@pytest.mark.skipif(sys.platform != "linux", reason="WSL is Linux")
def test_in_wsl_a_connection_of_roots_may_be_any_windows_users(listener, monkeypatch, can_tell):
    monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    with socket.create_connection(listener.getsockname()), listener.accept()[0] as accepted:
        assert is_own(accepted) == (os.geteuid() != 0)
    assert not can_tell()
