"""Lists the calls that a review would make, for its estimate."""

from collections.abc import Iterator
from itertools import product

from durable_debate.models.plan import Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.usage import tokens_in
from durable_debate.planning.simulation import SimulatedCall, Simulation


class ReviewSimulation(Simulation):
    """Each seat reads each part. Seats that agree have found nothing, so nothing is checked."""

    def _stage_calls(
        self, stage: Stage, speakers: list[Seat], count: int
    ) -> Iterator[SimulatedCall]:
        assert self._plan.review
        if self._agreeing and stage.kind == "check":
            return
        whole = self._plan.material.whole_bytes
        quotes = len(self._seats) - 1 if stage.kind == "check" else 0
        for part, seat in product(self._plan.review.parts, self._seats):
            if not self._reused.covers(seat, stage, count):
                yield self._call(seat, stage, quotes, tokens_in(whole - part.whole_bytes))
        yield from self._grouping(stage.kind == "find" and not self._reused.all_so_far)
