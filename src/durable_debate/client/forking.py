"""Makes the input of a fork from the records of its parent and earlier ancestors."""

import asyncio
from collections.abc import Awaitable, Callable

from durable_debate.client.launching import require_whole_files
from durable_debate.client.lookup import DebateLookup
from durable_debate.models.errors import OpenDebateError
from durable_debate.models.fork import DebateInput, ForkOptions
from durable_debate.models.record import DebateRecord
from durable_debate.planning.fork import forked, has_begun, is_follow_up
from durable_debate.protocols import catalog
from durable_debate.records.store import UnknownDebateError


class Forker:
    def __init__(
        self,
        lookup: DebateLookup,
        get: Callable[[str], Awaitable[DebateRecord]],
        tell: Callable[[str], None],
    ) -> None:
        """`get` returns the record of a debate, by its id."""
        self._lookup, self._get, self._tell = lookup, get, tell

    async def input_for(self, parent_id: str, options: ForkOptions | None) -> DebateInput:
        """Returns the input of a fork of a closed debate, with its texts whole."""
        record = await self._get(parent_id)
        if record.is_open:
            raise OpenDebateError.named(parent_id)
        options = ForkOptions.model_validate(options or {})
        require_whole_files(options.files)
        origin, store = await self._origin_of(record), await self._lookup.reachable_store()
        config = forked(record, catalog.resolve(record.config.protocol), options, origin)
        config = await asyncio.to_thread(config.with_given_texts, store.texts(parent_id).whole)
        return await asyncio.to_thread(config.with_texts, store.texts(origin.debate_id).whole)

    async def _origin_of(self, record: DebateRecord) -> DebateRecord:
        """Returns the debate with the turns that a fork of this one takes over.

        A fork that ended before its first call may lack them. Its nearest ancestor has them all.
        """
        origin, seen = record, set()
        while not has_begun(origin) and origin.forked_from and origin.debate_id not in seen:
            seen.add(origin.debate_id)
            try:
                parent = await self._get(origin.forked_from)
            except UnknownDebateError:
                if not origin.turns:
                    self._tell(f"{origin.forked_from} is gone, so its turns cannot be reused.")
                break
            if (
                parent.is_open
                or is_follow_up(origin, parent)
                or not (parent.turns or parent.forked_from)
            ):
                break
            origin = parent
        return origin
