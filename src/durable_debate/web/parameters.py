"""The FastAPI dependencies and parameter types that the API's and the page's routes share."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, cast
from urllib.parse import unquote

from fastapi import Depends, Header, Path, Query, Request, Response

from durable_debate.client.client import DebateClient
from durable_debate.models.errors import BadInputError
from durable_debate.web.bodies import Accepted
from durable_debate.web.feed import Feeds
from durable_debate.web.rendering import quote_id


async def _client(request: Request) -> DebateClient:
    """Returns a new client for each request, so that an edit of the config file counts."""
    return cast(DebateClient, request.app.state.new_client())


async def _feeds(request: Request) -> Feeds:
    return cast(Feeds, request.app.state.feeds)


async def _id(
    debate_id: Annotated[str, Path(max_length=3000, description="The whole id, percent-encoded.")],
) -> str:
    return unquote(debate_id)


Client = Annotated[DebateClient, Depends(_client)]
SharedFeeds = Annotated[Feeds, Depends(_feeds)]
DebateId = Annotated[str, Depends(_id)]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many to leave out.")]
Line = Annotated[int, Query(ge=1, le=10**9, description="Where the quote starts.")]
Search = Annotated[str, Query(max_length=200, description="Words to look for.")]


@dataclass
class Starter:
    """Starts a debate once for each `Idempotency-Key`."""

    client: Client
    request: Request
    response: Response
    idempotency_key: Annotated[
        str | None,
        Header(min_length=1, max_length=255, description="A repeated key starts no second debate."),
    ] = None

    async def once(self, asked: object, start: Callable[..., Awaitable[str]]) -> Accepted:
        """Starts a debate, unless this key has already started one.

        The debate's id is a hash of the key and a hash of the request. So a repeated request is
        recognised, and so is a key that is used for another request.
        """
        if self.idempotency_key is None:
            debate_id = await start()
        else:
            prefix = f"{_digest(self.idempotency_key)[:20]}-"
            debate_id = prefix + _digest(asked)[:10]
            async with self.request.app.state.starting:
                if (earlier := await self.client.full_id(prefix)) not in (prefix, debate_id):
                    raise BadInputError(
                        f"Idempotency-Key: it was used for another request, which became {earlier}."
                    )
                await start(debate_id=debate_id)
        self.response.headers["Location"] = f"/debates/{quote_id(debate_id)}"
        return Accepted(debate_id=debate_id)


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
