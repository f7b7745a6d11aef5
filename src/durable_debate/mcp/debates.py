"""The tools that follow, steer and question a debate. The host's model reads their docstrings.

Hosts give up on a call after a minute, so none takes that long. What a call has started, such
as the first download of Temporal, goes on after it has returned.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from hashlib import sha256
from typing import Annotated, Any, NamedTuple, TypeVar

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ResourceNotFoundError
from pydantic import Field

from durable_debate.client.client import DebateClient
from durable_debate.mcp.caller import new_client
from durable_debate.mcp.results import Answer, DebateList, Result, StatusLine, answer_of, result_of
from durable_debate.models.ask import Ask, AskBody
from durable_debate.models.errors import DebateError
from durable_debate.reports.export import document
from durable_debate.reports.remedies import reword

START_SECONDS, WAIT_SECONDS = 30, 45

T = TypeVar("T")
DebateId = Annotated[str, Field(description="An id, a prefix of it, or `last`.")]


class _Start(NamedTuple):
    task: asyncio.Task[str]
    line: StatusLine
    is_review: bool


class Debates:
    def __init__(self) -> None:
        self._starting: dict[str, _Start] = {}
        """The debates that Temporal does not have yet."""
        self._asking: dict[tuple[str, str], asyncio.Task[Ask]] = {}
        """By debate and question: the asks whose outcome the host has not been told yet."""
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(
        self,
        start: Callable[[DebateClient, str], Coroutine[Any, Any, str]],
        *,
        is_review: bool,
        debate_id: str | None = None,
    ) -> Result:
        """Calls `start` with a client and the debate's id. If that is slow, it goes on later."""
        # Imported late, so that the server starts quickly.
        from durable_debate.client.starting import new_id

        debate_id, line = debate_id or new_id(), StatusLine()
        if debate_id not in self._starting or self._starting[debate_id].task.done():
            task = self._spawn(start(new_client(line), debate_id))
            self._starting[debate_id] = _Start(task, line, is_review)
        await asyncio.wait([self._starting[debate_id].task], timeout=START_SECONDS)
        return self._if_starting(debate_id) or Result(
            debate_id=debate_id, status="queued", next="Call wait_for_debate.", is_review=is_review
        )

    async def wait_for_debate(
        self,
        debate_id: DebateId,
        context: Context,
        seconds: Annotated[
            float, Field(ge=0, description=f"More than {WAIT_SECONDS} counts as that.")
        ] = WAIT_SECONDS,
    ) -> Result:
        """Wait for a debate's verdict, dissent, votes and cost, or a review's findings.

        While the result has `next`, call this again: that costs nothing. Act on `settled_answer`,
        which is null unless enough seats back the answer without a condition. `confidence` is the
        share of seats behind it. A review is clean only if `gaps` is [] and no finding `stands`;
        null means that it did not finish. A finding's `fix` replaces its lines, and "" deletes
        them. `cost_usd` is null if unknown. Other empty fields are left out.
        """
        client = new_client(line := StatusLine())
        debate_id, clock = await self._full_id(client, debate_id), asyncio.get_running_loop().time
        began = clock()
        until = began + min(seconds, WAIT_SECONDS)

        async def follow() -> None:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as limit:
                    async for event in client.watch(debate_id):
                        # Only now, or short waits would never let a stopped service start.
                        limit.reschedule(until)
                        line.apply(event)

        following = self._spawn(self._once_started(debate_id, follow))
        while not following.done() and (left := until - clock()) > 0:
            await asyncio.wait([following], timeout=min(left, 1))
            starting = self._if_starting(debate_id)
            message = starting.progress if starting else str(line)
            await context.report_progress(clock() - began, message=message)
        if following.done():
            following.result()
        return self._if_starting(debate_id) or result_of(await client.get(debate_id), str(line))

    async def get_debate(self, debate_id: DebateId) -> Result:
        """A debate as it stands, without waiting."""
        debate_id = await self._full_id(client := new_client(), debate_id)
        return self._if_starting(debate_id) or result_of(await client.get(debate_id))

    async def list_debates(
        self,
        search: Annotated[str | None, Field(description="Words of a question or answer.")] = None,
        limit: Annotated[int, Field(ge=1, le=100)] = 20,
        offset: Annotated[int, Field(ge=0, le=10**9)] = 0,
    ) -> DebateList:
        """The user's debates, newest first."""
        return DebateList(debates=await new_client().list(limit, offset=offset, search=search))

    async def say_to_debate(
        self,
        debate_id: DebateId,
        text: str,
        to: Annotated[str | None, Field(description="One seat's name. Default: all.")] = None,
    ) -> str:
        """Give a running debate evidence or a challenge, which the next speakers are shown."""
        debate_id = await self._full_id(client := new_client(), debate_id)
        advice = "The text is still on its way, so do not say it again."
        return await self._steer(debate_id, lambda: client.say(debate_id, text, to=to), advice)

    async def ask_debate(self, debate_id: DebateId, question: str) -> Answer:
        """Ask the moderator about an ended debate or review, in one model call.

        The same question again costs nothing, and returns the same answer.
        """
        client, question = new_client(), AskBody(question=question).question
        debate_id = await self._full_id(client, debate_id)
        if (key := (debate_id, question)) not in self._asking:
            self._asking[key] = self._spawn(_ask_once(client, debate_id, question))
        task = self._asking[key]
        await asyncio.wait([task], timeout=WAIT_SECONDS)
        if not task.done():
            advice = "Call ask_debate again, with this debate_id and the same question."
            return Answer(debate_id=debate_id, status="running", next=advice)
        self._asking.pop(key, None)
        return answer_of(debate_id, task.result())

    async def cancel_debate(self, debate_id: DebateId) -> Result:
        """Stop a debate and its agents. Finished turns are kept."""
        debate_id = await self._full_id(client := new_client(), debate_id)
        advice = "Call wait_for_debate to see it end."
        return result_of(await self._steer(debate_id, lambda: client.cancel(debate_id), advice))

    async def transcript(self, debate_id: str) -> str:
        """A debate's verdict and every turn in full."""
        try:
            client = new_client()
            return document(await client.get(await client.full_id(debate_id)), "markdown")
        except DebateError as error:
            raise ResourceNotFoundError(reword(str(error), "mcp")) from None

    async def _full_id(self, client: DebateClient, name: str) -> str:
        """Resolves an id, also of a debate that is still starting and so has no record."""
        for debate_id, start in reversed(self._starting.items()):
            meant = name == "last" or (name and debate_id.startswith(name))
            if meant and not start.task.done():
                return debate_id
        return await client.full_id(name)

    def _if_starting(self, debate_id: str) -> Result | None:
        """Returns the result for a debate that is still starting. Raises if its start failed."""
        if debate_id not in self._starting:
            return None
        start = self._starting[debate_id]
        if not start.task.done():
            return Result(
                debate_id=debate_id,
                status="starting",
                progress=str(start.line),
                next="Call wait_for_debate. Until it has started, it needs this server to stay up.",
                is_review=start.is_review,
            )
        start.task.result()
        del self._starting[debate_id]
        return None

    async def _once_started(self, debate_id: str, act: Callable[[], Awaitable[T]]) -> T:
        if debate_id in self._starting:
            await self._starting[debate_id].task
        return await act()

    async def _steer(self, debate_id: str, act: Callable[[], Awaitable[T]], advice: str) -> T:
        """Acts on a debate once it has started.

        If the start is slow, this raises an error that says `advice`, and still acts later.
        """
        task = self._spawn(self._once_started(debate_id, act))
        await asyncio.wait([task], timeout=WAIT_SECONDS)
        if not task.done():
            raise DebateError(f"the debate has not answered yet. {advice}")
        return task.result()

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def forget(task: asyncio.Task[T]) -> None:
            self._tasks.remove(task)
            if not task.cancelled():
                task.exception()  # The next call meets the same error, and reports it.

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(forget)
        return task


async def _ask_once(client: DebateClient, debate_id: str, question: str) -> Ask:
    """Asks under an id that follows from the question, so that no server pays for it again.

    Each failure changes the id, so that a question that got no answer can be put again.
    """
    digest = sha256(question.encode()).hexdigest()[:24]
    asks = (await client.get(debate_id)).asks
    failures = sum(ask.ask_id.startswith(digest) and ask.status == "failed" for ask in asks)
    return await client.ask(debate_id, question, ask_id=f"{digest}-{failures}")
