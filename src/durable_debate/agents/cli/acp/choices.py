"""The models and the levels of reasoning that a session offers."""

from dataclasses import dataclass

from durable_debate.agents.cli.settings_files import Json


@dataclass(frozen=True)
class Choice:
    """One setting of a session."""

    current: str
    offered: list[str]
    option_id: str | None = None
    """None in the protocol's older list of models, which has a method of its own."""


def model_choice(session: Json) -> Choice | None:
    match session:
        case _ if choice := _option(session, "model"):
            return choice
        case {"models": {"currentModelId": str(current), "availableModels": list(models)}}:
            return Choice(current, [model["modelId"] for model in models])
    return None


def reasoning_choice(session: Json) -> Choice | None:
    return _option(session, "thought_level")


def _option(session: Json, category: str) -> Choice | None:
    for option in session.get("configOptions") or []:
        if option.get("category") == category:
            # The values are listed either singly or in groups.
            values = [one for item in option["options"] for one in item.get("options", [item])]
            return Choice(option["currentValue"], [one["value"] for one in values], option["id"])
    return None
