"""What can be checked of the deployment without a Docker engine."""

import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
import uuid

from temporalio.client import Client

from durable_debate import DebateConfig
from durable_debate.models import wire
from durable_debate.rpc.queries import registered_attributes
from durable_debate.service.dev_server import TEMPORAL
from durable_debate.system.programs import Program
from durable_debate.testing import scripted_debates
from support.homes import CACHE, ROOT, until
from support.real_clis import CLIS

COMPOSE = Program("docker-compose", "docker-compose")


async def test_the_compose_file_is_pinned_checked_on_loopback_and_scales():
    compose = await COMPOSE.get(None, {}, CACHE, lambda progress: None)
    command = [compose, "--env-file", "/dev/null", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=ROOT))["services"]

    for name, service in services.items():
        assert "build" in service or re.search(r":\d+\.\d+", service["image"]), name
        assert ("healthcheck" in service) == (service["restart"] == "unless-stopped"), name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", [])), name
    assert not {"ports", "container_name"} & services["worker"].keys()


def test_the_image_has_the_clis_at_their_tested_versions():
    dockerfile = (ROOT / "Dockerfile").read_text()

    assert all(f"{cli.package}@{cli.tested} " in dockerfile for cli in CLIS)


async def test_the_namespace_script_registers_our_attributes_and_can_run_twice(temporal, home):
    address, namespace = temporal.service_client.config.target_host, uuid.uuid4().hex
    (home.bin / "temporal").symlink_to(TEMPORAL.find(None, {}, CACHE))
    for tool in ("seq", "sleep"):
        (home.bin / tool).symlink_to(shutil.which(tool, path=os.defpath))
    env = home.env | {"TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": namespace}

    for _ in range(2):
        subprocess.run(["/bin/sh", ROOT / "deploy" / "namespace.sh"], env=env, check=True)

    client = await Client.connect(address, namespace=namespace)
    assert await registered_attributes(client) == list(wire.SEARCH_ATTRIBUTES)


async def test_a_hosts_worker_logs_once_the_command_that_adds_the_missing_attributes(
    temporal, home, caplog
):
    address, namespace = temporal.service_client.config.target_host, uuid.uuid4().hex
    (home.bin / "temporal").symlink_to(TEMPORAL.find(None, {}, CACHE))

    def succeeds(command):
        return not subprocess.run(shlex.split(command), env=home.env, check=False).returncode

    where = f"--address {address} --namespace {namespace}"
    assert succeeds(f"temporal operator namespace create {where}")
    await asyncio.to_thread(until, lambda: succeeds(f"temporal workflow count {where}"), namespace)
    client = await Client.connect(address, namespace=namespace)

    async with scripted_debates(["yes"], client=client) as env:
        for _ in range(2):
            await env.debates.run(DebateConfig(topic="Ship?", choices=["yes", "no"]))

    [warning] = [line for line in caplog.messages if "search attributes" in line]
    assert succeeds(warning.partition("run: ")[2])
    assert await registered_attributes(client) == list(wire.SEARCH_ATTRIBUTES)
