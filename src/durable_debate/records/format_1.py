"""Converts the records of version 0.1.0, which do not say which options were chosen."""

from typing import Any

_DEFAULTS = {"tier": "medium", "temperature": 0.7, "max_tokens": 2000, "timeout": 180}
"""Those of version 0.1.0."""


def with_unset_options(data: Any) -> Any:
    """Adds `unset_options` to a record's JSON: the options that still had their defaults.

    A fork or an ask then leaves those to each agent. Damaged data is returned as it is.
    """
    config = data.get("config") if isinstance(data, dict) else None
    if not isinstance(config, dict) or data.get("unset_options") is not None:
        return data
    unset = [key for key, default in _DEFAULTS.items() if config.get(key, default) == default]
    return data | {"unset_options": unset}
