"""Who makes a model, as far as its name tells."""

import re

_MODEL_LINES = {
    "anthropic": "claude|opus|sonnet|haiku",
    "google": "gemini|gemma",
    "openai": r"gpt|codex|o[134]\b",
    "alibaba": "qwen|qwq",
    "deepseek": "deepseek",
    "meta": "llama",
    "minimax": "minimax",
    "mistral": "mistral|codestral|devstral",
    "moonshot": "kimi",
    "xai": "grok",
    "zhipu": "glm",
}


def vendor_of(model: str | None) -> str | None:
    """Returns the maker of a model, and not the provider before a slash, who may only resell it."""
    name = (model or "").lower().rpartition("/")[2]
    starts = {
        found.start(): vendor
        for vendor, lines in _MODEL_LINES.items()
        if (found := re.search(rf"(?<![a-z0-9])(?:{lines})", name))
    }
    return starts[min(starts)] if starts else None
