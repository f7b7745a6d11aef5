"""The commands that serve debates: over HTTP, and over the Model Context Protocol."""

import re
import socket
import sys
from pathlib import Path

import click

from durable_debate.cli.output import err, json_option, print_result
from durable_debate.cli.progress import ProgressDisplay
from durable_debate.client.client import DebateClient
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.reports.text import say
from durable_debate.settings import Settings
from durable_debate.system.extras import needing
from durable_debate.system.ports import HIGHEST_PORT, LOOPBACK

_PORT = 8765
_MAKE_A_TOKEN = "export DEBATE_TOKEN=$(openssl rand -hex 24)"


@click.command(short_help="Serve the page and the HTTP API.")
@click.option(
    "--host",
    default=LOOPBACK,
    metavar="ADDRESS",
    help=f"Default: {LOOPBACK}. Any but a loopback address needs DEBATE_TOKEN.",
)
@click.option(
    "--port",
    type=click.IntRange(0, HIGHEST_PORT),
    default=_PORT,
    metavar="N",
    help=f"Default: {_PORT}. With 0, any that is free.",
)
@json_option
def serve(host: str, port: int, as_json: bool) -> None:
    """Serve the page and the HTTP API. Debates go on when this is stopped.

    It answers only you. With DEBATE_TOKEN set, it answers whoever sends that token instead.
    """
    with needing("web"):
        import uvicorn

        from durable_debate.web.access import Access
        from durable_debate.web.app import create_app
        from durable_debate.web.guard import is_this_machine

    settings = Settings()
    token = settings.env.get("DEBATE_TOKEN") or None
    if not token and not is_this_machine(host):
        raise BadInputError(
            f"--host {host} lets other machines start debates, so it needs a token: {_MAKE_A_TOKEN}"
        )
    if token and not re.fullmatch(r"[!-~]{16,}", token):
        raise BadInputError(
            f"DEBATE_TOKEN needs 16 or more ASCII characters, and no space: {_MAKE_A_TOKEN}"
        )
    access = Access.of(settings.home, token)
    with _listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        _print_addresses(url, access.link_token, as_json)
        with ProgressDisplay() as progress:
            app = create_app(
                lambda: DebateClient(on_notice=progress.notice, read_files=False), access
            )
            config = uvicorn.Config(
                app,
                log_level="warning",
                lifespan="off",
                ws="none",
                proxy_headers=False,  # With proxy headers, a client could pass for the owner.
                timeout_graceful_shutdown=5,
            )
            uvicorn.Server(config).run([listener])


def _print_addresses(url: str, link_token: str | None, as_json: bool) -> None:
    # A browser sends no fragment, so the token stays out of requests and their logs.
    link = link_token and f"{url}/#token={link_token}"
    lines = [f"The page: {url}", f"The API: {url}/docs"]
    if link:
        lines.append(f"Sign in with this link, and keep it to yourself: {link}")
    print_result(as_json, {"url": url, "sign_in_url": link}, "\n".join(lines))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise DebateError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from None


@click.command(short_help="Offer debates as MCP tools, on stdin and stdout.")
@click.option(
    "--project",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="A folder that the tools may review and read; repeatable. Default: the host's roots, "
    "else the folder that this starts in.",
)
def mcp(project: tuple[Path, ...]) -> None:
    """Offer debates as MCP tools, on stdin and stdout. A host runs this, after a line such as:

    \b
      claude mcp add --scope user debate -- debate mcp
    """
    with needing("mcp"):
        from durable_debate.mcp.server import server

    if sys.stdin.isatty():
        say(err, "Waiting for an MCP host on stdin. `debate mcp --help` says how to add one.")
    server(project).run()
