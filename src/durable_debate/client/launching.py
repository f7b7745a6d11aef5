"""Takes a config through its defaults, masking and checks, to an estimate or a started debate."""

import asyncio
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from durable_debate.agents.registry import AgentRegistry
from durable_debate.client.lookup import DebateLookup, reaching_temporal
from durable_debate.client.starting import agents_of, ask_for_estimate, new_id, start_debate
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.estimate import Estimate
from durable_debate.models.fork import DebateInput, ForkOptions
from durable_debate.models.messages import in_field
from durable_debate.models.stored_text import StoredText
from durable_debate.planning.draft import check_config, check_material
from durable_debate.planning.screening import screened
from durable_debate.protocols import catalog
from durable_debate.sandbox.grants import Grant
from durable_debate.settings import Settings, protocol_from_file
from durable_debate.system.files import require_room


class Launcher:
    def __init__(
        self,
        lookup: DebateLookup,
        settings: Settings,
        tell: Callable[[str], None],
        *,
        read_files: bool,
    ) -> None:
        """`read_files`: a config's `protocol` and `repo` may be paths on this machine, and
        its `run_code` needs no consent of the worker's config.
        """
        self._lookup, self._connection, self._records = lookup, lookup.connection, lookup.records
        self._settings, self._tell, self._read_files = settings, tell, read_files

    def with_defaults(self, config: DebateConfig) -> DebateInput:
        """Returns the config with this machine's defaults, unless its panel is a cluster's."""
        given = DebateInput(**DebateConfig.model_validate(config).explicit_fields())
        require_whole_files(given.given_texts)
        if self._read_files:
            given = given.copy_with(**protocol_from_file(given, Path()))
        known = not given.panel or given.panel in self._settings.file.panels
        return self._settings.complete(given) if known or self._connection.is_local else given

    async def estimate(self, config: DebateInput) -> Estimate:
        """Returns the estimate of a new debate. It stores no snapshot."""
        masked = await asyncio.to_thread(screened, config)
        completed, notices = await self._with_snapshot(masked, dry_run=True)
        estimate = await self._estimate(completed)
        return estimate.copy_with(notices=[*notices, *estimate.notices])

    async def estimate_fork(self, config: DebateInput, options: ForkOptions) -> Estimate:
        """Returns the estimate of a fork, without the turns that it reuses."""
        from durable_debate.planning.fork import for_estimate

        masked = await asyncio.to_thread(screened, config)
        return await self._estimate(for_estimate(masked, options))

    async def start(
        self, config: DebateInput, debate_id: str | None, checkout: Path | None = None
    ) -> str:
        """Starts a debate, unless its id is taken. Returns the id."""
        config = await asyncio.to_thread(screened, config)
        if self._connection.is_local and (config.agents or not (config.files or config.budget_usd)):
            # Refuses what it can before anything is started. Only a worker knows its default panel.
            await asyncio.to_thread(check_config, config, AgentRegistry(self._settings))
        else:
            check_material(config, catalog.resolve(config.protocol))
        debate_id = debate_id or new_id()
        known = self._records.find(debate_id)
        if known and (known.status != "failed" or known.turns):
            return debate_id
        require_room(self._settings.home)
        await self._lookup.check_key()
        # Under `allow`, a grant only adds the folder in which the sandbox finds its mounts.
        has_a_folder = bool(checkout or config.fork_state) and self._settings.file.sandbox.allow
        if config.run_code and (self._read_files or has_a_folder):
            self._grant(debate_id, config, checkout)
        config, notices = await self._with_snapshot(config)
        for notice in notices:
            self._tell(notice)
        client = await self._connection.client(fresh_for=agents_of(config, self._settings))
        with reaching_temporal():
            store, records = self._lookup.store(client), self._records
            if queued := await start_debate(
                client, store, records, debate_id, config, self._lookup.task_queue
            ):
                await asyncio.to_thread(self._records.save_queued, queued)
        return debate_id

    def _grant(self, debate_id: str, config: DebateInput, checkout: Path | None) -> None:
        """Lets this machine's worker run the debate's code. A fork has its parent's folder."""
        from durable_debate.planning.repo import local_folder

        grants = self._lookup.grants
        if isinstance(config.repo, str):
            checkout = local_folder(config.repo, self._settings)
        if parent := config.fork_state and grants.find(config.fork_state.debate_id):
            checkout = parent.checkout
        grants.give(debate_id, Grant(checkout))

    async def _with_snapshot(
        self, config: DebateInput, *, dry_run: bool = False
    ) -> tuple[DebateInput, Sequence[str]]:
        """Freezes a `repo` folder. A named repo is left to the worker, except in a dry run."""
        if not isinstance(repo := config.repo, str):
            return config, []
        from durable_debate.planning.repo import folder_of, is_a_path, named_folder, with_snapshot

        if self._read_files and is_a_path(repo, self._settings):
            folder = folder_of(repo, self._settings)
        else:
            if not self._connection.is_local and re.fullmatch(r"\w[\w.-]*", repo):
                return config, []
            folder = named_folder(repo, self._settings)
            if not dry_run:
                return config, []
        blobs = None if dry_run else (await self._lookup.reachable_store()).reachable_blobs
        return await asyncio.to_thread(with_snapshot, config, folder, blobs)

    async def _estimate(self, completed: DebateInput) -> Estimate:
        from durable_debate.planning.planner import Planner

        if self._connection.is_local:
            agent_registry = AgentRegistry(self._settings)
            if not any(agent.config.task_queue for agent in agent_registry):
                return await Planner(agent_registry).estimate(completed)
        await self._lookup.check_key()
        with reaching_temporal():
            client = await self._connection.client()
            return await ask_for_estimate(
                client, self._lookup.store(client), completed, self._lookup.task_queue
            )


def require_whole_files(files: Iterable[StoredText]) -> None:
    """Refuses a file that is only a reference into the store."""
    if any(file.text_ref or file.text_bytes for file in files):
        raise BadInputError(in_field("files", "each has a `name` and a `text`, and no reference."))
