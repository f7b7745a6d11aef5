"""An agent's limit on calls at a time, and the order in which waiting calls get a slot.

The order is that of Temporal's queues: by priority, and then in fair shares by key. That alone is
not enough, because a call cannot be interrupted. A slot that a debate gave back would go to a batch
at once, and each of the debate's rounds would wait for a whole call. So a debate keeps its slots
between rounds, against tenants that are less urgent or that already hold as many.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import count

from durable_debate.models.fair_share import Tenant

KEEP_SECONDS = 5.0
"""How long a debate with no call on this worker keeps its slots, for its next round."""
MOST_IDLE_SECONDS = 60.0
"""How long a slot is kept unused, while its debate waits for a slower seat."""


class Holder:
    """One debate, as the slots of all of a worker's agents know it."""

    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self._calls = 0
        self._used: set[Slots] = set()
        self._expiry: asyncio.TimerHandle | None = None

    @contextmanager
    def calling(self, slots: "Slots") -> Iterator[None]:
        """Marks one call as waiting or running. Meanwhile the debate keeps every slot it has."""
        self._calls += 1
        self._used.add(slots)
        if self._expiry:
            self._expiry.cancel()
        try:
            yield
        finally:
            self._calls -= 1
            if not self._calls:
                self._expiry = asyncio.get_running_loop().call_later(KEEP_SECONDS, self._leave)

    def _leave(self) -> None:
        self._expiry = None
        while self._used:
            self._used.pop().free_those_of(self)


@dataclass(eq=False)
class _Slot:
    holder: Holder
    is_in_use: bool = False
    """If not, its holder is only keeping it."""
    expiry: asyncio.TimerHandle | None = None


@dataclass
class _Queue:
    """One tenant's waiting calls, oldest first."""

    last_served: int
    calls: deque[tuple[Holder, asyncio.Future[_Slot]]] = field(default_factory=deque)


class Slots:
    """A semaphore that is shared fairly among tenants."""

    def __init__(self, size: int) -> None:
        self._size, self._clock = size, count()
        self._held: list[_Slot] = []
        self._queues: dict[Tenant, _Queue] = {}

    @asynccontextmanager
    async def taken(self, holder: Holder) -> AsyncIterator[None]:
        given: asyncio.Future[_Slot] = asyncio.get_running_loop().create_future()
        queue = self._queues.setdefault(holder.tenant, _Queue(last_served=next(self._clock)))
        queue.calls.append((holder, given))
        with holder.calling(self):
            self._hand_out()
            try:
                await given
                yield
            finally:
                if not given.cancelled():
                    self._keep(given.result())
                self._hand_out()

    def _keep(self, slot: _Slot) -> None:
        def free() -> None:
            self._held = [other for other in self._held if other is not slot]
            self._hand_out()

        slot.is_in_use = False
        slot.expiry = asyncio.get_running_loop().call_later(MOST_IDLE_SECONDS, free)

    def free_those_of(self, holder: Holder) -> None:
        """Frees the slots that a debate was keeping."""
        self._held = [slot for slot in self._held if slot.holder is not holder]
        self._hand_out()

    def _hand_out(self) -> None:
        while self._serve_one():
            pass

    def _serve_one(self) -> bool:
        """Gives a slot to the first tenant that may have one. Returns whether there was any."""
        self._drop_cancelled()
        in_line = sorted(self._queues.items(), key=lambda entry: entry[1].last_served)
        for _, queue in sorted(in_line, key=lambda entry: self._rank(entry[0])):
            holder, given = queue.calls[0]
            if slot := self._slot_for(holder):
                slot.holder, slot.is_in_use = holder, True
                if slot.expiry:
                    slot.expiry.cancel()
                queue.calls.popleft()
                queue.last_served = next(self._clock)
                given.set_result(slot)
                return True
        return False

    def _rank(self, tenant: Tenant) -> tuple[int, float]:
        """Returns a tenant's priority, and then how much it holds. The lowest goes first."""
        held = sum(slot.holder.tenant == tenant for slot in self._held)
        return tenant.priority, held / tenant.weight

    def _slot_for(self, holder: Holder) -> _Slot | None:
        """Returns a slot that the holder kept, else a free one, else one that it may take over."""
        kept = [slot for slot in self._held if not slot.is_in_use]
        if own := next((slot for slot in kept if slot.holder is holder), None):
            return own
        if len(self._held) < self._size:
            self._held.append(_Slot(holder))
            return self._held[-1]
        ranks = {tenant: self._rank(tenant) for tenant in {slot.holder.tenant for slot in kept}}
        rank = self._rank(holder.tenant)
        yielding = [
            slot
            for slot in kept
            if slot.holder.tenant == holder.tenant or ranks[slot.holder.tenant] > rank
        ]
        return max(yielding, key=lambda slot: ranks[slot.holder.tenant], default=None)

    def _drop_cancelled(self) -> None:
        for tenant, queue in list(self._queues.items()):
            while queue.calls and queue.calls[0][1].cancelled():
                queue.calls.popleft()
            if not queue.calls:
                del self._queues[tenant]
