"""Which of the worker's environment variables a child process gets."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import translate
from functools import cache

NETWORK = ("*_PROXY", "*_proxy", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS", "*_CA_BUNDLE")
_SYSTEM = (
    *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LC_*", "XDG_*"),
    *("DBUS_SESSION_BUS_ADDRESS", "LD_LIBRARY_PATH"),
    # Version managers' shims need these to find Node.
    *("ASDF_*", "MISE_*", "NVM_*", "VOLTA_HOME"),
)
_SECRET = re.compile(r"(?:^|_)(?:(?:API)?KEYS?|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)")
_as_regex = cache(translate)
_AGENTS_OWN = re.compile(r"CLAUDE|AI_AGENT$|(?:ANTHROPIC|GEMINI|CODEX|OPENAI|TEMPORAL)_")


def matching(env: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    either = re.compile("|".join(map(_as_regex, patterns)) or "$^")
    return {name: value for name, value in env.items() if either.match(name)}


def is_on(switch: str | None) -> bool:
    """Whether a variable is set, and not to a word for no."""
    return (switch or "").strip().lower() not in ("", "0", "false", "no", "off")


def inherited(env: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    """Returns the variables that any program needs, and those that match the patterns."""
    return matching(env, (*_SYSTEM, *NETWORK, *patterns))


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    """Returns every variable except secrets, and those of agent CLIs and of Temporal."""
    return {
        name: value
        for name, value in env.items()
        if not _SECRET.search(name.upper()) and not _AGENTS_OWN.match(name)
    }


def secrets_in(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if _SECRET.search(name.upper())}


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= 8:
            text = text.replace(secret, "[secret]")
    text = re.sub(r"(?<=://)[^/\s:@]+:[^/\s@]+(?=@)", "[secret]", text)
    return re.sub(r"\b(?:sk-|AIza|ya29\.)[\w-]{16,}", "[secret]", text)
