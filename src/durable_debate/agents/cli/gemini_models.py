"""gemini's `modelConfigs` setting: the user's own, with a call's settings on top."""

import re
from collections.abc import Collection

from durable_debate.agents.agent import Call
from durable_debate.agents.cli.settings_files import Json
from durable_debate.agents.cli.vendor_cli import reasoning_for
from durable_debate.agents.strict_schema import strict_schema

MAX_OUTPUT_TOKENS = 65_536
# The rest of a `generateContentConfig` can hold tools and instructions.
_KEPT = {"thinkingConfig", "temperature", "topP", "topK", "maxOutputTokens"}
_BUDGETS = {"off": 128, "low": 1_024, "medium": 8_192, "high": 24_576}
"""For Gemini 2.5, whose Pro takes no less than 128."""
_LEVELS = {"off": "LOW", "low": "LOW", "medium": "MEDIUM", "high": "HIGH"}


def model_configs(saved: object, call: Call) -> Json:
    """Returns the setting for one call. `saved` is its value in the user's settings.

    gemini remaps the name that it is asked for, so our overrides match the aliases that its chat
    models extend.
    """
    common: Json = {}
    if call.temperature is not None:
        common["temperature"] = call.temperature
    if call.max_tokens is not None:
        common["maxOutputTokens"] = min(call.max_tokens, MAX_OUTPUT_TOKENS)
    thinking = _thinking(call)
    # An override for one model beats ours, so the user's lose the keys that the call sets.
    configs = _users_own(saved, _KEPT - {*common, *(["thinkingConfig"] if thinking else [])})
    ours = [("chat-base", common), *((m, {"thinkingConfig": t}) for m, t in thinking.items())]
    if schema := strict_schema(call.prompt.reply_schema):
        # Models before Gemini 3 refuse a schema beside a tool, and gemini always offers one.
        typed = {"responseMimeType": "application/json", "responseJsonSchema": schema}
        ours.append(("chat-base-3", typed))
    configs["customOverrides"] = configs.get("customOverrides", []) + [
        {"match": {"model": model}, "modelConfig": {"generateContentConfig": generation}}
        for model, generation in ours
        if generation
    ]
    return configs


def _thinking(call: Call) -> dict[str, Json]:
    """Returns a `thinkingConfig` by alias. Google refuses a budget and a level together."""
    if not (reasoning := reasoning_for(call)):
        return {}
    level = {"thinkingLevel": _LEVELS[reasoning]}
    thinking: dict[str, Json] = {
        "chat-base-2.5": {"thinkingBudget": _BUDGETS[reasoning]},
        "chat-base-3": level,
    }
    if reasoning == "off":
        none = {"thinkingBudget": 0, "includeThoughts": False}
        thinking |= {"gemini-2.5-flash": none, "gemini-2.5-flash-lite": none}
    if re.match(r"gemini-[3-9](?!.*lite)", model := call.model or ""):
        thinking[model] = level  # It may be newer than the CLI, and extend neither alias.
    return thinking


def _users_own(saved: object, kept: Collection[str]) -> Json:
    def cleaned(entry: Json) -> Json:
        config = entry.get("modelConfig") or {}
        generation = config.get("generateContentConfig") or {}
        generation = {key: value for key, value in generation.items() if key in kept}
        return entry | {"modelConfig": config | {"generateContentConfig": generation}}

    configs: Json = {}
    for key, value in saved.items() if isinstance(saved, dict) else ():
        try:
            if key in ("aliases", "customAliases"):
                configs[key] = {name: cleaned(alias) for name, alias in value.items()}
            elif key in ("overrides", "customOverrides"):
                configs[key] = [cleaned(override) for override in value]
        except (AttributeError, TypeError):
            continue
    return configs
