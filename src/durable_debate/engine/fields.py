"""Counts the votes on each field of a typed result, and finds the object that won."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from durable_debate.engine.voting import leaders, outcome_of
from durable_debate.models.record import FieldVote
from durable_debate.models.schema import Json, ObjectRequest, OutputSpec, value_text
from durable_debate.models.turn import Turn


def answer_of(output: Json, spec: OutputSpec) -> str:
    """Returns an object's voted fields as a short answer. Objects that agree get the same one."""
    values = [f"{n}: {value_text(output[n])}" for n in spec.voted if output.get(n) is not None]
    return ", ".join(values) or "a valid object"


@dataclass(frozen=True)
class FieldTally:
    spec: OutputSpec
    turns: Sequence[Turn]
    """Those of one round."""
    seats: int

    @property
    def votes(self) -> dict[str, FieldVote]:
        counts = {name: self._counts(name) for name in self.spec.voted}
        return {
            name: FieldVote(outcome=outcome_of(list(votes.values()), self.seats), votes=votes)
            for name, votes in counts.items()
        }

    @property
    def winners(self) -> Json:
        """The value that leads in each field that is not tied. A field left out votes for null."""
        leading = {name: leaders(self._counts(name)) for name in self.spec.voted}
        return {
            name: next(o.get(name) for o in self._objects if value_text(o.get(name)) == texts[0])
            for name, texts in leading.items()
            if len(texts) == 1
        }

    @property
    def tied(self) -> list[str]:
        return [name for name in self.spec.voted if name not in self.winners]

    @property
    def has_objects(self) -> bool:
        return bool(self._objects)

    @property
    def is_decided(self) -> bool:
        return self.has_objects and not set(self.tied) & set(self.spec.required)

    @property
    def holder(self) -> Turn | None:
        """The first turn whose object has every winning value."""
        winners = self.winners
        return next((t for t in self.turns if holds(t.output, winners)), None)

    @property
    def needs_a_writer(self) -> bool:
        """Whether the values that won come from several seats, and cannot just be put together."""
        is_whole = self.spec.separable and not self.spec.unvoted
        return self.is_decided and not (self.holder or is_whole)

    def disputed(self, needed: int) -> list[str]:
        """Returns the fields in which no value has so many votes."""
        return [n for n in self.spec.voted if max(self._counts(n).values(), default=0) < needed]

    def for_next_round(self, needed: int) -> ObjectRequest:
        disputed = self.disputed(needed)
        agreed = {name: value for name, value in self.winners.items() if name not in disputed}
        return ObjectRequest(spec=self.spec, agreed=agreed, disputed=disputed)

    def output(self, author: Turn | None) -> Json | None:
        """Returns the object that won. `author`: the turn whose text it takes, if one holds it."""
        spec = self.spec
        if not self.is_decided:
            return None
        if author and author.output is not None:
            dropped = self.tied if spec.separable else []
            return {name: value for name, value in author.output.items() if name not in dropped}
        if spec.separable and set(spec.required) <= set(spec.voted):
            winners = self.winners.items()
            return {n: v for n, v in winners if v is not None or n in spec.required}
        return None

    @property
    def _objects(self) -> list[Json]:
        return [turn.output for turn in self.turns if turn.output is not None]

    def _counts(self, name: str) -> dict[str, int]:
        return dict(Counter(value_text(o.get(name)) for o in self._objects).most_common())


def holds(output: Json | None, values: Json) -> bool:
    return output is not None and all(
        value_text(output.get(name)) == value_text(value) for name, value in values.items()
    )
