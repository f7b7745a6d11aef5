"""All that is done for the batches of earlier releases.

Version 0.1.0 wrote no manifests. Those of 0.2.0 do not say which debates a batch reused. Both
stored results in row format 1.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from durable_debate.batch.inputs import BatchJob
from durable_debate.batch.manifests import Manifest
from durable_debate.models.batch import ROW_FORMAT, Row, RowId, RowResult
from durable_debate.models.config import DebateConfig, DebateOptions
from durable_debate.models.errors import DebateError
from durable_debate.models.record import DebateRecord, DebateSummary
from durable_debate.records.store import Records, shared_record
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store

_LIMITS = ("timeout", "deadline", "budget_tokens", "budget_usd")


def migrated_result(result: RowResult, records: Records, store: Store) -> RowResult:
    """Returns a result in today's format. It blocks.

    Format 1 lacks `settled_answer` and `winning_values`, so it is made anew from its record.
    """
    debate_id = result.debate_id
    if result.format_version >= ROW_FORMAT or result.status != "completed" or not debate_id:
        return result
    with suppress(DebateError):  # Without its record, the row keeps what it has.
        record = records.find(debate_id)
        if not record or record.is_open:
            record = shared_record(store, debate_id)
        if record and record.status == "completed":
            return RowResult.of_record(result.number, record)
    return result


def inferred_reuse(batch_id: str, manifest: Manifest, keys: Mapping[str, str | None]) -> set[str]:
    """Returns the debates that a batch of 0.2.0 reuses. `keys`: each debate's row, by its id.

    The batch is taken to need each row that it has no debate of its own for.
    """
    own = {key for debate_id, key in keys.items() if debate_id.startswith(batch_id)}
    needed = set(manifest.keys.values()) - own
    return {debate_id for debate_id, key in keys.items() if key in needed} - set(manifest.discarded)


class ManifestInference:
    """Tells from their records which of a job's rows the batches of 0.1.0 have debated."""

    def __init__(self, job: BatchJob, settings: Settings, records: Records) -> None:
        self._job, self._settings, self._records = job, settings, records
        self._planned: dict[bool, dict[str, Any] | None] = {}
        """The job's options as a record would have them, by whether a row has choices."""

    async def row_keys(self, debates: Sequence[tuple[RowId, DebateSummary]]) -> dict[RowId, str]:
        """Returns the digest of the row of each of these debates that is on a row of the job."""
        if not debates or self._job.sample.files or self._job.sample.repo:
            return {}
        by_title, keys = defaultdict(list), {}
        for question in self._job.questions:
            if not question.problem:
                by_title[question.row.config["topic"]["title"].strip()[:300]].append(question.row)
        for row_id, summary in debates:
            if not (rows := by_title.get(summary.topic.title)):
                continue
            with suppress(DebateError):
                record = self._records.load(summary.debate_id)
                for row in rows:
                    if await self._is_debate_on(row, record):
                        keys[row_id] = row.key
                        break
        return keys

    async def _is_debate_on(self, row: Row, record: DebateRecord) -> bool:
        """Returns whether a record has the config that this row would be planned with."""
        held, sample = record.config, self._job.sample
        choices = row.config.get("choices") or sample.choices
        if (held.topic.model_dump(), held.choices) != (row.config["topic"], choices):
            return False
        unset = set(sample.unset_options if record.migrated_from else record.unset_options)
        if held.files or held.repo or (unset ^ set(sample.unset_options)) - set(_LIMITS):
            return False
        if bool(choices) not in self._planned:
            config = sample.copy_with(topic=held.topic, choices=choices)
            self._planned[bool(choices)] = await _planned_options(config, self._settings)
        return self._planned[bool(choices)] == _compared(held)


async def _planned_options(config: DebateConfig, settings: Settings) -> dict[str, Any] | None:
    """Returns a config's options as a record has them. None if only a worker knows its agents."""
    from durable_debate.agents.registry import AgentRegistry
    from durable_debate.planning.draft import draft_plan

    agent_registry = AgentRegistry(settings)
    with suppress(DebateError):
        panel = [] if config.agents else (await agent_registry.default_panel())[0]
        return _compared(draft_plan("", config, agent_registry, panel).options)
    return None


def _compared(options: DebateOptions) -> dict[str, Any]:
    ignored = {*_LIMITS, "choices", "standby"}
    return options.model_dump(include=DebateOptions.model_fields.keys() - ignored)
