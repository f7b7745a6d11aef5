"""Lists the calls that a review would make, for its estimate."""

from collections.abc import Iterator
from itertools import product

from durable_debate.models.plan import Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.review import PRODUCT
from durable_debate.models.stored_text import StoredText
from durable_debate.models.usage import tokens_in
from durable_debate.planning.simulation import SimulatedCall, Simulation


class ReviewSimulation(Simulation):
    """Each seat reads each part. Seats that agree find nothing, and check earlier findings."""

    def _stage_calls(
        self, stage: Stage, speakers: list[Seat], count: int
    ) -> Iterator[SimulatedCall]:
        review = self._plan.review
        assert review
        if stage.kind == "prove":  # It takes a call for each finding. Each seat may have one.
            unread = self._plan.material.whole_bytes - max(
                (part.whole_bytes for part in review.all_parts), default=0
            )
            writers = [] if self._agreeing or self._plan.has_nothing_to_read else self._seats
            yield from (self._call(seat, stage, 1, tokens_in(max(unread, 0))) for seat in writers)
            return
        shown = set(range(len(review.parts)))
        if stage.kind == "check":
            earlier = {f.part for f in review.earlier if f.stands and f.seat != PRODUCT}
            agreed = earlier if count == 1 else set()
            shown = agreed if self._agreeing else shown | earlier
        whole, parts = self._plan.material.whole_bytes, review.all_parts or [StoredText()]
        quotes = len(self._seats) - 1 if stage.kind == "check" else 0
        for number, seat in product(sorted(shown), self._seats):
            if not self._reused.covers(seat, stage, count):
                unread = tokens_in(whole) - tokens_in(parts[number].whole_bytes)
                yield self._call(seat, stage, quotes, unread)
        yield from self._grouping(stage.kind == "find" and not self._reused.all_so_far)
