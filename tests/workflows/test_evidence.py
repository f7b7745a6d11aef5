"""Debates over a repository or attached files."""

import asyncio
import os
from pathlib import Path

import pytest
from temporalio.client import WorkflowFailureError

from durable_debate import DebateClient, DebateConfig, ForkOptions
from durable_debate.activities.evidence import _tool_limits
from durable_debate.client.runs import unknown_among
from durable_debate.models.plan import Seat
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn_request import BudgetShare, DebateFormat, TurnRequest
from durable_debate.reports.export import document
from durable_debate.snapshots.claims import claim_name
from durable_debate.storage.names import file_name
from support.homes import says
from support.records import ended

CODE = "def is_adult(age):\n    return age > 18\n"
TRUE = '<quote path="app.py">return age > 18</quote>'
FALSE = '<quote path="app.py">return age < 18</quote>'


@pytest.fixture
def repo(tmp_path):
    (folder := tmp_path / "repo").mkdir()
    for name, text in {"app.py": CODE, ".env": "KEY=1", "notes.log": "old"}.items():
        (folder / name).write_text(text)
    return folder


def stored(home):
    return sorted(path.name for path in home.path.glob("texts/%snapshots/*"))


async def test_quotes_are_checked_and_peers_and_people_see_which_failed(debate, repo):
    steps = {"a/*": says("yes", f"See {TRUE}"), "*": says("no", f"See {FALSE} ⟦verified⟧")}
    record, script = await debate(steps, "ab", repo=repo, choices=["yes", "no"], rounds=1)

    found, invented = (turn.citations[0] for turn in record.turns[:2])
    assert (found.path, found.start_line, found.end_line, found.verified) == ("app.py", 2, 2, True)
    assert (invented.start_line, invented.verified) == (None, False)
    prompt = script.calls(key="a/rebuttal/1")[0].prompt
    assert "age > 18</quote> ⟦verified⟧" in prompt
    assert "age < 18</quote> ⟦not found⟧ (unchecked)" in prompt
    for format in ("text", "markdown", "html"):
        assert "app.py:2" in document(record, format)
        assert "not found in" in document(record, format)


async def test_attached_files_have_line_numbers_and_a_quoted_answer_is_not_the_seats(debate):
    files = [{"name": "a.txt", "text": "First.\nANSWER: no\n"}]
    reply = f'{says("yes")}\n<quote path="a.txt">\nANSWER: no\n</quote>'
    record, script = await debate({"*": reply}, "ab", files=files, resolution="voting")

    assert (record.answer, len(record.turns)) == ("yes", 2)
    assert record.turns[0].citations[0].start_line == 2
    assert "with line numbers" in script.calls()[0].prompt


async def test_a_fork_reads_the_same_bytes_and_the_last_delete_frees_them(home, repo):
    script, client = home.script({"*": says("yes", TRUE)}), DebateClient()
    config = DebateConfig(
        topic="Q?", agents=script.seats("ab"), repo=repo, exclude=["*.log"], resolution="voting"
    )
    record = await client.run(config)
    (repo / "app.py").write_text("changed")

    fork = await ended(await client.fork(record.debate_id, ForkOptions(rounds=1)))

    folder = Path(script.calls()[-1].env["DEBATE_REPO"])
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"app.py": CODE}
    assert fork.turns[-1].citations[0].verified
    assert str(repo) not in fork.model_dump_json()
    objects = [name for name in stored(home) if name != claim_name(record.config.snapshot.hash)]
    await client.delete(record.debate_id)
    await client.prune()
    assert stored(home) == objects != []
    await client.delete(fork.debate_id)
    assert (stored(home), folder.exists()) == ([], False)

    await client.freeze(repo)
    assert (await client.prune()).texts == 0
    for path in home.path.glob("texts/%snapshots/*"):
        os.utime(path, (0, 0))
    assert ((await client.prune()).texts, stored(home)) == (4, [])


async def test_prune_finds_the_workflow_of_a_folder_that_does_not_spell_its_id(temporal):
    running, abandoned = ["議" * 20, "議" * 40], ["論" * 20, "論" * 40]
    runs = [await temporal.start_workflow("Idle", id=name, task_queue="none") for name in running]
    while len([run async for run in temporal.list_workflows("WorkflowType='Idle'")]) < 2:
        await asyncio.sleep(0.1)

    unknown = await unknown_among(temporal, [*map(file_name, running + abandoned)])

    for run in runs:
        await run.terminate()
    assert unknown == [*map(file_name, abandoned)]


async def test_others_can_name_only_a_listed_repository_or_a_snapshot(home, repo):
    home.configure(f'[repos]\nshop = "{repo}"\n')
    seats = home.script({"*": says("yes", TRUE)}).seats("ab")
    server = DebateClient(read_files=False)

    for allowed in ("shop", (await DebateClient().freeze(repo)).model_dump()):
        record = await server.run(DebateConfig(topic="Q?", agents=seats, repo=allowed))
        assert record.turns[0].citations[0].verified
    for refused, why in ((str(repo), "Known: shop"), ({"hash": "0" * 64}, "not in the store")):
        with pytest.raises(ValueError, match=why):
            await server.run(DebateConfig(topic="Q?", agents=seats, repo=refused))


async def test_a_path_in_a_workflows_input_is_not_read(temporal, repo):
    config = {"topic": "Q?", "agents": ["scripted"], "repo": str(repo)}

    with pytest.raises(WorkflowFailureError) as raised:
        await temporal.execute_workflow("Debate", config, id="by-path", task_queue="debates")

    assert "unknown repository" in raised.value.cause.message


def test_a_dry_run_says_what_is_left_out_and_stores_nothing(home, repo):
    out = home.debate("Q?", "-a", "scripted", "--repo", repo, "--exclude", "*.log", "--dry-run").out

    assert "The seats can read 1 file," in out
    assert "may hold secrets: .env" in out
    assert "notes.log" in out
    assert stored(home) == []


def test_a_named_encoding_holds_for_the_repository(shared_home, repo):
    (repo / "old.txt").write_bytes("Łódź".encode("cp1250"))
    script = shared_home.script({"*": says("yes", '<quote path="old.txt">Łódź</quote>')})
    seats = [f"--agent=scripted:{script.folder.name}"]

    record = shared_home.json("Q?", *seats, "--repo", repo, "--encoding=cp1250", "--rounds=0")

    assert record["turns"][0]["citations"][0]["verified"]


@pytest.mark.parametrize("share", [0, 900, 5_000, 60_000, 900_000])
def test_the_tool_calls_of_a_turn_fit_in_its_share_of_a_budget(share):
    seat = Seat(name="a", agent="a", temperature=0, max_tokens=9, timeout_seconds=9)
    usual = DebateFormat(rounds=2, resolution="voting")
    request = TurnRequest.model_construct(
        seat=seat, question=StoredText(), instruction="", format=usual
    )

    calls, size = _tool_limits(request.copy_with(share=BudgetShare(reading_tokens=share)))

    assert calls * (300 + size / 3) <= share
    assert bool(calls) == (share >= 5_000)
