"""The examples whose hosts have no agents, each a process beside a `debate worker`."""

import asyncio
import importlib.util
import signal
import sys

import pytest
from temporalio.client import Client

from durable_debate.testing import scripted_debates
from support.callers import hosting, in_a_new_namespace, new_endpoint
from support.fleet import Fleet
from support.homes import ROOT, alive, says, until

CONDITIONAL = f"{says('yes')}\nAMENDMENT: only after the backup is verified"


@pytest.fixture
async def cluster(temporal):
    """A client without encryption, of a namespace where the queue `debates` has no worker."""
    return await in_a_new_namespace(Client(temporal.service_client))


@pytest.fixture
def fleet(tmp_path, cluster, shared_home):
    fleet = Fleet(tmp_path, cluster.service_client.config.target_host, shared_home)
    fleet.queue, fleet.env["TEMPORAL_NAMESPACE"] = "debates", cluster.namespace
    yield fleet
    fleet.close()


@pytest.fixture
def example(fleet):
    """Starts an example as its reader would, in a home that has no config."""
    home, started = fleet.home(), []
    (home.path / "config.toml").unlink()

    def start(name, *arguments, **env):
        program = (sys.executable, ROOT / "examples" / f"{name}.py")
        started.append(home.popen(*arguments, program=program, env=env))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


async def output_of(process):
    out, err = await asyncio.to_thread(process.communicate)
    assert process.returncode == 0, err
    return out.splitlines()


def workers_home(fleet, script):
    return fleet.home(f'heartbeat_timeout = 4\n[defaults]\nagents = ["{script.agent}"]')


async def test_a_release_outlives_its_host_and_its_debate_worker_and_repays_no_call(
    shared_home, fleet, example
):
    opening, later = ({"gate": gate, "text": CONDITIONAL} for gate in ("open", "go"))
    script = shared_home.script({"*/opening/*": opening, "*": later})
    home = workers_home(fleet, script)
    host, worker = example("release", "1.4.0"), fleet.worker(home)
    await script.reached(3)
    host.kill()
    script.open_gate("open")
    await script.reached(4)  # The debate has gone on without its host.
    worker.kill()
    until(lambda: not any(alive(p) for call in script.calls() for p in call.pids), "agents to end")
    script.open_gate("go")

    host = example("release", "1.4.0")
    fleet.worker(home)
    await output_of(example("release", "1.4.0", "approve"))

    assert "Released by a person." in await output_of(host)
    assert len([call for call in script.calls() if "/opening/" in call.key]) == 3
    assert {call.env["DEBATE_ID"] for call in script.calls()} == {"ship-1.4.0"}


@pytest.mark.parametrize(
    ("reply", "approved", "outcome"),
    [
        ("yes", None, "Released by the panel."),
        ("no", True, "Held by the panel."),
        (CONDITIONAL, False, "Held by a person."),
        (CONDITIONAL, None, "Held, as nobody decided in time."),
    ],
    ids=["yes", "no", "rejected", "time-out"],
)
async def test_a_release_asks_a_person_only_if_nothing_is_settled(
    cluster, reply, approved, outcome
):
    spec = importlib.util.spec_from_file_location("release", ROOT / "examples/release.py")
    spec.loader.exec_module(release := importlib.util.module_from_spec(spec))
    async with (
        scripted_debates([reply], client=cluster, task_queue="debates"),
        hosting(cluster, release.Release) as start,
    ):
        host = await start("1.4.0", 1e-6 if approved is None else 1)
        if approved is not None:
            await host.signal("decide", approved)

        assert await host.result() == outcome


async def test_an_agent_calls_a_debate_as_its_tool(cluster, example):
    async with scripted_debates(["no"], client=cluster, task_queue="debates") as env:
        lines = await output_of(example("agent_tool", OPENAI_AGENTS_DISABLE_TRACING="1"))

    assert "The panel's answer: no" in lines
    assert "move the database" in env.calls[0].prompt


async def test_a_nexus_caller_gets_its_verdict_or_cancels_and_leaves_no_agent(
    shared_home, cluster, fleet, example
):
    later = {"gate": "go", "grandchild": True, "text": says("yes")}
    openings = {"skeptical/opening/*": says("no"), "*/opening/*": says("yes")}
    script = shared_home.script({**openings, "*": later})
    await new_endpoint(cluster, "debates", name="debates")
    elsewhere = {"TEMPORAL_NAMESPACE": (await in_a_new_namespace(cluster)).namespace}
    caller = example("nexus_caller", **elsewhere)
    fleet.worker(home := workers_home(fleet, script))
    await script.reached(4)

    caller.send_signal(signal.SIGINT)

    assert "Cancelled." in await output_of(caller)
    until(lambda: not any(alive(p) for call in script.calls() for p in call.pids), "agents to end")
    record = home.json("view", script.calls()[0].env["DEBATE_ID"])
    assert (record["status"], record["votes"]) == ("cancelled", {"yes": 2, "no": 1})

    script.open_gate("go")
    assert "Refund: yes" in await output_of(example("nexus_caller", **elsewhere))
