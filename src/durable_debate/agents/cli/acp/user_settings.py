"""What the user has set up in a CLI, as far as its profile keeps that for a seat."""

import json
import re
from collections.abc import Mapping
from functools import reduce
from pathlib import Path

from durable_debate.agents.cli.acp.profile import Profile
from durable_debate.agents.cli.acp.templates import fill
from durable_debate.agents.cli.settings_files import Json, parse_json, read_json


def user_settings(profile: Profile, env: Mapping[str, str]) -> dict[str, Json]:
    """Returns each of the profile's `settings`, with only the keys that it keeps."""
    settings = {}
    for name, sources in profile.settings.items():
        whole: Json = reduce(_merged, map(_read, fill(sources, {"env": env})), {})
        settings[name] = {key: whole[key] for key in profile.keep.get(name, whole) if key in whole}
    return settings


def variables_named_in(settings: Json) -> set[str]:
    """Returns the words that may be environment variables, as in `"envKey": "MY_KEY"`."""
    text = json.dumps(settings)
    return set(re.findall(r'(?:\{env:|\$\{?|[eE]nv(?:Key|Var)?": ")([A-Za-z_]\w*)', text))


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
