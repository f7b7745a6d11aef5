"""Calls to an agent with no debate around them."""

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.prompt import Prompt
from durable_debate.settings import Settings


def roster_of(home, config="", **env):
    """The agents of a home that has only this config."""
    (home.path / "config.toml").write_text(config)
    return AgentRegistry(Settings(home.env | env))


def call_of(model="m", text="Is it so?", **settings):
    settings = {"temperature": None, "max_tokens": None} | settings
    return Call("id", "a", "opening", 0, Prompt(system="Argue.", user=text), model, **settings)


async def ask(agent, model="m", **settings):
    reply = Reply()
    await agent.answer(call_of(model, **settings), reply)
    return reply


def api_table(api):
    """The config of an agent named `api`, on a loopback API."""
    return f'[agents.api]\nkind = "openai"\nmodel = "m"\nbase_url = "{api.url}/v1"\n'
