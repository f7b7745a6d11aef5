"""The HTTP API. Each route parses, calls the client, and answers."""

import asyncio
import json
from collections.abc import AsyncGenerator
from functools import partial
from hashlib import sha256
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Query, Request, Response
from fastapi.security import HTTPBearer
from sse_starlette import ServerSentEvent

from durable_debate.models.ask import Ask, AskBody
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.estimate import Estimate
from durable_debate.models.fork import ForkOptions
from durable_debate.models.record import DebateRecord
from durable_debate.models.review_request import ReviewRequest
from durable_debate.models.steering import Note
from durable_debate.protocols import catalog
from durable_debate.reports.export import Format, document
from durable_debate.review.reports.patch import as_patch
from durable_debate.review.reports.patched_tests import reviewed_texts
from durable_debate.storage.names import file_name
from durable_debate.web import event_cursor
from durable_debate.web.bodies import Accepted, AgentState, Heard, Listing, Source, Uploaded
from durable_debate.web.errors import Problem
from durable_debate.web.parameters import (
    Client,
    DebateId,
    Line,
    Offset,
    Search,
    SharedFeeds,
    Starter,
)
from durable_debate.web.sources import source_of
from durable_debate.web.stream import Reader, event_stream
from durable_debate.web.uploads import read_upload

_EXPORTS = {
    "markdown": ("text/markdown", "md"),
    "json": ("application/json", "json"),
    "sarif": ("application/sarif+json", "sarif"),
    "github": ("application/json", "github.json"),
    "patch": ("text/x-diff", "patch"),
    "html": ("text/html", "html"),
    "text": ("text/plain", "txt"),
    "decision": ("text/markdown", "decision.md"),
}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "It cannot be done as asked. Nothing was spent."},
    503: {"model": Problem, "description": "Temporal or the disk has failed."},
}
_EXAMPLE = {"topic": {"title": "Should we ship on Friday?"}, "choices": ["yes", "no"], "rounds": 1}
_BYTES = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}

Config = Annotated[DebateConfig, Body(examples=[_EXAMPLE])]
Starting = Annotated[Starter, Depends()]

# The guard checks the token. This only tells the OpenAPI page of it.
_bearer = HTTPBearer(auto_error=False, description="DEBATE_TOKEN, if the server has one.")
router = APIRouter(responses=_PROBLEMS, dependencies=[Depends(_bearer)])


@router.post("/debates", status_code=202)
async def start_debate(config: Config, client: Client, starter: Starting) -> Accepted:
    """Answers at once. A string can stand for `topic`, and `NAME[:MODEL]` for a seat."""
    return await starter.once(config.explicit_fields(), partial(client.start, config))


@router.post("/reviews", status_code=202)
async def start_review(asked: ReviewRequest, client: Client, starter: Starting) -> Accepted:
    """Starts a review of a diff or of documents. It is a debate, whose record has `findings`."""
    config = await client.review_config(asked)
    return await starter.once(["review", asked.explicit_fields()], partial(client.start, config))


@router.post("/attachments", openapi_extra={"requestBody": _BYTES})
async def read_attachment(
    name: Annotated[str, Query(min_length=1, max_length=500, description="It is never opened.")],
    request: Request,
) -> Uploaded:
    """Turns a file's bytes, a PDF's too, into an entry for `files`. Nothing is stored."""
    return await asyncio.to_thread(read_upload, name, await request.body())


@router.get("/debates")
async def list_debates(
    client: Client,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    offset: Offset = 0,
    search: Search = "",
) -> Listing:
    """The debates stored on this machine, newest first."""
    found = await client.list(limit + 1, offset=offset, search=search or None)
    return Listing(debates=found[:limit], next_offset=offset + limit if found[limit:] else None)


@router.get("/debates/{debate_id}")
async def get_debate(debate_id: DebateId, client: Client) -> DebateRecord:
    """The record as it stands."""
    return await client.get(debate_id)


@router.delete("/debates/{debate_id}", status_code=204)
async def delete_debate(debate_id: DebateId, client: Client) -> None:
    """Removes a closed debate's record, texts and Temporal history."""
    await client.delete(debate_id)


@router.get(
    "/debates/{debate_id}/events",
    response_class=Response,
    responses={
        200: {"content": {"text/event-stream": {}}},
        204: {"description": "`Last-Event-ID` is that of the last event."},
    },
)
async def follow_debate(
    request: Request,
    debate_id: DebateId,
    client: Client,
    feeds: SharedFeeds,
    last_event_id: Annotated[str, Header(pattern=event_cursor.PATTERN, max_length=4000)] = "",
) -> Response:
    """Server-sent events: all that has happened, then all that happens. Each turn comes once."""
    if not feeds.is_watching(debate_id):
        await client.get(debate_id)  # Once the stream has begun, it is too late for a 404.
    if (reader := Reader(last_event_id)).has_seen_the_end:
        return Response(status_code=204)

    async def events() -> AsyncGenerator[ServerSentEvent]:
        async for event in reader.read(feeds.watch(debate_id)):
            data = json.dumps(event.model_dump(mode="json"))
            yield ServerSentEvent(data, event=event.type, id=str(reader.cursor) or None)

    return event_stream(events(), request.state.session)


@router.get(
    "/debates/{debate_id}/export",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type, _ in _EXPORTS.values()}}},
)
async def export_debate(
    debate_id: DebateId,
    client: Client,
    format: Format = "markdown",
    with_tests: Annotated[
        bool, Query(description="For `patch`: add the tests of reproduced findings.")
    ] = False,
) -> Response:
    """The verdict, the dissent and the transcript as a file, or a one-page `decision`."""
    if with_tests and format != "patch":
        raise BadInputError("with_tests: it goes with format=patch.")
    record = await client.get(debate_id)
    if with_tests:
        reviewed = await reviewed_texts(record, client.snapshot)
        text = (await asyncio.to_thread(as_patch, record, tests_over=reviewed)).text
    else:
        text = await asyncio.to_thread(document, record, format)
    media_type, ending = _EXPORTS[format]
    disposition = f'attachment; filename="{file_name(debate_id)}.{ending}"'
    return Response(text, media_type=media_type, headers={"Content-Disposition": disposition})


@router.get("/debates/{debate_id}/source")
async def get_source(debate_id: DebateId, path: str, client: Client, line: Line = 1) -> Source:
    """The file that a citation or a finding names by `path`, as the seats saw it."""
    return await source_of(client, await client.get(debate_id), path, line)


@router.post("/debates/{debate_id}/cancel")
async def cancel_debate(debate_id: DebateId, client: Client) -> DebateRecord:
    """Stops the agents, and answers with the record of what was finished."""
    return await client.cancel(debate_id)


@router.post("/debates/{debate_id}/say")
async def say(debate_id: DebateId, note: Note, client: Client) -> Heard:
    """Puts evidence or a challenge into the next round and the record."""
    return Heard(message=await client.say(debate_id, note.text, to=note.to))


@router.post("/debates/{debate_id}/pause")
async def pause_debate(debate_id: DebateId, client: Client) -> Heard:
    """Lets the calls in flight finish, and starts no more."""
    return Heard(message=await client.pause(debate_id))


@router.post("/debates/{debate_id}/resume")
async def resume_debate(debate_id: DebateId, client: Client) -> Heard:
    """Ends a pause, or the wait for a review."""
    return Heard(message=await client.resume(debate_id))


@router.post("/debates/{debate_id}/fork", status_code=202)
async def fork_debate(
    debate_id: DebateId,
    client: Client,
    starter: Starting,
    options: Annotated[ForkOptions | None, Body(examples=[{"rounds": 1}])] = None,
) -> Accepted:
    """Continues a closed debate as a new one, and pays for none of its turns again."""
    asked = options or ForkOptions()
    return await starter.once(
        [debate_id, asked.explicit_fields()], partial(client.fork, debate_id, asked)
    )


@router.post("/debates/{debate_id}/estimate")
async def estimate_fork(
    debate_id: DebateId, client: Client, options: ForkOptions | None = None
) -> Estimate:
    """What a fork with these options would take beyond the turns that it reuses."""
    return await client.estimate_fork(debate_id, options)


@router.post("/debates/{debate_id}/ask")
async def ask_moderator(
    debate_id: DebateId,
    body: AskBody,
    client: Client,
    idempotency_key: Annotated[
        str | None,
        Header(min_length=1, max_length=255, description="A repeated key starts no second call."),
    ] = None,
) -> Ask:
    """Asks the moderator about a closed debate, and waits for its answer. The verdict stays."""
    ask_id = idempotency_key and sha256(idempotency_key.encode()).hexdigest()[:32]
    return await client.ask(debate_id, body.question, ask_id=ask_id)


@router.post("/estimate")
async def estimate_debate(config: Config, client: Client) -> Estimate:
    """The seats, calls, tokens and cost that a debate would take. No model is called."""
    return await client.estimate(config)


@router.get("/agents")
async def list_agents(client: Client) -> list[AgentState]:
    """The agents that this machine knows, and whether each can be called."""
    return [
        AgentState(name=name, ready=check.ready, problem=check.problem, remedy=check.remedy)
        for name, check in (await client.agents()).items()
    ]


@router.get("/repos")
async def list_repos(client: Client) -> list[str]:
    """The names that `repo` can take: those under `[repos]` in this machine's config."""
    return client.repos()


@router.get("/protocols")
async def list_protocols() -> dict[str, str]:
    """The built-in protocols, each with a line on how it goes."""
    return catalog.descriptions()


@router.get("/healthz")
@router.head("/healthz", include_in_schema=False)
async def health() -> dict[str, str]:
    """This process answers. It needs no token, and asks nothing of Temporal."""
    return {"status": "ok"}
