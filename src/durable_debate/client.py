"""Starts, follows and fetches debates. Every surface goes through this."""

from __future__ import annotations

import asyncio
import builtins
import re
import secrets
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.events import Event, Finished, InFlight, Preparing, replay
from durable_debate.models.record import OPEN, DebateRecord, DebateResult, DebateSummary
from durable_debate.settings import Settings, protocol_from_file
from durable_debate.store.records import Records, UnknownDebateError
from durable_debate.store.texts import Texts

# Temporal's SDK is slow to load, and reading a finished debate needs none of it.
if TYPE_CHECKING:
    from temporalio.client import Client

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
    ) -> None:
        """`on_notice` hears of downloads, of the local service starting, of damaged records."""
        self._temporal, self._task_queue, self._tell = temporal, task_queue, on_notice
        self._settings = Settings()
        self._records = Records(self._settings.home, on_damage=on_notice)

    async def start(self, config: DebateConfig, *, debate_id: str | None = None) -> str:
        """Starts a debate and returns its id. The same id started twice is one debate."""
        from durable_debate.service.runs import start_debate

        config = self._checked(DebateConfig.model_validate(config))
        debate_id = debate_id or _new_id(config)
        known = self._records.find(debate_id)
        if known and (known.status != "failed" or known.turns):
            return debate_id
        client = await self._connection.client(fresh_for=_agents_of(config))
        task_queue = self._task_queue or self._settings.file.service.task_queue
        with _reaching_temporal():
            if queued := await start_debate(
                client, self._settings.home, debate_id, config, task_queue
            ):
                await asyncio.to_thread(self._records.save, queued)
        return debate_id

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
                    self._records.delete(debate_id)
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

    async def list(self, limit: int | None = 20) -> builtins.list[DebateSummary]:
        """The debates stored on this machine, newest first."""
        summaries = await asyncio.to_thread(self._records.newest, limit)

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
        self._records.delete(debate_id)

    def full_id(self, name: str) -> str:
        """The id that a unique prefix, or "last", stands for among the stored debates."""
        return self._records.full_id(name)

    def prompts(self, record: DebateRecord) -> dict[int, str]:
        """What each turn's agent was sent, by the turn's number, as far as it is stored here."""
        texts, prompts = Texts(self._settings.home, record.debate_id), {}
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

    def _checked(self, config: DebateConfig) -> DebateConfig:
        """Refuses what it can before anything is started. A cluster's agents are not known here."""
        from durable_debate.activities.drafting import draft_plan
        from durable_debate.agents.roster import CLIS, Roster

        config = config.but(**protocol_from_file(config, Path()))
        if self._connection.is_local:
            config = self._settings.complete(config)
            draft_plan("", config, Roster(self._settings), CLIS)
        elif not config.panel or config.panel in self._settings.file.panels:
            config = self._settings.complete(config)
        return config

    async def _run(self, debate_id: str, record: DebateRecord | None, *, start: bool) -> Run:
        from durable_debate.service.runs import NoSuchRunError, Run

        known_here = self._records.path(debate_id).exists()
        connection = self._connection
        start = start and (known_here or not connection.is_local)
        if client := await (connection.client() if start else connection.client_if_up()):
            run = Run(client, self._settings.home, debate_id, record)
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
