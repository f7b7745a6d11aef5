"""Finds the seats that turned out to have one model, and words that for the user."""

from collections import Counter
from collections.abc import Iterable, Sequence

from durable_debate.models.frozen import Frozen
from durable_debate.models.model_names import ModelIdentity, identify_models
from durable_debate.models.plan import Speaker
from durable_debate.models.text import plural
from durable_debate.models.turn import Turn

_WORTH_LESS = "so their agreement is worth less."


class SharedModel(Frozen):
    """A model that answered for more than one seat."""

    model: str
    """The shortest of its spellings, without the provider. Or the agent, if it names no model."""
    seats: list[str]

    @property
    def notice(self) -> str:
        seats = f"{', '.join(self.seats[:-1])} and {self.seats[-1]}"
        return f"The seats {seats} used the same model ({self.model}), {_WORTH_LESS}"


def shared_models_in(turns: Iterable[Turn]) -> list[SharedModel]:
    """Returns each model that answered for several debaters, in any of their turns."""
    spoken = _debaters_replies(sorted(turns, key=lambda turn: turn.number))
    identities = identify_models({turn.model for turn in spoken if turn.model})
    seated_twice = {_speaker(turn) for turn in spoken if seats_with_same_voice(turn, spoken)}
    by_model: dict[ModelIdentity | Speaker, list[tuple[str, str]]] = {}
    for turn in spoken:
        if turn.model and (identity := identities.get(turn.model)):
            # A route may be a folder or a cloud account, which a posted review must not show.
            by_model.setdefault(identity, []).append((turn.seat, turn.model.rpartition("/")[2]))
        elif (speaker := _speaker(turn)) in seated_twice:
            by_model.setdefault(speaker, []).append((turn.seat, str(speaker)))
    return [
        SharedModel(model=min((name for _, name in uses), key=len), seats=seats)
        for uses in by_model.values()
        if len(seats := list(dict.fromkeys(seat for seat, _ in uses))) > 1
    ]


def seats_with_same_voice(turn: Turn, turns: Iterable[Turn]) -> list[str]:
    """Returns, for a standby's turn, the other seats in which its agent and model spoke.

    A standby that only holds the seats of the one it replaced has none: those were planned so.
    """
    if not turn.stands_in_for:
        return []
    same = [other for other in _debaters_replies(turns) if _speaker(other) == _speaker(turn)]
    if all(other.stands_in_for == turn.stands_in_for for other in same):
        return []
    return sorted({other.seat for other in same} - {turn.seat})


def _debaters_replies(turns: Iterable[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.role == "debater" and turn.success]


def _speaker(turn: Turn) -> Speaker:
    return Speaker(agent=turn.agent, model=turn.model)


def batch_notices(rows: Iterable[Sequence[SharedModel]]) -> list[str]:
    """Returns one notice for each model that seats shared, with the number of such rows."""
    counts = Counter(shared.model for row in rows for shared in row)
    return [
        f"In {plural(count, 'row')}, several seats used the same model ({model}), {_WORTH_LESS}"
        for model, count in counts.items()
    ]
