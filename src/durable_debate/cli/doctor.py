"""`debate doctor`: which agents can be used, and what to do about those that cannot."""

import asyncio
from dataclasses import asdict, replace

import click

from durable_debate.cli.output import json_option, out, print_json
from durable_debate.reports.text import say
from durable_debate.settings import Settings


@click.command(short_help="Say which agents are installed and logged in.")
@json_option
def doctor(as_json: bool) -> None:
    """Say which agents are installed and logged in, and what to do if not. It calls no model."""
    from durable_debate.agents.agent import Readiness
    from durable_debate.agents.roster import Roster, default_panel

    settings = Settings()
    roster = Roster(settings)

    async def check_here() -> dict[str, Readiness]:
        """A routed agent too, since this may be the machine that serves it."""
        found = await asyncio.gather(*(agent.check() for agent in roster))
        pairs = zip(roster, found, strict=True)
        return {agent.name: replace(c, task_queue=agent.config.task_queue) for agent, c in pairs}

    checks = asyncio.run(check_here())
    panel = [seat.agent for seat in settings.file.defaults.agents] or default_panel(checks)
    if as_json:
        agents = [
            {"name": name, "kind": roster[name].config.kind, "ready": check.ready, **asdict(check)}
            for name, check in checks.items()
        ]
        print_json({"agents": agents, "default_panel": panel, "config": str(settings.config_path)})
        return
    width = max(map(len, checks)) + 2
    for name, check in checks.items():
        facts = ["ready", check.version, check.logged_in and "logged in"]
        if check.installed is False:
            facts.append("fetched on first use")
        state = ", ".join(map(str, filter(None, facts))) if check.ready else str(check.problem)
        lead = f"{'✓' if check.ready else '✗'} {name:{width}}"
        say(out, state, "green" if check.ready else "red", lead=lead, hang=" " * len(lead))
        routed = (
            check.task_queue and f"Its turns go to whoever serves task queue {check.task_queue}."
        )
        for advice in filter(None, [check.remedy, *check.notices, routed]):
            say(out, advice, lead=" " * len(lead))
    say(out, f"\nA debate that names no agent uses: {', '.join(panel)}.")
    say(out, f"To add an API such as OpenRouter or Ollama, put this in {settings.config_path}:")
    say(out, _EXAMPLE, "dim", lead="  ")


_EXAMPLE = """[agents.NAME]
kind = "openai"
base_url = "https://openrouter.ai/api/v1"
api_key_env = "OPENROUTER_API_KEY"
model = "MODEL"
"""
