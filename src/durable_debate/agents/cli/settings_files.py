"""Reads the user's settings for a CLI, and writes those of one call."""

import json
from pathlib import Path
from typing import Any

from durable_debate.system.files import decode

Json = dict[str, Any]


def read_json(path: Path) -> Json:
    """One of the user's settings files, which may hold comments. Empty if it cannot be read."""
    try:
        return parse_json(decode(path.read_bytes()))
    except (OSError, ValueError):
        return {}


def parse_json(text: str) -> Json:
    import json_repair

    value = json_repair.loads(text)
    return value if isinstance(value, dict) else {}


def write_file(path: Path, content: str | Json) -> str:
    """Writes a text or JSON file, and returns its path for a command line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return str(path)
