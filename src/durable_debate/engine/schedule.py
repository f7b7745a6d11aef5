"""What a protocol's stages come to under a debate's options: which are held, by whom, for what.

The workflow, the estimate, forks and the MCP program all go by this.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from durable_debate.models.config import DebateOptions
from durable_debate.models.protocol import Protocol, Stage
from durable_debate.models.turn_request import Expects

T = TypeVar("T")


@dataclass(frozen=True)
class Schedule:
    protocol: Protocol
    options: DebateOptions

    @property
    def speaking(self) -> list[Stage]:
        """The stages before the wait for a person's approval."""
        return [stage for stage in self.protocol.stages if not stage.traits.decides]

    @property
    def deciding(self) -> list[Stage]:
        """The stages after it, which lead to the verdict."""
        return self.protocol.stages[len(self.speaking) :]

    @property
    def rounds(self) -> int:
        return self.options.rounds if self.protocol.uses_rounds else 0

    def times(self, stage: Stage) -> int:
        """Returns how often a stage is held at most."""
        match stage.kind:
            case "ballot":
                return int(stage.of == "drafts" or self.options.has_ballots)
            case "conclude":
                return int(self.options.resolution != "voting")
            case "prove":
                return int(bool(self.options.run_code))
        return stage.traits.times + (self.rounds if stage.traits.repeats else 0)

    def phases(self) -> Iterator[tuple[Stage, int]]:
        """Yields each stage as often as it may be held, in order, with a count from 1."""
        for stage in self.protocol.stages:
            yield from ((stage, count) for count in range(1, self.times(stage) + 1))

    def may_be_skipped(self, stage: Stage) -> bool:
        """Whether the stage is left out once the seats agree."""
        voting = self.options.consensus != "off" and not self.protocol.seats.sides
        return stage.kind == "rounds" and voting

    def speakers(
        self, stage: Stage, seats: Sequence[T], judges: Sequence[T], moderator: T
    ) -> list[T]:
        if isinstance(stage.speakers, list):
            return [seats[number - 1] for number in dict.fromkeys(stage.speakers)]
        if stage.kind == "conclude" or stage.speakers == "moderator":
            return [moderator]
        return list(judges if stage.of == "drafts" else seats)

    def expects(self, stage: Stage) -> Expects:
        """Returns the kind of output that the stage asks for."""
        sides = self.protocol.seats.sides
        if stage.traits.expects:
            return stage.traits.expects
        if stage.kind == "ballot":
            return "scores" if stage.of == "drafts" else "ranking"
        if self.options.output_schema and (
            stage.kind == "conclude" or self.protocol.is_a_round(stage)
        ):
            return "object"
        if stage.kind == "conclude" and stage.stance:
            return "ruling" if self.options.resolution == "moderator" and not sides else "stance"
        return "stance" if self.protocol.is_a_round(stage) and not sides else "speech"
