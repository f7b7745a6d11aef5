"""The page. It is rendered here, and its scripts call the API like anyone else."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from sse_starlette import ServerSentEvent

from durable_debate.models.errors import DebateError
from durable_debate.models.fork import ForkOptions
from durable_debate.models.text import storable
from durable_debate.planning.choices import read_choices
from durable_debate.protocols import catalog
from durable_debate.records.store import UnknownDebateError
from durable_debate.reports.remedies import reword, reworded
from durable_debate.settings import Settings
from durable_debate.web.api import Config, get_source, list_agents, list_debates
from durable_debate.web.bodies import TypedChoices
from durable_debate.web.fork_budget import check_fork_budget
from durable_debate.web.live import LiveView
from durable_debate.web.parameters import Client, DebateId, Line, Offset, Search, SharedFeeds
from durable_debate.web.rendering import page, part, quote_id, stylesheet
from durable_debate.web.sessions import COOKIE
from durable_debate.web.stream import Ended, Interrupted, Reader, event_stream

_RECENT, _PAGE_SIZE = 5, 20
_RECONNECT_MS = 1000
_CONTEXT = 1000
"""The lines of a source that are shown on each side of a quote."""

router = APIRouter()


@router.get("/")
async def ask(request: Request, client: Client) -> Response:
    listing = await list_debates(client, _RECENT)
    protocols = [catalog.resolve(name) for name in catalog.built_in_files()]
    offered = {"repos": client.repos(), "may_run_code": Settings().file.sandbox.allow}
    return page(request, "ask", listing=listing, protocols=protocols, **offered)


@router.post("/estimate.html")
async def estimate(config: Config, client: Client) -> Response:
    return HTMLResponse(part("forms", "estimate", await client.estimate(config)))


@router.post("/view/{debate_id}/estimate.html")
async def fork_estimate(debate_id: DebateId, options: ForkOptions, client: Client) -> Response:
    found = await client.estimate_fork(debate_id, options)
    if found.needed:
        check_fork_budget((await client.get(debate_id)).config, options, found.needed)
    return HTMLResponse(part("forms", "estimate", found))


@router.post("/choices")
async def choices(typed: TypedChoices) -> list[str]:
    return read_choices(storable(typed.text))


@router.get("/agents.html")
async def agents(client: Client) -> Response:
    return HTMLResponse(part("forms", "agents", await list_agents(client)))


@router.get("/past")
async def past(
    request: Request, client: Client, search: Search = "", offset: Offset = 0
) -> Response:
    listing = await list_debates(client, _PAGE_SIZE, offset, search)
    return page(request, "past", listing=listing, search=search, offset=offset, size=_PAGE_SIZE)


@router.get("/view/{debate_id}")
async def view(request: Request, debate_id: DebateId, client: Client) -> Response:
    record = reworded(await client.get(debate_id), "page")
    values = {"record": record, "link": client.link(record), "sources": _sources(debate_id)}
    has_parent = record.forked_from and await _exists(client, record.forked_from)
    return await asyncio.to_thread(page, request, "view", has_parent=has_parent, **values)


async def _exists(client: Client, debate_id: str) -> bool:
    with suppress(DebateError):  # It is damaged or out of reach, and its own page says so.
        try:
            await client.get(debate_id)
        except UnknownDebateError:
            return False
    return True


@router.get("/view/{debate_id}/source")
async def source(
    request: Request, debate_id: DebateId, path: str, client: Client, line: Line = 1, to: Line = 1
) -> Response:
    """Shows the lines from `line` to `to`, among those around them."""
    lines, to = (await get_source(debate_id, path, client, line)).lines, max(line, to)
    near = {n: text for n, text in lines.items() if line - _CONTEXT <= n <= to + _CONTEXT}
    values = {"path": path, "lines": near, "quoted": range(line, to + 1), "total": len(lines)}
    return await asyncio.to_thread(page, request, "source", debate_id=debate_id, **values)


def _sources(debate_id: str) -> str:
    return f"/view/{quote_id(debate_id)}/source"


@router.get("/view/{debate_id}/patches")
async def patches(request: Request, debate_id: DebateId, feeds: SharedFeeds) -> Response:
    async def events() -> AsyncGenerator[ServerSentEvent]:
        yield ServerSentEvent(retry=_RECONNECT_MS)
        live = LiveView(_sources(debate_id))
        async for event in Reader().read(feeds.watch(debate_id)):
            match event:
                case Interrupted():
                    yield _last("stopped", event.message)
                case Ended():
                    yield _last("ended", event.error_message)
            for patch in live.patches(event):
                yield ServerSentEvent(json.dumps(vars(patch)), event="patch")

    return event_stream(events(), request.state.session)


def _last(name: str, message: str | None) -> ServerSentEvent:
    return ServerSentEvent(json.dumps(message and reword(message, "page")), event=name)


@router.post("/session", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    """Swaps the token for a cookie, because links and streams send no token.

    A cookie gets no new one, or a copy of it could outlive its session.
    """
    access = request.app.state.access
    if access.has_token(request):
        secure = request.headers.get("origin", "").startswith("https:")
        cookie = access.sessions.begin()
        response.set_cookie(COOKIE, cookie, secure=secure, httponly=True, samesite="strict")


@router.delete("/session", status_code=204)
async def sign_out(request: Request, response: Response) -> None:
    if request.state.session:
        request.state.session.end()
    response.delete_cookie(COOKIE)


@router.get("/static/page.css")
async def styles() -> Response:
    return Response(stylesheet(), media_type="text/css")
