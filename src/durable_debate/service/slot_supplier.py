"""Lets a worker take activities only as fast as it starts them, and keeps room for every tenant.

An activity's heartbeat clock runs from when Temporal hands it over. A busy event loop starts few
in a second, so with a fixed number of slots the last of a burst would time out before it began.

Most of a crowded worker's turns only wait for their agent. If it then took no more, a new debate
would wait in Temporal's queue behind them. So it goes on asking, slowly. It takes the turns of a
tenant that has few here, and sends any other back to the queue.
"""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from temporalio import activity, worker
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from durable_debate.models import wire
from durable_debate.models.fair_share import Tenant

_CROWDED = 400
"""So many activities make a worker crowded. They mostly wait, and each agent has its own limit."""
_MOST = 500
_MOST_NOT_RUNNING = 20
"""Slots of pollers, and of activities that have yet to start or to be reported."""
_FEW = 32
"""A tenant with fewer activities here gets in even when the worker is crowded."""
_CROWDED_POLL_SECONDS = 0.1
_SENT_BACK_FOR = timedelta(seconds=1)


class ActivitySlotSupplier(worker.CustomSlotSupplier, worker.Interceptor):
    """Give one worker both `tuner` and this interceptor."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reserved = self._running = 0
        self._running_by_tenant: Counter[Tenant] = Counter()
        self._next_crowded_poll = 0.0

    @property
    def tuner(self) -> worker.WorkerTuner:
        few = worker.FixedSizeSlotSupplier(8)
        return worker.WorkerTuner.create_composite(
            workflow_supplier=few,
            activity_supplier=self,
            local_activity_supplier=few,
            nexus_supplier=few,
        )

    async def reserve_slot(self, ctx: worker.SlotReserveContext) -> worker.SlotPermit:
        """Waits for a slot with which to poll."""
        while not (self._may_poll() and (permit := self.try_reserve_slot(ctx))):
            await asyncio.sleep(0.02)
        self._next_crowded_poll = time.monotonic() + _CROWDED_POLL_SECONDS
        return permit

    def _may_poll(self) -> bool:
        return self._running < _CROWDED or time.monotonic() >= self._next_crowded_poll

    def try_reserve_slot(self, ctx: worker.SlotReserveContext) -> worker.SlotPermit | None:
        with self._lock:
            if self._reserved >= min(_MOST, self._running + _MOST_NOT_RUNNING):
                return None
            self._reserved += 1
        return worker.SlotPermit()

    def mark_slot_used(self, ctx: worker.SlotMarkUsedContext) -> None:
        pass

    def release_slot(self, ctx: worker.SlotReleaseContext) -> None:
        with self._lock:
            self._reserved -= 1

    def intercept_activity(
        self, next: worker.ActivityInboundInterceptor
    ) -> worker.ActivityInboundInterceptor:
        return _Admitting(next, self)

    @contextmanager
    def admitted(self, info: activity.Info) -> Iterator[None]:
        """Counts an activity while it runs, or raises the error that sends it back.

        Only a turn is sent back, because only a turn has unlimited attempts.
        """
        tenant = Tenant.of(info.priority)
        has_no_room = self._running >= _CROWDED and self._running_by_tenant[tenant] >= _FEW
        if has_no_room and info.activity_type == wire.TAKE_TURN:
            raise ApplicationError(
                "waiting for room on a worker",
                next_retry_delay=_SENT_BACK_FOR,
                category=ApplicationErrorCategory.BENIGN,
            )
        self._running += 1
        self._running_by_tenant[tenant] += 1
        try:
            yield
        finally:
            self._running -= 1
            self._running_by_tenant -= Counter([tenant])  # This form drops a count of zero.


class _Admitting(worker.ActivityInboundInterceptor):
    def __init__(
        self, next: worker.ActivityInboundInterceptor, supplier: ActivitySlotSupplier
    ) -> None:
        super().__init__(next)
        self._supplier = supplier

    async def execute_activity(self, input: worker.ExecuteActivityInput) -> Any:
        with self._supplier.admitted(activity.info()):
            return await super().execute_activity(input)
