"""The tools that run debates. Their docstrings are what the host's model reads.

Hosts give up on a call after a minute, so none takes that long. What a call has started, such
as the first download of Temporal, goes on after it has returned.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import psutil  # type: ignore[import-untyped]
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ResourceNotFoundError
from pydantic import Field

from durable_debate.client.client import DebateClient
from durable_debate.mcp.results import DebateList, Result, StatusLine, result_of
from durable_debate.models import values
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.frozen import Strict, field_descriptions
from durable_debate.models.review_request import ReviewRequest
from durable_debate.reports.export import document
from durable_debate.reports.remedies import reword
from durable_debate.system.processes import MARK

START_SECONDS, WAIT_SECONDS = 30, 45

T = TypeVar("T")
DebateId = Annotated[str, Field(description="A debate's id, a unique prefix of it, or `last`.")]


class File(Strict):
    name: str
    """What the seats call it. It is never opened."""
    text: str


def _option(name: str) -> Any:
    return Field(description=field_descriptions(DebateConfig).get(name))


class Debates:
    def __init__(self) -> None:
        self._starting: dict[str, tuple[asyncio.Task[str], StatusLine]] = {}
        """The debates that Temporal does not have yet."""
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start_debate(
        self,
        topic: Annotated[str, Field(description="The question.")],
        description: Annotated[str, Field(description="Background that every seat is shown.")] = "",
        files: Annotated[list[File] | None, Field(description="Texts for every seat.")] = None,
        repo: Annotated[
            str | None, Field(description="A name under [repos] in the user's config, to read.")
        ] = None,
        choices: Annotated[list[str] | None, _option("choices")] = None,
        output_schema: Annotated[
            dict[str, Any] | None, Field(description="A JSON schema for the verdict's `output`.")
        ] = None,
        agents: Annotated[
            list[str] | None,
            Field(
                description="NAME or NAME:MODEL for each seat: claude, gemini, codex, local, or "
                "one from the user's config. Default: the CLIs that are logged in, else local."
            ),
        ] = None,
        panel: Annotated[str | None, _option("panel")] = None,
        protocol: Annotated[str | None, Field(description="A name. Default: rounds.")] = None,
        debaters: Annotated[values.SeatCount | None, _option("debaters")] = None,
        perspectives: Annotated[list[str] | None, _option("perspectives")] = None,
        rounds: Annotated[values.Rounds | None, _option("rounds")] = None,
        consensus: Annotated[values.Consensus | None, _option("consensus")] = None,
        resolution: Annotated[values.Resolution | None, _option("resolution")] = None,
        vote_rule: Annotated[values.VoteRule | None, _option("vote_rule")] = None,
        moderator: Annotated[str | None, _option("moderator")] = None,
        tier: Annotated[values.Tier | None, _option("tier")] = None,
        reasoning: Annotated[values.Reasoning | None, _option("reasoning")] = None,
        words: Annotated[values.WordLimit | None, _option("words")] = None,
        budget_tokens: Annotated[int | None, _option("budget_tokens")] = None,
        budget_usd: Annotated[float | None, _option("budget_usd")] = None,
        deadline: Annotated[str | float | None, _option("deadline")] = None,
        max_tokens: Annotated[values.MaxTokens | None, _option("max_tokens")] = None,
        timeout: Annotated[str | float | None, _option("timeout")] = None,
        exclude: Annotated[list[str] | None, Field(description="Globs to leave out.")] = None,
    ) -> Result:
        """Have several AI agents argue a question. Returns an id at once, for wait_for_debate.

        A debate takes minutes and makes about ten model calls on the user's accounts. The agents
        see only what you give them, and not this conversation.
        """
        options = {k: v for k, v in locals().items() if v is not None and k != "self"}
        options["topic"] = {"title": topic, "description": options.pop("description")}
        options["files"] = [file.explicit_fields() for file in files or ()]
        return await self._start(DebateConfig.model_validate(options))

    async def start_review(
        self,
        diff: Annotated[str | None, Field(description="The text that `git diff` prints.")] = None,
        documents: Annotated[list[File] | None, Field(description="Texts to review.")] = None,
        description: Annotated[str, Field(description="Its purpose, or what to look for.")] = "",
        repo: Annotated[
            str | None, Field(description="A name under [repos] in the user's config, to read.")
        ] = None,
        since: Annotated[str | None, Field(description="An earlier review's id.")] = None,
        dismiss: Annotated[
            list[str] | None, Field(description="Findings of `since` that the user sets aside.")
        ] = None,
        agents: Annotated[list[str] | None, Field(description="As for start_debate.")] = None,
        panel: Annotated[str | None, _option("panel")] = None,
        rounds: Annotated[
            values.Rounds | None, Field(description="On disputes. Default: 0.")
        ] = None,
        reasoning: Annotated[values.Reasoning | None, _option("reasoning")] = None,
        budget_tokens: Annotated[int | None, _option("budget_tokens")] = None,
        budget_usd: Annotated[float | None, _option("budget_usd")] = None,
        deadline: Annotated[str | float | None, _option("deadline")] = None,
        max_tokens: Annotated[values.MaxTokens | None, _option("max_tokens")] = None,
        timeout: Annotated[str | float | None, _option("timeout")] = None,
        exclude: Annotated[list[str] | None, Field(description="Globs to leave out.")] = None,
    ) -> Result:
        """Have several AI agents find faults in a diff or documents, and try to refute them.

        Returns an id at once, for wait_for_debate. It takes minutes and about seven model calls on
        the user's accounts. Only a result whose status is `completed` has `findings`.
        """
        options = {k: v for k, v in locals().items() if v is not None and k != "self"}
        options["documents"] = [document.explicit_fields() for document in documents or ()]
        request = ReviewRequest.model_validate(options)
        return await self._start(await _client().review_config(request))

    async def _start(self, config: DebateConfig) -> Result:
        # Imported late, so that the server starts quickly.
        from durable_debate.client.starting import new_id

        debate_id, status_line = new_id(), StatusLine()
        start = self._spawn(_client(status_line).start(config, debate_id=debate_id))
        self._starting[debate_id] = start, status_line
        await asyncio.wait([start], timeout=START_SECONDS)
        queued = Result(debate_id=debate_id, status="queued", next="Call wait_for_debate.")
        return self._if_starting(debate_id) or queued

    async def wait_for_debate(
        self,
        debate_id: DebateId,
        context: Context,
        seconds: Annotated[
            float, Field(ge=0, description=f"More than {WAIT_SECONDS} counts as that.")
        ] = WAIT_SECONDS,
    ) -> Result:
        """Wait for a debate's verdict, dissent, votes and cost.

        If it is still running when the time is up, call this again: that costs nothing.
        """
        client = _client(line := StatusLine())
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
        debate_id = await self._full_id(client := _client(), debate_id)
        return self._if_starting(debate_id) or result_of(await client.get(debate_id))

    async def list_debates(
        self,
        search: Annotated[str | None, Field(description="Words of a question or answer.")] = None,
        limit: Annotated[int, Field(ge=1, le=100)] = 20,
        offset: Annotated[int, Field(ge=0, le=10**9)] = 0,
    ) -> DebateList:
        """The user's debates, newest first."""
        return DebateList(debates=await _client().list(limit, offset=offset, search=search))

    async def say_to_debate(
        self,
        debate_id: DebateId,
        text: str,
        to: Annotated[str | None, Field(description="One seat's name. Default: all.")] = None,
    ) -> str:
        """Give a running debate evidence or a challenge, which the next speakers are shown."""
        debate_id = await self._full_id(client := _client(), debate_id)
        advice = "The text is still on its way, so do not say it again."
        return await self._steer(debate_id, lambda: client.say(debate_id, text, to=to), advice)

    async def cancel_debate(self, debate_id: DebateId) -> Result:
        """Stop a debate and its agents. Finished turns are kept."""
        debate_id = await self._full_id(client := _client(), debate_id)
        advice = "Call wait_for_debate to see it end."
        return result_of(await self._steer(debate_id, lambda: client.cancel(debate_id), advice))

    async def transcript(self, debate_id: str) -> str:
        """A debate's verdict and every turn in full."""
        try:
            client = _client()
            return document(await client.get(await client.full_id(debate_id)), "markdown")
        except DebateError as error:
            raise ResourceNotFoundError(reword(str(error), "mcp")) from None

    async def _full_id(self, client: DebateClient, name: str) -> str:
        """Resolves an id, also of a debate that is still starting and so has no record."""
        for debate_id, (start, _) in reversed(self._starting.items()):
            meant = name == "last" or (name and debate_id.startswith(name))
            if meant and not start.done():
                return debate_id
        return await client.full_id(name)

    def _if_starting(self, debate_id: str) -> Result | None:
        """Returns the result for a debate that is still starting. Raises if its start failed."""
        if debate_id not in self._starting:
            return None
        start, line = self._starting[debate_id]
        if not start.done():
            advice = "Call wait_for_debate. Until it has started, it needs this server to stay up."
            return Result(debate_id=debate_id, status="starting", progress=str(line), next=advice)
        start.result()
        del self._starting[debate_id]
        return None

    async def _once_started(self, debate_id: str, act: Callable[[], Awaitable[T]]) -> T:
        if debate_id in self._starting:
            await self._starting[debate_id][0]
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


def _client(line: StatusLine | None = None) -> DebateClient:
    """Returns a new client, so that a change to the config file needs no restart of the host."""
    _refuse_agents()
    return DebateClient(read_files=False, on_notice=(line or StatusLine()).notice)


def _refuse_agents() -> None:
    """Raises if the caller is one of a debate's own agents, which may not start debates.

    Hosts drop environment variables, so the parent processes are checked too.
    """
    ourselves = psutil.Process()
    for process in (ourselves, *ourselves.parents()):
        with suppress(psutil.Error):
            if MARK in process.environ():
                raise BadInputError(
                    "you are an agent in a debate, and so cannot start, steer or read one. "
                    "Answer with what you know."
                )
