"""`[encryption]` on a cluster: a key or the user's own codec, for Temporal and the store."""

import asyncio
import secrets
from pathlib import Path

import pytest
from temporalio.client import Client

from support.fleet import Fleet
from support.homes import says, until

LONG = "zqfile " * 50_000
OWN_CODEC = """
import zlib
from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec

class Packing(PayloadCodec):
    async def encode(self, payloads):
        packed = [zlib.compress(payload.SerializeToString())[::-1] for payload in payloads]
        return [Payload(metadata={"encoding": b"binary/packed"}, data=data) for data in packed]

    async def decode(self, payloads):
        return [Payload.FromString(zlib.decompress(payload.data[::-1])) for payload in payloads]
"""


@pytest.fixture
def fleet(tmp_path, temporal, shared_home):
    fleet = Fleet(tmp_path, temporal.service_client.config.target_host, shared_home)
    (tmp_path / "our_codec.py").write_text(OWN_CODEC)
    fleet.env |= {"DEBATE_STORE": str(tmp_path / "store"), "PYTHONPATH": str(tmp_path)}
    yield fleet
    fleet.close()


def with_keys(fleet, *keys, more=""):
    home = fleet.home(f'[encryption]\nkey_file = "debate.key"\n{more}')
    (home.path / "debate.key").write_text(
        "\r\n".join([f"# {secrets.token_hex(20)}", *keys]) + "\r\n\r\n"
    )
    return home


def sealed_home(fleet, way, key):
    own = '[encryption]\ncodec = "our_codec:Packing"'
    return with_keys(fleet, key) if way == "key" else fleet.home(own)


def in_the_store(fleet):
    files = Path(fleet.env["DEBATE_STORE"]).rglob("*")
    return b"".join(bytes(file) + file.read_bytes() for file in files if file.is_file())


def in_temporal(fleet):
    async def read():
        client = await Client.connect(fleet.env["TEMPORAL_ADDRESS"])
        runs = client.list_workflows(f"TaskQueue = '{fleet.queue}' AND WorkflowType = 'Debate'")
        histories = [history async for history in runs.map_histories()]
        return b"".join(e.SerializeToString() for history in histories for e in history.events)

    return asyncio.run(read())


@pytest.mark.parametrize("way", ["key", "codec"])
def test_nothing_is_plain_and_a_client_without_the_key_does_nothing(fleet, shared_home, way):
    key = secrets.token_hex(32)
    client, keyless, wrong = sealed_home(fleet, way, key), fleet.home(), with_keys(fleet, "w" * 32)
    worker = fleet.worker(sealed_home(fleet, way, key))
    steps = {"*": {"early": "zqreply ", "gate": "go", "text": says("yes", "zqreply")}}
    script = shared_home.script(steps)
    for home in (client, keyless, wrong):
        (home.user / "long.txt").write_text(LONG)
        (home.user / "rows.csv").write_text("question\nzqquestion?")
    start = ("zqquestion?", "-a", script.agent, "-f", "long.txt")
    debate_id = client.debate(
        *start, "--resolution", "moderator", "--review", "--detach"
    ).out.strip()
    until(lambda: len(script.calls()) == 3, "the openings")
    assert b"zqreply" not in in_the_store(fleet)
    script.open_gate("go")
    until(lambda: client.json("view", debate_id)["waiting"] == "review", "the review")

    steering = [(command, debate_id) for command in ("resume", "cancel", "delete", "view")]
    for command in (start, ("batch", "rows.csv", "-a", script.agent), *steering):
        assert "[encryption]" in keyless.debate(*command, code=1).err
    for command in (start, ("resume", debate_id)):
        assert "[encryption]" in wrong.debate(*command, code=1).err

    assert client.json("view", debate_id)["waiting"] == "review"
    client.debate("resume", debate_id)
    assert client.json("watch", debate_id)["config"]["files"][0]["text"] == LONG
    assert [row["debate_id"] for row in client.json("list")] == [debate_id]
    assert len(script.calls()) == 4
    worker.kill()
    for home in (keyless, wrong):
        assert "[encryption]" in home.debate(*start, code=1).err
    assert "[encryption]" in wrong.debate("view", debate_id, code=1).err
    everything = in_temporal(fleet) + in_the_store(fleet)
    assert debate_id.encode() in everything
    assert not [word for word in (b"zqquestion", b"zqreply", b"zqfile") if word in everything]


def test_a_key_is_brought_in_and_replaced_while_a_debate_is_open(fleet, shared_home):
    old, new = secrets.token_hex(32), secrets.token_hex(32)
    script, plain = shared_home.script({"*": says("yes")}), fleet.home()
    worker = fleet.worker(plain)
    assert "[encryption]" in with_keys(fleet, old).debate("Q?", "-a", script.agent, code=1).err
    flags = ("-a", script.agent, "--resolution", "moderator", "--review", "--detach")
    debate_id = plain.debate("Q?", *flags).out.strip()
    until(lambda: plain.json("view", debate_id)["waiting"] == "review", "the review")

    for keys, command in (
        ([old], ("say", debate_id, "Hear me.")),
        ([new, old], ("resume", debate_id)),
    ):
        worker.terminate()
        worker.wait()
        worker = fleet.worker(home := with_keys(fleet, *keys, more="accept_unsealed = true"))
        home.debate(*command)

    assert home.json("watch", debate_id)["status"] == "completed"
    assert len(script.calls(stage="opening")) == 3
    assert "Hear me." in script.calls(stage="conclusion")[0].prompt


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('key_file = "missing"', "cannot read"),
        ('key_file = "config.toml"', "32 or more characters"),
        ('codec = "nowhere:Codec"', "cannot be loaded"),
        ('codec = "builtins:dict"', "does not give a Temporal PayloadCodec"),
    ],
)
def test_a_bad_setting_is_named(fleet, setting, cause):
    home = fleet.home(f"[encryption]\n{setting}")

    assert cause in " ".join(home.debate("worker", code=2).err.split())
