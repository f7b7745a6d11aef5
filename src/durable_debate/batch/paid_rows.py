"""Finds the debates that were already held on a batch's rows, by whichever batch."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from durable_debate.batch.inputs import BatchJob, BatchQuestion
from durable_debate.batch.manifests import Manifest, Manifests
from durable_debate.batch.migration import ManifestInference
from durable_debate.models.batch import RowId, RowResult
from durable_debate.models.errors import DebateError
from durable_debate.models.record import DebateSummary
from durable_debate.records.store import Records
from durable_debate.settings import Settings


class PaidRows:
    """The earlier debates on a job's rows that have its options, and that still exist."""

    def __init__(self, job: BatchJob, settings: Settings, records: Records) -> None:
        self._job, self._records = job, records
        self._inference = ManifestInference(job, settings, records)
        self._store = Manifests(settings.home, job.options_key)
        self.keys = {q.number: q.row.key for q in job.questions if not q.problem}
        """The digest of each of the job's rows, by its number."""
        self._manifests = self._store.load()
        self._own = self._manifests.get(job.batch_id, Manifest()).copy_with(keys=self.keys)
        self._manifests[job.batch_id] = self._own
        self._discarded = {name for m in self._manifests.values() for name in m.discarded}
        self._found: dict[str, dict[str, RowResult | DebateSummary]] = defaultdict(dict)
        """By a row's digest, and then by the debate's id."""
        self._inferred: set[str] = set()
        """The batches whose manifests were made from records, and so lack rows yet to start."""
        self.last_start = 0
        """The last start of this batch that left a record, even if Temporal has forgotten it."""

    async def read_records(self) -> None:
        """Adds the debates that this home has records of. It needs no service."""
        summaries = await asyncio.to_thread(self._records.newest, prefix="batch-")
        rows = [(row, summary) for summary in summaries if (row := RowId.parse(summary.debate_id))]
        listed = (self._manifests.keys() - self._inferred) | self._store.of_other_options()
        unlisted = [(row, summary) for row, summary in rows if row.batch_id not in listed]
        for row, row_key in (await self._inference.row_keys(unlisted)).items():
            self._manifests.setdefault(row.batch_id, Manifest()).keys[row.number] = row_key
            self._inferred.add(row.batch_id)
        for row, summary in rows:
            if key := self._key(row.batch_id, row.number):
                found = self._found[key]
                if not isinstance(found.get(summary.debate_id), RowResult):
                    found[summary.debate_id] = summary
            if row.batch_id == self._job.batch_id:
                self.last_start = max(self.last_start, row.start)

    def add(self, batch_id: str, results: Iterable[RowResult]) -> None:
        """Adds the results that a batch's workflow has kept."""
        for result in results:
            if result.debate_id and (key := self._key(batch_id, result.number)):
                self._found[key][result.debate_id] = result

    def other_batches(self, numbers: Iterable[int]) -> list[str]:
        """Returns the ids of the other batches that may have any of these rows."""
        keys = {self.keys[number] for number in numbers}
        return (
            [
                batch_id
                for batch_id, manifest in self._manifests.items()
                if batch_id != self._job.batch_id
                and (batch_id in self._inferred or not keys.isdisjoint(manifest.keys.values()))
            ]
            if keys
            else []
        )

    def has(self, number: int, statuses: Collection[str]) -> bool:
        """Returns whether a debate on this row ended in one of these ways."""
        return any(debate.status in statuses for debate in self._debates(number))

    def unanswered(self, questions: Sequence[BatchQuestion]) -> list[int]:
        """Returns the numbers of those rows that no debate has given a verdict on."""
        return [q.number for q in questions if not self.has(q.number, ("completed",))]

    def result(self, number: int, statuses: Collection[str]) -> RowResult | None:
        """Returns a row's result, if it ended in one of these ways. It blocks."""
        for debate in self._debates(number):
            if debate.status not in statuses:
                continue
            if isinstance(debate, RowResult):
                return debate.copy_with(number=number)
            with suppress(DebateError):  # It has just been deleted, or damaged.
                record = self._records.load(debate.debate_id)
                return RowResult.of_record(number, record)
        return None

    def discard(self) -> None:
        """Sets aside every debate that was found, for this batch and for later ones."""
        found = {name for key in self.keys.values() for name in self._found[key]}
        self._discarded |= found
        self._own = self._own.copy_with(discarded=sorted({*self._own.discarded, *found}))

    def save(self, statuses: Collection[str]) -> None:
        """Stores this batch's manifest. `statuses`: those of results that stand. It blocks."""
        standing: set[str] = set()
        for number in self.keys:
            names = [str(d.debate_id) for d in self._debates(number) if d.status in statuses]
            standing.update(names[:1])
        reused = sorted(name for name in standing if not name.startswith(self._job.batch_id))
        self._store.save(self._job.batch_id, self._own.copy_with(reused=reused, deleted=False))

    def _debates(self, number: int) -> list[RowResult | DebateSummary]:
        """Returns a row's debates, best first: a verdict, then this row's own, then the latest."""

        def rank(debate: RowResult | DebateSummary) -> tuple[bool, bool, int, str]:
            row = RowId.parse(name := str(debate.debate_id)) or RowId("", 0, 0)
            is_own = (row.batch_id, row.number) == (self._job.batch_id, number)
            return debate.status == "completed", is_own, row.start, name

        found = self._found[self.keys[number]]
        kept = (debate for name, debate in found.items() if name not in self._discarded)
        return sorted(kept, key=rank, reverse=True)

    def _key(self, batch_id: str, number: int) -> str | None:
        manifest = self._manifests.get(batch_id)
        return manifest.keys.get(number) if manifest else None
