"""The agents that a worker knows: the built-in ones, and those of its config file."""

import asyncio
import tomllib
from collections.abc import Collection, Iterable, Iterator
from importlib.resources import files
from typing import Any

from pydantic import ValidationError

from durable_debate.agents.agent import Agent, Readiness
from durable_debate.agents.api.openai import OpenAi
from durable_debate.agents.api.presets import OllamaApi, OpenRouter
from durable_debate.agents.cli.acp.kinds import ShippedCli, UsersAcpAgent
from durable_debate.agents.cli.acp.profile import SHIPPED
from durable_debate.agents.cli.claude import Claude
from durable_debate.agents.cli.codex import Codex
from durable_debate.agents.cli.command import CommandAgent
from durable_debate.agents.cli.gemini import Gemini
from durable_debate.agents.cli.vendor_cli import VendorCli
from durable_debate.agents.local.model import Local
from durable_debate.agents.remote import Remote
from durable_debate.agents.vendors import vendor_of
from durable_debate.models.cap import Cap
from durable_debate.models.errors import BadInputError, explain, unknown
from durable_debate.models.values import DEFAULT_SEATS, MAX_SEATS
from durable_debate.settings import Settings

_KINDS: dict[str, type[Agent[Any]]] = {
    "claude": Claude,
    "gemini": Gemini,
    "codex": Codex,
    **dict.fromkeys(SHIPPED, ShippedCli),
    "acp": UsersAcpAgent,
    "local": Local,
    "command": CommandAgent,
    "openai": OpenAi,
    "openrouter": OpenRouter,
    "ollama": OllamaApi,
}
"""Every kind of agent, by the name that a config's `kind` gives it."""
VENDORS_CLIS = tuple(name for name, kind in _KINDS.items() if issubclass(kind, VendorCli))
"""The CLIs that call their own vendor's models."""
CLIS = (*VENDORS_CLIS, *SHIPPED)
"""The built-in CLIs. The default panel takes those that are ready, in this order."""
FALLBACK = "local"
APIS = ("openai", "openrouter", "ollama")
"""The built-in APIs. They need no config, but are seated only when named or configured."""


class AgentRegistry:
    def __init__(self, settings: Settings) -> None:
        defaults = tomllib.loads((files(__package__) / "kinds.toml").read_text("utf-8"))
        tables: dict[str, dict[str, Any]] = {name: {} for name in (*CLIS, FALLBACK, *APIS)}
        self._settings, self._configured = settings, list(settings.file.agents)
        self._agents = {
            name: _build(name, table, defaults, settings)
            for name, table in (tables | settings.file.agents).items()
        }

    @property
    def cap(self) -> Cap:
        """The most that the config lets a debate or a batch spend on these agents."""
        return self._settings.file.cap

    def __iter__(self) -> Iterator[Agent[Any]]:
        return iter(self._agents.values())

    def __getitem__(self, name: str) -> Agent[Any]:
        if name not in self._agents:
            raise BadInputError(unknown("agent", name, self._agents))
        return self._agents[name]

    async def check(self, names: Iterable[str]) -> dict[str, Readiness]:
        """Returns whether each agent is ready.

        An agent with its own task queue is not checked here, but there, when a debate seats it.
        """

        async def check(agent: Agent[Any]) -> Readiness:
            queue = agent.config.task_queue
            return Readiness(task_queue=queue) if queue else await agent.check()

        agents = {name: self[name] for name in names}
        checks = await asyncio.gather(*map(check, agents.values()))
        return dict(zip(agents, checks, strict=True))

    def is_opt_in(self, name: str) -> bool:
        """Whether this agent is called only if it is named.

        That is a built-in API that the config lacks, or a CLI whose tools may not be off.
        """
        is_idle_api = name in APIS and name not in self._configured
        return is_idle_api or isinstance(self[name], UsersAcpAgent)

    async def default_panel(self, standbys: Collection[str] = ()) -> tuple[list[str], list[str]]:
        """Returns the agents of a debate that names none, and what the user should know of that.

        They are up to three CLIs that are ready, else the configured agents that are, else `local`.
        `standbys` are left out if at least two other agents remain.
        """
        panel, notices = await self._panel_of_clis()
        if panel:
            return _without(standbys, panel), notices
        passed = (*VENDORS_CLIS, FALLBACK, *self._profiled_clis())
        others = [n for n in self._configured if n not in passed and not self.is_opt_in(n)]
        # Only its own worker can say whether a routed agent is ready.
        checks = await self.check(name for name in others if not self[name].config.task_queue)
        for name, check in checks.items():
            if not check.ready:
                notices.append(_left_out_notice(name, check))
            elif isinstance(api := self[name], OpenAi) and not api.has_default_model:
                notices.append(f"{name} is left out: it has no `model`. " + api.how_to_seat)
            else:
                panel.append(name)
        for name, check in (await self.check(filter(self.is_opt_in, APIS))).items():
            if check.ready and isinstance(api := self[name], OpenAi):
                notices.append(
                    f"{api.why_ready}, but is used only if you name it. " + api.how_to_seat
                )
        panel = _without(standbys, panel)[:MAX_SEATS] or [FALLBACK]
        names = ("the first of " if len(panel) > DEFAULT_SEATS else "") + ", ".join(panel)
        return panel, [f"No agent CLI is ready, so the debate runs on {names}.", *notices]

    async def _panel_of_clis(self) -> tuple[list[str], list[str]]:
        """Returns the vendors' own CLIs that are ready, then others that bring a new vendor."""
        checks = await self.check(name for name in VENDORS_CLIS if not self.is_opt_in(name))
        panel = [name for name, check in checks.items() if check.ready]
        seated = {self[name].provider: name for name in panel if self[name].provider}
        others = await self.check(self._profiled_clis() if len(panel) < DEFAULT_SEATS else [])
        notices = [
            _left_out_notice(name, check)
            for name, check in (checks | others).items()
            if check.installed and not check.ready
        ]
        for agent in (self[name] for name, check in others.items() if check.ready):
            if len(panel) == DEFAULT_SEATS:
                break
            try:
                model = await agent.resolve_model(agent.model_id(None, None))
            except BadInputError as error:
                notices.append(f"{agent.name} is left out: {error}")
                continue
            if (vendor := vendor_of(model)) and vendor in seated:
                reason = f"its model {model} has the same vendor as {seated[vendor]}'s"
                notices.append(f"{agent.name} is left out: {reason}.")
            else:
                panel.append(agent.name)
                seated[vendor] = agent.name
        return panel, notices

    def _profiled_clis(self) -> list[str]:
        """Returns the CLIs with a profile, but for a name that the config gives another agent."""
        return [
            name
            for name in SHIPPED
            if self[name].config.kind == name and not self[name].config.task_queue
        ]

    async def close(self) -> None:
        for agent in self:
            await agent.close()


def _without(standbys: Collection[str], panel: list[str]) -> list[str]:
    """Returns the panel without as many standbys as leave it two agents."""
    for standby in standbys:
        if len(panel) > 2:
            panel = [name for name in panel if name != standby]
    return panel


def _left_out_notice(name: str, check: Readiness) -> str:
    return f"{name} is left out: it {check.problem}. {check.remedy}"


def _build(
    name: str, table: dict[str, Any], defaults: dict[str, Any], settings: Settings
) -> Agent[Any]:
    where = f"{settings.config_path}: agents.{name}"
    kind = str(table.get("kind", name))
    # With only a `task_queue`, the machine that serves the agent decides what kind it is.
    if table.keys() == {"task_queue"} and kind not in (*VENDORS_CLIS, FALLBACK, "openai"):
        kind = "remote"
    elif "kind" not in table and kind not in _KINDS:
        raise BadInputError(f"{where}.kind: is required. Known: {', '.join(sorted(_KINDS))}.")
    elif kind not in _KINDS:
        raise BadInputError(f"{where}.kind: {unknown('kind', kind, _KINDS)}")
    merged = {"kind": kind, **defaults.get(kind, {})}
    for key, value in table.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    try:
        agent_type = _KINDS.get(kind, Remote)
        return agent_type(name, agent_type.config_type.model_validate(merged), settings)
    except ValidationError as error:
        raise BadInputError(f"{where}.{explain(error)}") from None
