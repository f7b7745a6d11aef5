"""Starts, follows and fetches debates. Every surface goes through this."""

from __future__ import annotations

import asyncio
import builtins
import re
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from durable_debate.models.config import Attachment, DebateConfig
from durable_debate.models.errors import BadInputError, ClosedDebateError, DebateError
from durable_debate.models.estimate import Estimate
from durable_debate.models.events import Event, Finished, InFlight, Preparing, replay
from durable_debate.models.fork import DebateInput, ForkOptions
from durable_debate.models.record import OPEN, DebateRecord, DebateResult, DebateSummary
from durable_debate.models.steering import Note
from durable_debate.settings import Settings, protocol_from_file
from durable_debate.store.records import Records, UnknownDebateError
from durable_debate.store.texts import Texts
from durable_debate.system.files import require_room

# Temporal's SDK is slow to load, and reading a finished debate needs none of it.
if TYPE_CHECKING:
    from temporalio.client import Client

    from durable_debate.agents.agent import Readiness
    from durable_debate.service.connection import Connection
    from durable_debate.service.runs import Run


class DebateClient:
    """Runs debates on Temporal, and reads their records.

    With no arguments it connects as the `debate` command does: to the cluster that Temporal's
    own settings name, else to the local service, which it starts when it is first needed.
    """

    def __init__(
        self,
        temporal: Client | None = None,
        *,
        task_queue: str | None = None,
        on_notice: Callable[[str | Preparing], None] = lambda notice: None,
        read_files: bool = True,
    ) -> None:
        """`on_notice` hears of downloads, of the local service starting, of damaged records.

        Turn `read_files` off for configs from others: their `protocol` could name a file.
        """
        self._read_files = read_files
        self._temporal, self._task_queue, self._tell = temporal, task_queue, on_notice
        self._settings = Settings()
        self._records = Records(self._settings.home, on_damage=on_notice)

    async def start(self, config: DebateConfig, *, debate_id: str | None = None) -> str:
        """Starts a debate and returns its id. The same id started twice is one debate."""
        return await self._start(self._completed(config), debate_id)

    async def estimate(self, config: DebateConfig) -> Estimate:
        """The seats, calls, tokens and cost that a debate would take. It calls no model."""
        from durable_debate.activities.plan import Planner
        from durable_debate.agents.roster import Roster
        from durable_debate.service.starting import ask_for_estimate

        completed = self._completed(config)
        if self._connection.is_local:
            return await Planner(self._settings, Roster(self._settings)).estimate(completed)
        with _reaching_temporal():
            client = await self._connection.client()
            return await ask_for_estimate(client, self._settings, completed, self._queue)

    async def agents(self) -> dict[str, Readiness]:
        """The agents of this machine's config, and whether each could be called here."""
        from durable_debate.agents.roster import Roster

        roster = Roster(self._settings)
        return await roster.check(agent.name for agent in roster)

    async def fork(
        self, parent_id: str, options: ForkOptions | None = None, *, debate_id: str | None = None
    ) -> str:
        """Continues a closed debate as a new one, from its record alone. Returns the new id."""
        from durable_debate.protocols import catalog
        from durable_debate.rules.forking import forked

        record = await self.get(parent_id)
        if record.is_open:
            raise BadInputError(
                f"the debate is still running. Stop it first: debate cancel {parent_id}"
            )
        options = ForkOptions.model_validate(options or {})
        _require_whole(options.files)
        config = forked(record, catalog.resolve(record.config.protocol), options)
        whole = await asyncio.to_thread(config.with_texts, Texts(self._settings, parent_id).whole)
        return await self._start(whole, debate_id)

    async def say(self, debate_id: str, text: str, *, to: str | None = None) -> str:
        """Puts evidence or a challenge into the next round. Returns who will hear it, in words."""
        note = Note(text=text, to=to)
        with _reaching_temporal():
            return await (await self._open_run(debate_id)).say(note)

    async def pause(self, debate_id: str) -> None:
        """The calls in flight finish, and no further phase begins."""
        with _reaching_temporal():
            await (await self._open_run(debate_id)).signal("pause")

    async def resume(self, debate_id: str) -> None:
        """Ends a pause or a review."""
        with _reaching_temporal():
            await (await self._open_run(debate_id)).signal("resume")

    async def run(self, config: DebateConfig, *, debate_id: str | None = None) -> DebateRecord:
        """Starts a debate and waits for its record. Its `status` says how it ended."""
        return await self._wait(await self.start(config, debate_id=debate_id))

    async def watch(self, debate_id: str) -> AsyncIterator[Event]:
        """All that has happened so far, then all that happens. `debate.finished` comes last.

        Raises `ValueError` if the worker turned the debate down, as for a missing agent.
        """
        record = self._records.find(debate_id)
        if record and not record.is_open:
            for event in replay(record):
                yield event
        else:
            run = await self._run(debate_id, record, start=True)
            with _reaching_temporal():
                async for update in run.follow(self._connection):
                    yield update
                record = self._records.find(debate_id)
                if not record or record.is_open:
                    record = await self._store(run)
                if (not record or record.status == "failed") and (refusal := await run.refusal()):
                    self._forget(debate_id)
                    raise BadInputError(refusal)
            if not record:
                raise DebateError(f"debate {debate_id} ended before it began.")
        yield Finished(record=record)

    async def cancel(self, debate_id: str) -> DebateRecord:
        """Stops a debate and its agents, and returns the record of what was finished."""
        record = self._records.find(debate_id)
        if not record or record.is_open:
            if record:  # Cancelling is the way out for a debate whose keys are gone.
                await self._connection.client(careful=False)
            with _reaching_temporal():
                await (await self._run(debate_id, record, start=True)).cancel()
        return await self._wait(debate_id)

    async def get(self, debate_id: str) -> DebateRecord:
        """The record as it stands. This never starts the local service."""
        record = self._records.find(debate_id)
        if not record or record.is_open:
            with suppress(DebateError), _reaching_temporal():
                record = (
                    await self._store(await self._run(debate_id, record, start=False)) or record
                )
        if record and record.is_open and self._connection.is_stopped:
            self._tell(
                f"The local service is stopped. `debate watch {debate_id}` resumes this debate."
            )
        return record or self._records.load(debate_id)

    async def list(
        self, limit: int | None = 20, *, offset: int = 0, search: str | None = None
    ) -> builtins.list[DebateSummary]:
        """The debates stored here, newest first. `search` looks in question and answer."""
        summaries = await asyncio.to_thread(self._records.newest, limit, offset, search or "")

        async def current(summary: DebateSummary) -> DebateSummary:
            is_open = summary.status in OPEN
            return DebateSummary.of(await self.get(summary.debate_id)) if is_open else summary

        return await asyncio.gather(*map(current, summaries))

    async def delete(self, debate_id: str) -> None:
        """Removes a closed debate's record, texts and Temporal history."""
        record = None
        with suppress(DebateError):  # A damaged record can be deleted too.
            record = self._records.load(debate_id)
        with _reaching_temporal():
            await (await self._run(debate_id, record, start=True)).delete()
        self._forget(debate_id)

    def full_id(self, name: str) -> str:
        """The id that a unique prefix, or "last", stands for among the stored debates."""
        return self._records.full_id(name)

    def prompts(self, record: DebateRecord) -> dict[int, str]:
        """What each turn's agent was sent, by the turn's number, as far as it is stored here."""
        texts, prompts = Texts(self._settings, record.debate_id), {}
        for turn in record.turns:
            with suppress(DebateError):
                if turn.prompt_ref:
                    prompts[turn.number] = texts.get(turn.prompt_ref)
        return prompts

    def link(self, result: DebateResult) -> str | None:
        """The debate's page in the Temporal UI, if it is known where that is."""
        return self._connection.link(result.workflow_id, result.run_id)

    @cached_property
    def _connection(self) -> Connection:
        from durable_debate.service.connection import Connection

        return Connection(self._settings, self._tell, self._temporal)

    @property
    def _queue(self) -> str:
        return self._task_queue or self._settings.file.service.task_queue

    def _completed(self, config: DebateConfig) -> DebateInput:
        """A panel that is not known here may be known to a cluster's workers."""
        given = DebateInput(**DebateConfig.model_validate(config).given())
        _require_whole(given.files)
        if self._read_files:
            given = given.but(**protocol_from_file(given, Path()))
        known = not given.panel or given.panel in self._settings.file.panels
        return self._settings.complete(given) if known or self._connection.is_local else given

    async def _start(self, config: DebateInput, debate_id: str | None) -> str:
        from durable_debate.activities.drafting import draft_plan
        from durable_debate.agents.roster import CLIS, Roster
        from durable_debate.service.starting import start_debate

        if self._connection.is_local and (config.agents or not (config.files or config.budget_usd)):
            # Refuses what it can before anything is started. Only a worker knows its default panel.
            await asyncio.to_thread(draft_plan, "", config, Roster(self._settings), CLIS)
        debate_id = debate_id or _new_id(config)
        known = self._records.find(debate_id)
        if known and (known.status != "failed" or known.turns):
            return debate_id
        require_room(self._settings.home)
        client = await self._connection.client(fresh_for=_agents_of(config))
        with _reaching_temporal():
            if queued := await start_debate(client, self._settings, debate_id, config, self._queue):
                await asyncio.to_thread(self._records.save, queued)
        return debate_id

    def _forget(self, debate_id: str) -> None:
        Texts(self._settings, debate_id).delete()
        self._records.delete(debate_id)

    async def _open_run(self, debate_id: str) -> Run:
        record = self._records.find(debate_id)
        if record and not record.is_open:
            raise ClosedDebateError.named(debate_id)
        return await self._run(debate_id, record, start=True)

    async def _run(self, debate_id: str, record: DebateRecord | None, *, start: bool) -> Run:
        from durable_debate.service.runs import NoSuchRunError, Run

        known_here = self._records.path(debate_id).exists()
        connection = self._connection
        start = start and (known_here or not connection.is_local)
        if client := await (connection.client() if start else connection.client_if_up()):
            run = Run(client, self._settings, debate_id, record)
            if known_here:
                return run
            with suppress(NoSuchRunError):
                await run.describe()
                return run
        raise UnknownDebateError.named(debate_id)

    async def _store(self, run: Run) -> DebateRecord | None:
        if record := await run.record():
            try:
                await asyncio.to_thread(self._records.save, record)
            except OSError as error:
                self._tell(f"The record could not be stored: {error}")
        return record

    async def _wait(self, debate_id: str) -> DebateRecord:
        async for event in self.watch(debate_id):
            match event:
                case InFlight(work=[Preparing() as preparing]):
                    self._tell(preparing)
                case Finished():
                    record = event.record
        return record


def _require_whole(files: Iterable[Attachment]) -> None:
    if any(file.text_ref or file.text_bytes for file in files):
        raise BadInputError("files: each has a `name` and a `text`, and no reference.")


def _agents_of(config: DebateConfig) -> set[str]:
    from durable_debate.agents.roster import CLIS, FALLBACK

    seated = {seat.agent for seat in config.agents} or {*CLIS, FALLBACK}
    return seated | {seat.agent for seat in (*config.judges, config.moderator) if seat}


def _new_id(config: DebateConfig) -> str:
    """Random first, so that a few characters name it; then the question, so that people can."""
    words = "-".join(re.findall(r"[a-z0-9]+", config.topic.title[:200].lower()))
    slug = words if len(words) <= 24 else words[:25].rpartition("-")[0]
    return f"{secrets.token_hex(4)}-{slug}".rstrip("-")


@contextmanager
def _reaching_temporal() -> Iterator[None]:
    from temporalio.service import RPCError

    try:
        yield
    except RPCError as error:
        raise DebateError(f"Temporal answered: {error.message}") from error
