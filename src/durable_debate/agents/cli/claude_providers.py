"""The variables with which a user sends claude to a cloud, and what each cloud needs."""

from collections.abc import Mapping

from durable_debate.agents.environment import is_on, matching

SWITCHES = "CLAUDE_CODE_USE_*"
"""The pattern of claude's switches.

All but `OTHER_SWITCHES` are passed on, since one that we do not know may choose a provider.
"""
OTHER_SWITCHES = (
    *("CLAUDE_CODE_USE_CCR_V2", "CLAUDE_CODE_USE_COWORK_PLUGINS"),
    *("CLAUDE_CODE_USE_NATIVE_FILE_SEARCH", "CLAUDE_CODE_USE_POWERSHELL_TOOL"),
)
"""These turn on features that a seat does without."""

_AWS = ("AWS_*",)
_GOOGLE = (
    *("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_EXTERNAL_ACCOUNT_*", "GOOGLE_CLOUD_*"),
    *("GCLOUD_PROJECT", "CLOUDSDK_*", "CLOUD_ML_*", "GCE_METADATA_*", "VERTEX_REGION_*"),
    "CLAUDE_CODE_SKIP_GOOGLE_CREDENTIAL_CHECK",
)
_NEEDS: dict[str, tuple[str, ...]] = {
    "CLAUDE_CODE_USE_BEDROCK": _AWS,
    "CLAUDE_CODE_USE_MANTLE": _AWS,
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": _AWS,
    "CLAUDE_CODE_USE_VERTEX": _GOOGLE,
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": _GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*",),
    "CLAUDE_CODE_USE_GATEWAY": (),
}
"""By switch, the variables that its provider needs besides `ANTHROPIC_*`."""
_KNOWN = {*_NEEDS, *OTHER_SWITCHES, "CLAUDE_CODE_USE_GATEWAY_AUTH"}


def uses_a_provider(env: Mapping[str, str]) -> bool:
    return any(is_on(env.get(switch)) for switch in _NEEDS)


def needed_variables(env: Mapping[str, str]) -> list[str]:
    """Returns patterns for the variables of the providers that are switched on."""
    return [name for switch, names in _NEEDS.items() if is_on(env.get(switch)) for name in names]


def unknown_switches(env: Mapping[str, str]) -> list[str]:
    switches = matching(env, [SWITCHES]).items()
    return sorted(name for name, value in switches if name not in _KNOWN and is_on(value))
