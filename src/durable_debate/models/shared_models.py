"""Finds the seats that turned out to have one model, and words that for the user."""

from collections import Counter
from collections.abc import Iterable, Sequence

from durable_debate.models.frozen import Frozen
from durable_debate.models.model_names import ModelIdentity, identify_models
from durable_debate.models.text import plural
from durable_debate.models.turn import Turn

_WORTH_LESS = "so their agreement is worth less."


class SharedModel(Frozen):
    """A model that answered for more than one seat."""

    model: str
    """The shortest of its spellings, without the provider."""
    seats: list[str]

    @property
    def notice(self) -> str:
        seats = f"{', '.join(self.seats[:-1])} and {self.seats[-1]}"
        return f"The seats {seats} used the same model ({self.model}), {_WORTH_LESS}"


def shared_models_in(turns: Iterable[Turn]) -> list[SharedModel]:
    """Returns each model that answered for several debaters, in any of their turns."""
    spoken = [
        (turn.seat, turn.model)
        for turn in sorted(turns, key=lambda turn: turn.number)
        if turn.role == "debater" and turn.success and turn.model
    ]
    identities = identify_models({spelling for _, spelling in spoken})
    by_model: dict[ModelIdentity, list[tuple[str, str]]] = {}
    for seat, spelling in spoken:
        if identity := identities.get(spelling):
            # A route may be a folder or a cloud account, which a posted review must not show.
            by_model.setdefault(identity, []).append((seat, spelling.rpartition("/")[2]))
    return [
        SharedModel(model=min((name for _, name in uses), key=len), seats=seats)
        for uses in by_model.values()
        if len(seats := list(dict.fromkeys(seat for seat, _ in uses))) > 1
    ]


def batch_notices(rows: Iterable[Sequence[SharedModel]]) -> list[str]:
    """Returns one notice for each model that seats shared, with the number of such rows."""
    counts = Counter(shared.model for row in rows for shared in row)
    return [
        f"In {plural(count, 'row')}, several seats used the same model ({model}), {_WORTH_LESS}"
        for model, count in counts.items()
    ]
