"""codex's catalogue of models: which to choose, and a copy of an entry that has no tools."""

import json
from dataclasses import dataclass, field

from durable_debate.agents.cli.settings_files import Json

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
"""From least to most. Not `persistent`, which brings a tool and instructions of its own."""
_LAST_KNOWN = {"luna": "gpt-6-luna", "sol": "gpt-6-sol", "astra": "gpt-6-astra"}
"""For a catalogue that cannot be read, or lacks the family. Every plan has these."""
# codex's own entries give every model a shell or `apply_patch`, whatever the features say.
_TOOLLESS: Json = {
    "display_name": "debater",
    "default_reasoning_level": "medium",
    "supported_reasoning_levels": [],
    "shell_type": "disabled",
    "visibility": "list",
    "supported_in_api": True,
    "priority": 0,
    "support_verbosity": False,
    "supports_parallel_tool_calls": False,
    "experimental_supported_tools": [],
    "truncation_policy": {"mode": "tokens", "limit": 10_000},
}
# Listed, and not excluded, because a key that a later release adds could bring a tool.
_KEPT = (
    *("default_reasoning_level", "supported_reasoning_levels", "multi_agent_reasoning_effort"),
    *("default_reasoning_summary", "supports_reasoning_summaries", "use_responses_lite"),
    *("supports_reasoning_summary_parameter", "support_verbosity", "default_verbosity"),
    *("context_window", "max_context_window", "effective_context_window_percent"),
)


@dataclass(frozen=True)
class Catalog:
    models: list[Json] = field(default_factory=list)
    """In codex's order of preference."""

    @classmethod
    def parse(cls, output: str, *, with_key: bool) -> "Catalog":
        """Reads the output of `codex debug models`. An API key is not offered every model."""
        try:
            models = json.JSONDecoder().raw_decode(output, output.index("{"))[0]["models"]
            usable = [m for m in models if m["slug"] and (m["supported_in_api"] or not with_key)]
            return cls(sorted(usable, key=lambda model: model["priority"]))
        except (ValueError, TypeError, KeyError):
            return cls()

    def resolve(self, name: str | None) -> str:
        """Returns the default model for None, the best of a family for `sol`, else the name."""
        listed = [str(m["slug"]) for m in self.models if m.get("visibility") == "list"]
        if name is None:
            return next(iter(listed), _LAST_KNOWN["sol"])
        family = (slug for slug in listed if name.isalpha() and slug.endswith(f"-{name}"))
        return next(family, _LAST_KNOWN.get(name, name))

    def without_tools(self, model: str, system_prompt: str) -> Json:
        """Returns a catalogue of one model, which reasons as it does in codex's own."""
        kept = {key: value for key, value in self._entry(model).items() if key in _KEPT}
        return {"models": [_TOOLLESS | kept | {"slug": model, "base_instructions": system_prompt}]}

    def nearest_effort(self, model: str, effort: str) -> str:
        """Returns the lowest effort of the model's that is at least this, else its highest."""
        levels = self._entry(model).get("supported_reasoning_levels") or []
        offered = [e for e in _EFFORTS if any(level.get("effort") == e for level in levels)]
        offered = offered or list(_EFFORTS[_EFFORTS.index("low") : _EFFORTS.index("max")])
        enough = _EFFORTS[_EFFORTS.index(effort) :] if effort in _EFFORTS else ()
        return next((e for e in enough if e in offered), offered[-1])

    def _entry(self, model: str) -> Json:
        """Finds an entry as codex does, by the longest prefix: a dated id has its model's."""
        matches = [entry for entry in self.models if model.startswith(entry["slug"])]
        return max(matches, key=lambda entry: len(entry["slug"]), default={})
