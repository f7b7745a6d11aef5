"""The activity that makes sure of every agent before any is paid."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from durable_debate.activities.drafting import draft_plan
from durable_debate.activities.heartbeat import heartbeating
from durable_debate.activities.search import registered_attributes
from durable_debate.agents.roster import CLIS, FALLBACK, Roster, default_panel
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.estimate import Estimate
from durable_debate.models.events import Preparing
from durable_debate.models.fork import DebateInput
from durable_debate.models.passage import Passage
from durable_debate.models.plan import Plan
from durable_debate.models.record import DebateRecord
from durable_debate.rules.forecast import estimate_of
from durable_debate.settings import Settings
from durable_debate.store.records import Records
from durable_debate.store.texts import Texts


class Planner:
    def __init__(self, settings: Settings, roster: Roster) -> None:
        self._settings, self._roster = settings, roster

    @activity.defn
    async def plan_debate(self, config: dict[str, Any]) -> Plan:
        """Takes only the keys that were given, so that the worker's defaults fill the rest."""
        progress = [Preparing(task="Checking the agents")]

        def report(update: Preparing) -> None:
            progress[0] = update

        async with heartbeating(lambda: progress[0]):
            with _as_refusals():
                debate_id = await asyncio.to_thread(self._debate_id)
                texts = Texts(self._settings, debate_id)
                whole = await asyncio.to_thread(self._unpacked, config, texts)
                plan = await self._seat(debate_id, whole)
                for seat in plan.everyone:
                    await self._roster[seat.agent].prepare(seat.model, report)
                plan = await asyncio.to_thread(self._open_record, plan, whole, texts)
                return plan.but(search_attributes=await registered_attributes(activity.client()))

    @activity.defn
    async def estimate_debate(self, config: dict[str, Any]) -> Estimate:
        """For a client that does not know this worker's agents."""
        with _as_refusals():
            texts = Texts(self._settings, str(activity.info().workflow_id))
            return await self.estimate(await asyncio.to_thread(self._unpacked, config, texts))

    async def estimate(self, config: DebateConfig) -> Estimate:
        """Takes a completed config. It calls no model, and fetches and stores nothing."""
        return estimate_of(await self._seat("", config, priced=True))

    def _unpacked(self, given: dict[str, Any], texts: Texts) -> DebateInput:
        """The input with its texts whole. Those that came inline are stored, as later ones are."""

        def unpack(passage: Passage) -> Passage:
            if not passage.text_ref:
                texts.keep(passage)
            return texts.whole(passage)

        config = DebateInput(**given)
        return (config if config.heritage else self._settings.complete(config)).with_texts(unpack)

    async def _seat(self, debate_id: str, config: DebateConfig, *, priced: bool = False) -> Plan:
        checks = {} if config.agents else await self._roster.check(CLIS)
        panel = default_panel(checks) if checks else []
        plan = await asyncio.to_thread(
            draft_plan, debate_id, config, self._roster, panel, priced=priced
        )
        needed = dict.fromkeys(seat.agent for seat in plan.everyone)
        checks |= await self._roster.check(name for name in needed if name not in checks)
        notices = list(plan.notices)
        for name, check in checks.items():
            if name in needed and not check.ready:
                raise BadInputError(
                    f"{name} {check.problem}. {check.remedy} Or choose another agent with -a."
                )
            if name in needed:
                notices += check.notices
            elif check.installed and not check.ready:
                notices.append(f"{name} is left out: it {check.problem}. {check.remedy}")
        if panel == [FALLBACK]:
            notices.insert(0, f"No agent CLI is ready, so the debate runs on {FALLBACK}.")
        return plan.but(notices=notices)

    def _open_record(self, plan: Plan, whole: DebateInput, texts: Texts) -> Plan:
        """Returns the plan in the form in which it travels."""
        plan = plan.but(question=texts.keep(plan.question), material=texts.keep(plan.material))
        info = activity.info()
        run = (str(info.workflow_id), str(info.workflow_run_id))
        record = DebateRecord.queued(plan.debate_id, *run, whole.config.but(**dict(plan.options)))
        Records(self._settings.home).save(record)
        return plan

    def _debate_id(self) -> str:
        """The workflow's id, unless that would overwrite the record of an earlier run."""
        info = activity.info()
        workflow_id, run_id = str(info.workflow_id), str(info.workflow_run_id)
        with suppress(DebateError):
            if Records(self._settings.home).load(workflow_id).run_id != run_id:
                return f"{workflow_id}-{run_id[-8:]}"
        return workflow_id


@contextmanager
def _as_refusals() -> Iterator[None]:
    try:
        yield
    except (DebateError, OSError) as error:
        raise ApplicationError(
            str(error),
            type=type(error).__name__,
            non_retryable=True,
            category=ApplicationErrorCategory.BENIGN,
        ) from None
