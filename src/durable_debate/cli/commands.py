"""The table of commands. Each is loaded on first use, so that none slows the start of another."""

import pkgutil
from collections import UserDict

import click

_WHERE = {
    "run": "debating:run",
    "watch": "debating:watch",
    "fork": "debating:fork",
    "review": "review:review",
    "say": "steering:say",
    "pause": "steering:pause",
    "resume": "steering:resume",
    "cancel": "steering:cancel",
    "ask": "ask:ask",
    "list": "records:list_debates",
    "view": "records:view",
    "export": "records:export",
    "delete": "records:delete",
    "prune": "records:prune",
    "batch": "batch:batch",
    "eval": "batch:evaluate",
    "protocols": "catalog:protocols",
    "perspectives": "catalog:perspectives",
    "worker": "service:worker",
    "status": "service:status",
    "down": "service:down",
    "serve": "serve:serve",
    "doctor": "doctor:doctor",
    "mcp": "serve:mcp",
}
"""In the order in which `--help` lists them."""


class Commands(UserDict[str, click.Command]):
    def __init__(self) -> None:
        super().__init__(dict.fromkeys(_WHERE))  # type: ignore[arg-type]

    def __getitem__(self, name: str) -> click.Command:
        command: click.Command = pkgutil.resolve_name(f"{__package__}.{_WHERE[name]}")
        return command
