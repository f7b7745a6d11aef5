"""The command that serves the Model Context Protocol."""

import sys

import click

from durable_debate.cli.output import err
from durable_debate.reports.text import say
from durable_debate.system.extras import needing


@click.command(short_help="Offer debates as MCP tools, on stdin and stdout.")
def mcp() -> None:
    """Offer debates as MCP tools, on stdin and stdout. A host runs this, after a line such as:

    \b
      claude mcp add --scope user debate -- debate mcp
    """
    with needing("mcp"):
        from durable_debate.mcp.server import server

    if sys.stdin.isatty():
        say(err, "Waiting for an MCP host on stdin. `debate mcp --help` says how to add one.")
    server().run()
