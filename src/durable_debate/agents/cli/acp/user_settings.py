"""What the user has set up in a CLI, as far as its profile keeps that for a seat."""

import json
import re
from collections.abc import Mapping
from functools import reduce
from pathlib import Path

from durable_debate.agents.cli.acp.profile import Profile
from durable_debate.agents.cli.acp.templates import fill
from durable_debate.agents.cli.settings_files import Json, parse_json, read_json


def users_values(profile: Profile, env: Mapping[str, str]) -> Json:
    """Returns what an expression can read of the user: `env`, `home` and the kept settings."""
    values: Json = {"env": env, "home": env.get("HOME") or str(Path.home())}
    user = {}
    for name, sources in profile.settings.items():
        whole: Json = reduce(_merged, map(_read, fill(sources, values)), {})
        user[name] = {key: whole[key] for key in profile.keep.get(name, whole) if key in whole}
    return values | {"user": user}


def variables_named_in(settings: Json) -> set[str]:
    """Returns what may be environment variables: "MY_KEY", "{env:MY_KEY}" or "$MY_KEY"."""
    pattern = r'(?:\{env:|\$\{?|"(?=[A-Z][A-Z0-9_]+"))([A-Za-z_]\w*)'
    return set(re.findall(pattern, json.dumps(settings)))


def _read(source: str) -> Json:
    """A source is a path, or the JSON itself, which some CLIs take from a variable."""
    is_json = source.lstrip().startswith("{")
    return parse_json(source) if is_json else read_json(Path(source))


def _merged(below: Json, above: Json) -> Json:
    both = {
        key: _merged(below[key], value)
        for key, value in above.items()
        if isinstance(value, dict) and isinstance(below.get(key), dict)
    }
    return below | above | both
