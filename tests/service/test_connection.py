"""Temporal's own settings, as they reach a server on the loopback interface."""

import asyncio
import datetime
import socket
import ssl
from contextlib import closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hpack.huffman import HuffmanEncoder
from hpack.huffman_constants import REQUEST_CODES, REQUEST_CODES_LENGTH

from support.fleet import Fleet
from support.homes import says


def certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "cert").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return folder / "cert", folder / "key"


@pytest.fixture
async def behind_tls(temporal, tmp_path):
    """The shared server behind a TLS proxy: its port, its certificate, and all it was sent."""
    cert, key = certificate(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    context.set_alpn_protocols(["h2"])
    sent = bytearray()

    async def copy(reader, writer, log):
        while data := await reader.read(65_536):
            log.extend(data)
            writer.write(data)
        writer.close()

    async def relay(reader, writer):
        host, port = temporal.service_client.config.target_host.split(":")
        back, forth = await asyncio.open_connection(host, port)
        copies = copy(reader, forth, sent), copy(back, writer, bytearray())
        await asyncio.gather(*copies, return_exceptions=True)

    server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    yield server.sockets[0].getsockname()[1], cert, sent
    server.close()


async def test_a_profile_with_tls_and_an_api_key_selects_the_cluster(
    shared_home, temporal, behind_tls, tmp_path
):
    port, cert, sent = behind_tls
    fleet = Fleet(tmp_path, temporal.service_client.config.target_host, shared_home)
    client = fleet.home()
    del client.env["TEMPORAL_ADDRESS"]
    (tmp_path / "temporal.toml").write_text(
        f'[profile.prod]\naddress = "127.0.0.1:{port}"\napi_key = "made-up"\n'
        f'tls = {{ server_ca_cert_path = "{cert}", server_name = "localhost" }}\n'
    )
    env = {
        "TEMPORAL_CONFIG_FILE": str(tmp_path / "temporal.toml"),
        "TEMPORAL_PROFILE": "prod",
    }
    agent = shared_home.script({"*": says("yes")}).agent

    with closing(fleet):
        fleet.worker(fleet.home())
        record = await asyncio.to_thread(client.json, "Q?", "-a", agent, env=env)

    assert record["answer"] == "yes"
    assert not (client.path / "service").exists()
    assert huffman("Bearer made-up") in sent


def huffman(header_value):
    """A header's value as HTTP/2 sends it."""
    return HuffmanEncoder(REQUEST_CODES, REQUEST_CODES_LENGTH).encode(header_value.encode())


def test_a_cluster_that_is_not_there_is_named(home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        run = home.debate("Q?", env={"TEMPORAL_ADDRESS": address}, code=1)

    assert f"cannot reach Temporal at {address}" in run.err
