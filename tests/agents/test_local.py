"""The first run on a bare machine, and windows, on a real Ollama with the real local model."""

import psutil
import pytest

from durable_debate.agents.errors import AgentError
from durable_debate.agents.local.server import OLLAMA, Ollama, name_of
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.system.programs import Program
from support.api_calls import ask, roster_of
from support.homes import alive


def ignore(progress):
    pass


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_with_no_other_agent_a_whole_debate_runs_on_the_local_model(home):
    (home.path / "config.toml").unlink()
    script(home.bin / "ollama", "exit 1")
    record = home.json(
        "Is 17 a prime number?",
        "--debaters",
        "2",
        "--rounds",
        "1",
        "--consensus",
        "off",
        timeout=1200,
    )

    assert [turn["stage"] for turn in record["turns"] if turn["stage"] != "repair"] == [
        *("opening", "opening", "rebuttal", "rebuttal", "conclusion")
    ]
    assert all(turn["success"] and turn["agent"] == "local" for turn in record["turns"])
    assert record["opening_votes"]
    assert (record["status"], record["cost_usd"], record["tokens_estimated"]) == (
        "completed",
        0,
        False,
    )
    assert "small model" in " ".join(record["notices"])
    assert "debate doctor" in " ".join(record["notices"])

    servers = psutil.Process(home.json("status")["pids"]["worker"]).children(recursive=True)
    assert any(process.name() == "ollama" for process in servers)
    home.debate("down")
    assert not [process for process in servers if alive(process.pid)]


async def test_a_prompt_gets_a_window_that_holds_it_or_is_refused(home):
    local = roster_of(home, "[agents.local]\ncontext_tokens = 1024")["local"]
    model = local.model_id(None, None)
    long, too_long = "1234567890" * 110, "1234567890" * 900  # A digit is a token.
    await local.prepare(model, ignore)
    try:
        with pytest.raises(AgentError, match="window of 1,024 tokens"):
            await ask(local, model, text=long, max_tokens=4)

        url = local._server.url
        config = f'[agents.own]\nkind = "openai"\nbase_url = "{url}/v1"'
        agent_registry = roster_of(home, config, OLLAMA_HOST=url)
        assert (await agent_registry["ollama"].resolve_model(None)).startswith("m-")
        with pytest.raises(BadInputError, match="ollama pull absent"):
            await agent_registry["ollama"].resolve_model("absent")
        reply = await ask(agent_registry["own"], name_of(model), text=long, max_tokens=4)
        assert reply.input_tokens > len(long)
        with pytest.raises(AgentError, match="window of 8,192 tokens"):
            await ask(agent_registry["ollama"], name_of(model), text=too_long, max_tokens=4)
    finally:
        await local.close()


async def test_an_ollama_that_refuses_to_quantise_imports_the_model_as_it_is(home, tmp_path):
    program = script(home.bin / "ollama", f'[ $# = 2 ] && : > "{tmp_path}/created"')
    settings = roster_of(home, DEBATE_CACHE=str(tmp_path))["local"].settings
    await Ollama(settings, {}, 1, 4096)._import(program, str(home.user), ignore)

    assert (tmp_path / "created").exists()


async def test_the_ollama_on_path_is_used_if_ours_cannot_be_fetched(home, tmp_path, monkeypatch):
    async def offline(*arguments):
        raise DebateError("no network")

    monkeypatch.setattr(Program, "_install", offline)
    on_path = script(home.bin / "ollama", "")

    assert await OLLAMA.get(None, home.env, tmp_path, ignore) == on_path
