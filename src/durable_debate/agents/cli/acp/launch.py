"""Turns a profile's templates into the files, arguments and environment of one call."""

import secrets
from pathlib import Path

from durable_debate.agents.agent import Call
from durable_debate.agents.cli.acp.profile import Profile
from durable_debate.agents.cli.acp.templates import fill
from durable_debate.agents.cli.installed_cli import Launch
from durable_debate.agents.cli.settings_files import Json, write_file
from durable_debate.tools.mcp_server import SERVER_NAME, McpEndpoint

EMPTY_TOOL_LIST = "empty list of tools"
"""The option that a provider refuses when it needs a profile's `spare_tool`."""


def prepare_launch(
    profile: Profile, users_values: Json, call: Call, scratch: Path, tools: McpEndpoint | None
) -> Launch:
    """Writes the profile's files into `scratch`, and returns how to start the CLI on them."""
    call_values = {
        "system": call.prompt.system,
        "model": call.model,
        "temperature": call.temperature,
        "max_tokens": call.max_tokens,
        "reasoning": call.reasoning,
        "server": tools and {"name": SERVER_NAME, "url": tools.url, "headers": tools.headers},
        "needs_spare_tool": EMPTY_TOOL_LIST in call.refused and not tools,
        "password": secrets.token_urlsafe(32),
    }
    values = users_values | {"call": call_values, "private": str(scratch)}
    for name, content in (fill(profile.files, values) or {}).items():
        write_file(scratch / name, content)
    env, borrowed = fill(profile.env, values) or {}, fill(profile.borrowed, values) or {}
    return Launch(
        arguments=[str(argument) for argument in fill(profile.arguments, values)],
        env={name: str(value) for name, value in env.items()},
        stdin="",
        borrowed=[(Path(original), scratch / name) for name, original in borrowed.items()],
    )
