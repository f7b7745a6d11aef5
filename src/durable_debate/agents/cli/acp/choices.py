"""The models and the levels of reasoning that a session offers."""

import re
from dataclasses import dataclass

from durable_debate.agents.cli.settings_files import Json


@dataclass(frozen=True)
class Choice:
    """One setting of a session."""

    current: str
    offered: dict[str, str]
    """By the name that users give it: each value's id."""
    option_id: str | None = None
    """None in the protocol's older list of models, which has a method of its own."""


def model_choice(session: Json, id_pattern: str) -> Choice | None:
    """Returns None if the session lists no models, or its ids do not hold their names."""
    choice = _option(session, "model") or _older_list(session)
    if not choice or not (current := re.fullmatch(id_pattern, choice.current)):
        return None
    ids = (re.fullmatch(id_pattern, id) for id in choice.offered)
    return Choice(current[1], {id[1]: id[0] for id in ids if id}, choice.option_id)


def reasoning_choice(session: Json) -> Choice | None:
    return _option(session, "thought_level")


def _option(session: Json, category: str) -> Choice | None:
    for option in session.get("configOptions") or []:
        if option.get("category") == category:
            # The values are listed either singly or in groups.
            values = [one for item in option["options"] for one in item.get("options", [item])]
            offered = {one["value"]: one["value"] for one in values}
            return Choice(option["currentValue"], offered, option["id"])
    return None


def _older_list(session: Json) -> Choice | None:
    if not (models := session.get("models")):
        return None
    offered = {model["modelId"]: model["modelId"] for model in models["availableModels"]}
    return Choice(models["currentModelId"], offered)
