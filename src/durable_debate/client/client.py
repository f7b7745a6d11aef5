"""Starts, follows and fetches debates."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from durable_debate.client.lookup import DebateLookup, reaching_temporal
from durable_debate.models.ask import Ask
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError, ClosedDebateError, DebateError
from durable_debate.models.estimate import Estimate
from durable_debate.models.events import Event, Finished, InFlight, Preparing, replay
from durable_debate.models.evidence import SnapshotSummary
from durable_debate.models.fork import ForkOptions
from durable_debate.models.record import DebateRecord, DebateResult, DebateSummary
from durable_debate.models.schema import as_instance
from durable_debate.models.steering import Note
from durable_debate.records.pruning import Pruned
from durable_debate.records.store import UnknownDebateError
from durable_debate.settings import Settings

# Temporal's SDK is slow to load, and reading a finished debate needs none of it.
if TYPE_CHECKING:
    from temporalio.client import Client

    from durable_debate.agents.agent import Readiness
    from durable_debate.client.connection import Connection
    from durable_debate.client.forking import Forker
    from durable_debate.client.launching import Launcher
    from durable_debate.client.runs import Run
    from durable_debate.models.review_request import ReviewRequest
    from durable_debate.review.change.selection import Selection
    from durable_debate.review.planning.since.earlier_review import EarlierReview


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
        settings: Settings | None = None,
    ) -> None:
        """`on_notice` hears of downloads, of the local service starting, of damaged records.

        Turn `read_files` off for configs from others: their `protocol` could name a file, and
        their `run_code` would need no consent of the worker's config.
        """
        self._read_files, self._tell, self._settings = read_files, on_notice, settings or Settings()
        self._lookup = DebateLookup(self._settings, on_notice, temporal, task_queue)
        self._records = self._lookup.records

    async def start(
        self, config: DebateConfig, *, debate_id: str | None = None, checkout: Path | None = None
    ) -> str:
        """Starts a debate and returns its id. The same id started twice is one debate.

        `checkout`: for `run_code`, the folder that a frozen `repo` came from.
        """
        return await self._launcher.start(self._launcher.with_defaults(config), debate_id, checkout)

    async def estimate(self, config: DebateConfig) -> Estimate:
        """Returns the seats, calls, tokens and cost of a debate. It calls no model."""
        return await self._launcher.estimate(self._launcher.with_defaults(config))

    async def review_config(self, request: ReviewRequest) -> DebateConfig:
        """Returns the config of a review, for `start`, `run` or `estimate`."""
        from durable_debate.review.planning.request import review_config

        earlier = await self.earlier_review(request.since) if request.since else None
        return await asyncio.to_thread(review_config, request, earlier)

    async def review_of(
        self,
        request: ReviewRequest,
        selection: Selection,
        *,
        earlier: EarlierReview | None = None,
        dry_run: bool = False,
    ) -> DebateConfig:
        """Returns the config of a review of a git repository, and freezes that for the seats.

        `earlier` takes the place of the request's `since`. A dry run stores nothing.
        """
        from durable_debate.client.reviewing import frozen_review

        if request.since and not earlier:
            earlier = await self.earlier_review(request.since)
        freeze = partial(self.freeze, dry_run=dry_run)
        return await frozen_review(request, selection, earlier, freeze)

    async def earlier_review(self, name: str) -> EarlierReview:
        """Returns what a review takes over from the one with this id, prefix or "last"."""
        from durable_debate.review.planning.since.earlier_review import EarlierReview

        return EarlierReview.of(await self.get(await self.full_id(name)))

    async def freeze(
        self,
        folder: Path | str,
        *,
        exclude: Sequence[str] = (),
        overlay: Mapping[str, bytes | None] | None = None,
        encoding: str | None = None,
        show_keys: bool = False,
        dry_run: bool = False,
    ) -> SnapshotSummary:
        """Stores a folder as it is now, for the `repo` of debates, patterns or HTTP requests.

        `overlay` has contents by relative path, in place of the folder's. None removes a file.
        """
        from durable_debate.snapshots.freeze import freeze

        if not dry_run:
            await self._lookup.check_key()
        blobs = None if dry_run else (await self._lookup.reachable_store()).reachable_blobs
        folder = Path(folder).expanduser()
        frozen = await asyncio.to_thread(
            freeze, folder, blobs, exclude, overlay, encoding, show_keys=show_keys
        )
        return frozen.snapshot

    async def agents(self) -> dict[str, Readiness]:
        """Returns the agents of this machine's config, and whether each could be called here."""
        from durable_debate.agents.registry import AgentRegistry

        agent_registry = AgentRegistry(self._settings)
        return await agent_registry.check(agent.name for agent in agent_registry)

    def repos(self) -> builtins.list[str]:
        """Returns the names under `[repos]` in this machine's config."""
        return sorted(self._settings.file.repos)

    async def snapshot(self, record: DebateRecord) -> Mapping[str, str]:
        """Returns the texts of the repository that a debate read, by path. Reading one blocks."""
        from durable_debate.snapshots.store import Snapshots

        if not (frozen := record.config.snapshot):
            return {}
        snapshots = Snapshots(await self._lookup.reachable_store(), self._settings.home)
        return await asyncio.to_thread(snapshots.open, frozen.hash)

    async def fork(
        self, parent_id: str, options: ForkOptions | None = None, *, debate_id: str | None = None
    ) -> str:
        """Continues a closed debate as a new one, from its record alone. Returns the new id."""
        config = await self._forker.input_for(parent_id, options)
        return await self._launcher.start(config, debate_id)

    async def estimate_fork(self, parent_id: str, options: ForkOptions | None = None) -> Estimate:
        """Returns what `fork` would take beyond the turns that it reuses. It calls no model."""
        options = ForkOptions.model_validate(options or {})
        config = await self._forker.input_for(parent_id, options)
        return await self._launcher.estimate_fork(config, options)

    async def ask(self, debate_id: str, question: str, *, ask_id: str | None = None) -> Ask:
        """Asks a closed debate's moderator, in one call. The same id asked twice is one call."""
        from durable_debate.client.asking import Asker

        await self._lookup.check_key()
        record = await self.get(debate_id)
        question = await _screened_text(question, record)
        return await Asker(self._lookup, self._tell).ask(record, question, ask_id)

    async def say(self, debate_id: str, text: str, *, to: str | None = None) -> str:
        """Puts evidence or a challenge into the next round. Returns who will hear it, in words."""
        note = Note(text=text, to=to)
        if record := self._records.find(debate_id):  # Else only the worker knows `show_keys`.
            note = note.copy_with(text=await _screened_text(text, record))
        return await self._steer(debate_id, "say", note.explicit_fields())

    async def pause(self, debate_id: str) -> str:
        """Pauses a debate once its calls in flight have finished. Returns its answer, in words."""
        return await self._steer(debate_id, "pause")

    async def resume(self, debate_id: str) -> str:
        """Ends a pause or a review. Returns its answer, in words."""
        return await self._steer(debate_id, "resume")

    async def run(self, config: DebateConfig, *, debate_id: str | None = None) -> DebateRecord:
        """Starts a debate and waits for its record. Its `status` says how it ended."""
        config = DebateConfig.model_validate(config)
        record = await self._wait(await self.start(config, debate_id=debate_id))
        return record.copy_with(output=as_instance(record.output, config.output_schema))

    def watch(self, debate_id: str) -> AsyncIterator[Event]:
        """Yields a debate's events so far, then new ones. `debate.finished` comes last.

        Raises `ValueError` if the worker turned the debate down, as for a missing agent.
        """
        return self._events(debate_id, live=True)

    async def _events(self, debate_id: str, *, live: bool) -> AsyncIterator[Event]:
        lookup, record = self._lookup, self._records.find(debate_id)
        with reaching_temporal():
            run = await self._run_to_follow(debate_id, record)
            if run:
                as_started = record
                async for update in run.follow(lookup.connection, live=live):
                    yield update
                record = self._records.find(debate_id)
                if not record or record.is_open:
                    record = await lookup.fetch(run)
                if (not record or record.status == "failed") and (refusal := await run.refusal()):
                    from durable_debate.client.deleting import Deleter

                    run_id = (await run.describe()).run_id
                    await Deleter(lookup, self._tell).drop_refused(debate_id, run_id, as_started)
                    raise BadInputError(refusal)
        if not run:
            for event in replay(record := await lookup.get(debate_id)):
                yield event
        if not record:
            raise DebateError(f"debate {debate_id} ended before it began.")
        yield Finished(record=record)

    async def cancel(self, debate_id: str) -> DebateRecord:
        """Stops a debate and its agents, and returns the record of what was finished."""
        from durable_debate.rpc.runs import NoSuchRunError

        record = self._records.find(debate_id)
        if record and record.is_open:  # Cancelling is the way out for a debate whose keys are gone.
            await self._connection.client(protect_open_debates=False)
        with reaching_temporal():
            if run := await self._run_to_follow(debate_id, record):
                try:
                    await run.cancel()
                except NoSuchRunError:
                    if not record:
                        raise
                    cause = f"Temporal at {self._connection.address} has lost this debate."
                    store = self._lookup.own_store
                    await asyncio.to_thread(self._records.close_lost, record, cause, store)
        return await self._wait(debate_id)

    async def get(self, debate_id: str) -> DebateRecord:
        """Returns the record as it stands. This never starts the local service."""
        record = await self._lookup.with_asks(await self._lookup.get(debate_id))
        if record.is_open and self._connection.is_stopped:
            self._tell(
                f"The local service is stopped. `debate watch {debate_id}` resumes this debate."
            )
        return record

    async def list(
        self, limit: int | None = 20, *, offset: int = 0, search: str | None = None
    ) -> builtins.list[DebateSummary]:
        """Returns debates newest first, a cluster's too.

        `search`: words that must all be in the id, question or verdict, in any order and case.
        """
        return await self._lookup.newest(limit, offset, search or "")

    async def delete(self, debate_id: str) -> None:
        """Removes a closed debate's record, texts and Temporal history, or a whole batch's.

        The local service's database and log are purged of it when the service next stops.
        """
        from durable_debate.client.deleting import Deleter

        await self._lookup.check_key()
        await Deleter(self._lookup, self._tell).delete(debate_id)

    async def prune(self, *, prompts: bool = False, dry_run: bool = False) -> Pruned:
        """Removes the stored texts that no record needs. `prompts`: closed debates' too."""
        return await self._lookup.prune(prompts=prompts, dry_run=dry_run)

    async def full_id(self, name: str) -> str:
        """Returns the id that a unique prefix, or "last", stands for, else the name itself."""
        return await self._lookup.full_id(name)

    async def prompts(self, record: DebateRecord) -> dict[int, str]:
        """Returns the prompts that are still stored, by the number of their turn."""
        texts, prompts = (await self._lookup.reachable_store()).texts(record.debate_id), {}
        for turn in record.turns:
            with suppress(DebateError, OSError):
                if turn.prompt_ref:
                    prompts[turn.number] = await asyncio.to_thread(texts.get, turn.prompt_ref)
        return prompts

    def link(self, result: DebateResult) -> str | None:
        """Returns the debate's page in the Temporal UI, if it is known where that is."""
        return self._connection.link(result.workflow_id, result.run_id)

    @property
    def _connection(self) -> Connection:
        return self._lookup.connection

    @property
    def _launcher(self) -> Launcher:
        from durable_debate.client.launching import Launcher

        return Launcher(self._lookup, self._settings, self._tell, read_files=self._read_files)

    @property
    def _forker(self) -> Forker:
        from durable_debate.client.forking import Forker

        return Forker(self._lookup, self.get, self._tell)

    async def _run_to_follow(self, debate_id: str, record: DebateRecord | None) -> Run | None:
        """Returns the debate's run, or None if it already has a closed record."""
        if record:
            run = await self._lookup.run(debate_id, record, start=True) if record.is_open else None
            # A service that has just started may have found its database lost, and closed it.
            return run if (self._records.find(debate_id) or record).is_open else None
        with suppress(UnknownDebateError):  # A store may still have it.
            run = await self._lookup.run(debate_id, None, start=True)
            return None if await run.has_ended_in_order() else run
        return None

    async def _steer(self, debate_id: str, update: str, *arguments: object) -> str:
        record = self._records.find(debate_id)
        if record and not record.is_open:
            raise ClosedDebateError.named(debate_id)
        with reaching_temporal():
            return await (await self._lookup.run(debate_id, record, start=True)).steer(
                update, *arguments
            )

    async def _wait(self, debate_id: str) -> DebateRecord:
        async for event in self._events(debate_id, live=False):
            match event:
                case InFlight(work=[Preparing() as preparing]):
                    self._tell(preparing)
                case Finished():
                    record = event.record
        return record


async def _screened_text(text: str, record: DebateRecord) -> str:
    from durable_debate.planning.screening import screened_value

    return await asyncio.to_thread(screened_value, text, record.config.show_keys)
