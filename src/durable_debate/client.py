"""Starts, follows and fetches debates. Every surface goes through this."""

from __future__ import annotations

import asyncio
import builtins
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
from durable_debate.store.pruning import Pruned, prune
from durable_debate.store.records import Records, UnknownDebateError
from durable_debate.store.texts import Store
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
        self._own_store = Store(self._settings)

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
            roster = Roster(self._settings)
            if not any(agent.config.task_queue for agent in roster):
                return await Planner(self._settings, roster, self._own_store).estimate(completed)
        with _reaching_temporal():
            client = await self._connection.client()
            return await ask_for_estimate(client, self._store(client), completed, self._queue)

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
        whole = await asyncio.to_thread(config.with_texts, self._own_store.texts(parent_id).whole)
        return await self._start(whole, debate_id)

    async def say(self, debate_id: str, text: str, *, to: str | None = None) -> str:
        """Puts evidence or a challenge into the next round. Returns who will hear it, in words."""
        return await self._steer(debate_id, "say", Note(text=text, to=to).given())

    async def pause(self, debate_id: str) -> str:
        """The calls in flight finish, and no further phase begins. Returns what came of it."""
        return await self._steer(debate_id, "pause")

    async def resume(self, debate_id: str) -> str:
        """Ends a pause or a review. Returns what came of it."""
        return await self._steer(debate_id, "resume")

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
                    record = await self._fetch(run)
                if (not record or record.status == "failed") and (refusal := await run.refusal()):
                    await self._forget(debate_id, self._own_store)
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
        record, trouble = self._records.find(debate_id), None
        if not record or record.is_open or record.references:
            try:
                with _reaching_temporal():
                    record = (
                        await self._fetch(await self._run(debate_id, record, start=False)) or record
                    )
            except DebateError as error:
                trouble = error
                if self._own_store.is_shared and not (record and record.turns):
                    record = (
                        await asyncio.to_thread(self._own_store.texts(debate_id).record) or record
                    )
        if not record:
            raise trouble or UnknownDebateError.named(debate_id)
        if record.is_open and self._connection.is_stopped:
            self._tell(
                f"The local service is stopped. `debate watch {debate_id}` resumes this debate."
            )
        return record

    async def list(
        self, limit: int | None = 20, *, offset: int = 0, search: str | None = None
    ) -> builtins.list[DebateSummary]:
        """Newest first, those of a cluster too. `search` looks in the question and the answer."""
        end = None if limit is None else offset + limit
        here = await asyncio.to_thread(self._records.newest, end, search or "")
        listed = {s.debate_id: s for s in await self._of_the_cluster(end, search=search or "")}

        async def current(summary: DebateSummary) -> DebateSummary:
            is_stale = summary.status in OPEN and summary.debate_id not in listed
            return DebateSummary.of(await self.get(summary.debate_id)) if is_stale else summary

        return await asyncio.gather(*map(current, _newest([*here, *listed.values()])[offset:end]))

    async def delete(self, debate_id: str) -> None:
        """Removes a closed debate's record, texts and Temporal history."""
        record = None
        with suppress(DebateError):  # A damaged record can be deleted too.
            record = self._records.load(debate_id)
        with _reaching_temporal():
            run = await self._run(debate_id, record, start=True)
            await run.delete()
        if record:
            self._records.mark_deleted(record.run_id)
        await self._forget(debate_id, run.store)

    async def prune(self, *, prompts: bool = False, dry_run: bool = False) -> Pruned:
        """Removes the stored texts that no record needs. `prompts`: closed debates' too."""
        from durable_debate.service.listing import folders_in_use

        with _reaching_temporal():
            client = await self._connection.client_if_up()
            in_use = await folders_in_use(client) if client else None
        return await asyncio.to_thread(
            prune, self._own_store, self._records, in_use, prompts=prompts, dry_run=dry_run
        )

    async def full_id(self, name: str) -> str:
        """The id that a unique prefix, or "last", stands for. A name that fits none is kept."""
        if not name:
            raise BadInputError("the debate's id is empty.")
        if self._records.path(name).exists():
            return name
        # On a cluster, `last` is the last of this home, and someone else's only if it has none.
        prefix, most = ("", 1) if name == "last" else (name, 5)
        found = self._records.newest(most, prefix=prefix)
        if prefix or not found:
            found = _newest([*found, *await self._of_the_cluster(most, prefix=prefix)])[:most]
        ids = [summary.debate_id for summary in found]
        if not (ids or prefix):
            raise UnknownDebateError("there is no debate yet.")
        if len(ids) > 1 and name not in ids:
            raise BadInputError(f"{name!r} is the start of several ids: {', '.join(ids)}")
        return ids[0] if len(ids) == 1 else name

    async def prompts(self, record: DebateRecord) -> dict[int, str]:
        """What each turn's agent was sent, by the turn's number, as far as it is still stored."""
        texts, prompts = self._store(await self._cluster()).texts(record.debate_id), {}
        for turn in record.turns:
            with suppress(DebateError, OSError):
                if turn.prompt_ref:
                    prompts[turn.number] = await asyncio.to_thread(texts.get, turn.prompt_ref)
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
        from durable_debate.service.starting import agents_of, new_id, start_debate

        if self._connection.is_local and (config.agents or not (config.files or config.budget_usd)):
            # Refuses what it can before anything is started. Only a worker knows its default panel.
            await asyncio.to_thread(draft_plan, "", config, Roster(self._settings), CLIS)
        debate_id = debate_id or new_id(config)
        known = self._records.find(debate_id)
        if known and (known.status != "failed" or known.turns):
            return debate_id
        require_room(self._settings.home)
        client = await self._connection.client(fresh_for=agents_of(config))
        with _reaching_temporal():
            store, records = self._store(client), self._records
            if queued := await start_debate(client, store, records, debate_id, config, self._queue):
                await asyncio.to_thread(self._records.save, queued)
        return debate_id

    def _store(self, client: Client | None) -> Store:
        """A cluster's store is reached through its workers, unless it is configured here."""
        if not client or self._connection.is_local or self._own_store.is_shared:
            return self._own_store
        from durable_debate.service.relay import Relay

        return Store(self._settings, Relay(client, self._queue, Path(self._own_store.where)))

    async def _cluster(self) -> Client | None:
        if not (self._temporal or self._settings.may_name_a_cluster) or self._connection.is_local:
            return None
        try:
            return await self._connection.client()
        except DebateError as error:
            self._tell(f"Only this machine's records are used: {error}")
            return None

    async def _of_the_cluster(
        self, limit: int | None, **words: str
    ) -> builtins.list[DebateSummary]:
        if not (client := await self._cluster()):
            return []
        from durable_debate.service.listing import debates_of

        with _reaching_temporal():
            return await debates_of(client, self._records, limit, **words)

    async def _forget(self, debate_id: str, store: Store) -> None:
        try:
            await asyncio.to_thread(store.texts(debate_id).delete)
        except OSError as error:
            self._tell(f"Its texts could not be removed: {error}")
        self._records.delete(debate_id)

    async def _steer(self, debate_id: str, update: str, *arguments: object) -> str:
        record = self._records.find(debate_id)
        if record and not record.is_open:
            raise ClosedDebateError.named(debate_id)
        with _reaching_temporal():
            return await (await self._run(debate_id, record, start=True)).steer(update, *arguments)

    async def _run(self, debate_id: str, record: DebateRecord | None, *, start: bool) -> Run:
        from durable_debate.service.runs import NoSuchRunError, Run

        known_here = self._records.path(debate_id).exists()
        connection = self._connection
        start = (start and known_here) if connection.is_local else (start or not known_here)
        if client := await (connection.client() if start else connection.client_if_up()):
            run = Run(client, self._store(client), debate_id, record)
            if known_here:
                return run
            with suppress(NoSuchRunError):
                if not self._records.was_deleted((await run.describe()).run_id):
                    return run
        raise UnknownDebateError.named(debate_id)

    async def _fetch(self, run: Run) -> DebateRecord | None:
        """Keeps a copy, but not of the little that is known of someone else's open debate."""
        record = await run.record()
        if record and (not record.is_open or self._records.path(record.debate_id).exists()):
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


def _newest(summaries: Iterable[DebateSummary]) -> list[DebateSummary]:
    """Of two for one debate, the later in the list counts."""
    by_id = {summary.debate_id: summary for summary in summaries}
    return sorted(by_id.values(), key=lambda summary: summary.created_at, reverse=True)


def _require_whole(files: Iterable[Attachment]) -> None:
    if any(file.text_ref or file.text_bytes for file in files):
        raise BadInputError("files: each has a `name` and a `text`, and no reference.")


@contextmanager
def _reaching_temporal() -> Iterator[None]:
    from temporalio.service import RPCError

    try:
        yield
    except RPCError as error:
        raise DebateError(f"Temporal answered: {error.message}") from error
