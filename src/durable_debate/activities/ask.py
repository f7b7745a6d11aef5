"""The activities before and after the call that answers a question about a finished debate."""

import asyncio
from datetime import UTC, datetime

from temporalio import activity

from durable_debate.activities.heartbeat import reporting_errors
from durable_debate.activities.plan import resolve_remotely
from durable_debate.activities.retry_storage import StorageRetry
from durable_debate.agents.registry import AgentRegistry
from durable_debate.engine.context import packed
from durable_debate.models import wire
from durable_debate.models.ask import Ask, AskAttempt, AskPlan
from durable_debate.models.config import SeatConfig
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.messages import join, without
from durable_debate.models.plan import Plan
from durable_debate.models.record import DebateRecord
from durable_debate.models.stored_text import StoredText
from durable_debate.planning.ask import ask_config, ask_request, check_askable
from durable_debate.planning.cap import within_cap
from durable_debate.planning.moderators import moderators_of
from durable_debate.planning.planner import Planner
from durable_debate.planning.screening import screened, screened_value
from durable_debate.records.store import Records
from durable_debate.storage.texts import ONE_STORE, Store

_INLINE_BYTES = 128_000


class AskActivities:
    def __init__(self, agent_registry: AgentRegistry, records: Records, store: Store) -> None:
        self._agent_registry = agent_registry
        self._planner = Planner(agent_registry, resolve_remotely)
        self._records, self._store = records, store

    @activity.defn(name=wire.PLAN_ASK)
    async def plan_ask(self, asked: AskAttempt) -> AskPlan:
        """Checks the moderator's agent, and opens the ask in the record."""
        retry_storage = StorageRetry(self._store.where)
        async with reporting_errors():
            record = await retry_storage.run(lambda: self._record(asked.debate_id))
            question = await asyncio.to_thread(
                screened_value, asked.question, record.config.show_keys
            )
            asked = asked.copy_with(question=question)
            earlier = next((ask for ask in record.asks if ask.ask_id == asked.ask_id), None)
            if earlier and earlier.status != "running":
                return AskPlan(ask=await retry_storage.run(lambda: self._bounded(record, earlier)))
            moderators = moderators_of(record)
            plan, tried = await self._first_ready(record, moderators, asked.passed_over)
            planned = await retry_storage.run(lambda: self._open(record, plan, asked))
            if tried < len(moderators):
                return planned.copy_with(
                    next_attempt=asked.copy_with(passed_over=tried),
                    standby_is_available=bool(record.config.standby),
                )
            return planned

    @activity.defn(name=wire.SAVE_ASK)
    async def save_ask(self, debate_id: str, ask: Ask) -> None:
        def save() -> None:
            texts = self._store.texts(debate_id)
            answer = texts.get(ask.answer_ref) if ask.answer_ref else ask.answer
            if record := self._records.find_anywhere(debate_id):  # It may have been deleted.
                whole = ask.copy_with(answer=answer, answer_ref=None)
                self._records.publish_asks(record, [whole])

        async with reporting_errors():
            await StorageRetry(self._store.where).run(save)

    def _record(self, debate_id: str) -> DebateRecord:
        if not (record := self._records.find_anywhere(debate_id)):
            raise DebateError(f"the worker has no record of {debate_id}. {ONE_STORE}")
        check_askable(record)
        return record

    async def _first_ready(
        self, record: DebateRecord, moderators: list[SeatConfig], passed_over: int
    ) -> tuple[Plan, int]:
        """Returns a plan for the next agent that is ready, and how many have now been tried."""
        refusals = []
        for tried, moderator in enumerate(moderators[passed_over:], start=passed_over + 1):
            try:
                return await self._plan(record, moderator), tried
            except BadInputError as error:  # The asker cannot choose another agent.
                refusals.append(without("other_agent", str(error)))
        raise BadInputError("the debate's moderator cannot be asked: " + join("\n", refusals))

    async def _plan(self, record: DebateRecord, moderator: SeatConfig) -> Plan:
        config, texts = ask_config(record, moderator), self._store.texts(record.debate_id)
        files = [await asyncio.to_thread(texts.whole, file) for file in config.files]
        config = await asyncio.to_thread(screened, config.copy_with(files=files))
        plan = await self._planner.plan(record.debate_id, config, opens=False)
        if not (seat := plan.moderator).task_queue:
            await self._agent_registry[seat.agent].prepare(seat.model, lambda progress: None)
        return plan

    def _open(self, record: DebateRecord, plan: Plan, asked: AskAttempt) -> AskPlan:
        seat, texts = plan.moderator, self._store.texts(record.debate_id)
        request = within_cap(ask_request(record, plan, asked.question), plan, asked)
        ask = Ask(
            ask_id=asked.ask_id,
            question=asked.question,
            seat=seat.name,
            agent=seat.agent,
            model=seat.model,
            created_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
            run_id=str(activity.info().workflow_run_id),
            cost_usd=None,
        )
        # A debate has one ask at a time, so any other that is open was ended from outside.
        ended = [
            other.copy_with(status="failed", error_message="its workflow was ended from outside.")
            for other in record.asks
            if other.status == "running" and other.ask_id != ask.ask_id
        ]
        self._records.publish_asks(record, [*ended, ask])  # From now on, nothing is pruned.
        for text in (request.question, request.material, *request.quotes):
            if not text.text_ref:
                texts.keep(text)
        plan = plan.copy_with(question=StoredText(), material=StoredText())
        return AskPlan(ask=ask, plan=plan, request=packed(request, _INLINE_BYTES))

    def _bounded(self, record: DebateRecord, ask: Ask) -> Ask:
        answer = self._store.texts(record.debate_id).keep(StoredText(text=ask.answer or ""))
        return ask.copy_with(answer=ask.answer and answer.text, answer_ref=answer.text_ref)
