"""Who may have a worker run code, and runs that are sent to another worker."""

import json

import psutil
import pytest
from temporalio.client import WorkflowFailureError

from durable_debate import DebateClient, DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.patterns import PatternInput
from durable_debate.settings import Settings
from durable_debate.testing import scripted_debates
from support.api_calls import api_table
from support.homes import alive, process_of, says, until
from support.loopback_api import using_tools
from support.real_clis import write

pytestmark = pytest.mark.usefixtures("bubblewrap")

NOT_ALLOWED = r"set `allow = true` under \[sandbox\]"


@pytest.fixture
def config_file(tmp_path):
    write(tmp_path / "shop/pay.sh", "fee=3\n")
    write(file := tmp_path / "config.toml", '[repos]\nshop = "shop"\n')
    return file


async def as_a_pipeline(env):
    input = PatternInput(
        query="Safe?", context={"pattern": "debate"}, config={"repo": "shop", "run_code": True}
    )
    return await env.client.execute_workflow(
        "Pattern", input, id=f"{env.task_queue}-pipeline", task_queue=env.task_queue
    )


async def test_only_the_machines_own_client_needs_no_consent_of_the_config(temporal, config_file):
    config = DebateConfig(topic="Safe?", repo="shop", run_code=True)
    async with scripted_debates(["yes"], client=temporal, config_file=config_file) as env:
        settings = env.debates._settings
        for_others = DebateClient(
            env.client, task_queue=env.task_queue, settings=settings, read_files=False
        )
        with pytest.raises(WorkflowFailureError) as refusal:
            await as_a_pipeline(env)
        with pytest.raises(BadInputError, match=NOT_ALLOWED):
            await for_others.run(config)
        assert not env.calls
        own = await env.debates.run(config)
        with pytest.raises(BadInputError, match=NOT_ALLOWED):
            [event async for event in for_others.watch(await for_others.fork(own.debate_id))]

    assert own.status == "completed"
    assert "allow = true" in str(refusal.value.cause)


async def test_the_config_lets_a_pipeline_run_code(temporal, config_file):
    config_file.write_text(config_file.read_text() + "[sandbox]\nallow = true\n")
    async with scripted_debates(["yes"], client=temporal, config_file=config_file) as env:
        assert (await as_a_pipeline(env))["metadata"]["answer"] == "yes"


async def test_a_sandbox_that_cannot_work_is_refused_before_any_call(temporal, config_file):
    write(
        broken := config_file.with_name("bwrap"),
        "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n",
    )
    broken.chmod(0o755)
    config_file.write_text(config_file.read_text() + f'[programs]\nbwrap = "{broken}"\n')
    async with scripted_debates(["yes"], client=temporal, config_file=config_file) as env:
        with pytest.raises(BadInputError, match="task_queue"):
            await env.debates.run(DebateConfig(topic="Safe?", repo="shop", run_code=True))

    assert not env.calls


def test_run_code_among_the_defaults_applies_only_to_a_debate_with_a_repository(home):
    home.configure("[defaults]\nrun_code = true\n")
    complete = Settings(home.env).complete

    assert complete(DebateConfig(topic="Safe?", repo="shop")).run_code
    assert not complete(DebateConfig(topic="Safe?")).run_code


async def test_a_fork_and_a_frozen_folder_keep_their_mounts_for_a_client_that_serves_others(
    home, api
):
    config = '[repos]\nshop = "~/repo"\n[sandbox]\nallow = true\nmounts = ["built"]\n'
    home.configure(api_table(api) + config)
    for name, text in {"pay.sh": "", ".gitignore": "built", "built/tool": "mounted-1"}.items():
        write(home.user / "repo" / name, text)
    calls = [("run_command", {"command": "cat built/tool"})]
    api.answer = lambda request: using_tools(request, calls, says("yes"))
    client = DebateClient(read_files=False)
    named = DebateConfig(
        topic="Fee?", agents=["api"], choices=["yes", "no"], repo="shop", run_code=True
    )
    frozen = named.copy_with(repo=await client.freeze(folder := home.user / "repo"))

    for parent_id in (await client.start(named), await client.start(frozen, checkout=folder)):
        [event async for event in client.watch(parent_id)]
        *_, ended = [event async for event in client.watch(await client.fork(parent_id))]

        assert {turn.reads[0].result.output for turn in ended.record.turns} == {"mounted-1"}
        assert not ended.record.turns[-1].reused


def test_the_rows_of_a_batch_run_code_with_the_mounts_of_its_folder(home, api):
    home.configure(api_table(api) + '[sandbox]\nmounts = ["built"]\n')
    for name, text in {"pay.sh": "", ".gitignore": "built", "built/tool": "mounted-1"}.items():
        write(home.user / "repo" / name, text)
    write(home.user / "rows.txt", "Is there a fee?\n")
    calls = [("run_command", {"command": "cat built/tool"})]
    api.answer = lambda request: using_tools(request, calls, says("yes"))

    home.json("batch", "rows.txt", "--repo=repo", "--run-code", "-a", "api", "--choices=yes,no")

    assert "mounted-1" in api.requests[-1].tool_results[0]


def test_commands_and_proofs_go_to_the_worker_of_the_sandboxs_queue(fleet, api, tmp_path):
    fleet.env["DEBATE_STORE"] = str(tmp_path / "store")
    routed = f'[sandbox]\nallow = true\ntask_queue = "{fleet.queue}-linux"\n'
    # The main worker has no sandbox, as on a Mac.
    main = fleet.home(api_table(api) + routed + '[programs]\nbwrap = "/bin/false"\n')
    user, linux = fleet.home(), fleet.home(routed)
    write(user.user / "repo/pay.sh", "fee=30\n")
    raised = {"title": "Fee", "severity": "high", "path": "pay.sh", "quote": "fee=30"}
    proof = {"id": "F1", "files": {}, "command": ". ./pay.sh; [ $fee = 3 ]"}
    calls = [("run_command", {"command": text}) for text in ("echo kept > note", "cat note")]

    def answer(request):
        if '{\\"proofs\\"' in request.text:
            return using_tools(request, calls, json.dumps({"proofs": [proof]}))
        return json.dumps({"findings": [raised | {"fix": "fee=3"}], "checks": []})

    api.answer = answer
    review = ("review", "-f", "repo/pay.sh", "--repo=repo", "--run-code", "-a", "api")
    fleet.worker(main)
    refusal = user.debate(*review, code=2).err
    assert ("debate worker --sandbox" in " ".join(refusal.split()), api.requests) == (True, [])

    worker = psutil.Process(fleet.worker(linux, "--sandbox", "--only").pid)
    record = user.json(*review, timeout=300)

    assert record["findings"][0]["proof"]["fix_works"]
    assert record["turns"][-1]["reads"][1]["result"]["output"] == "kept\n"
    until(lambda: not worker.children(True), "the turn's sandbox to end")

    calls[:] = [("run_command", {"command": "sleep 612"})]
    debate_id = user.json(*review, "--detach")["debate_id"]
    pid = until(lambda: process_of(worker, "sleep", "612"), "the command to start")
    user.debate("cancel", debate_id)
    until(lambda: not alive(pid) and not worker.children(True), "the command to end")
