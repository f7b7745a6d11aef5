"""Tells which names stand for one model, though each agent and provider spells it differently.

When in doubt, two names are different models.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

_UNKNOWN = re.compile(r"|auto(-.*)?|default|unknown")
"""Names that leave the choice of the model to the agent or its provider."""
_SERVING_OPTION = re.compile(r"(\[\w+\]|-customtools|[:@](latest|default|free|nitro|floor))$")
_BEDROCK = re.compile(
    r"([a-z-]+\.)?(amazon|anthropic|cohere|google|meta|mistral|openai|qwen)\."
    r"(?P<name>[a-z].*?)(-v1(:0)?|(?<=\d{8})-v\d+:\d+)?"
)
_DATED = re.compile(r"(?P<name>.+)[-@](?P<date>20\d\d-?\d\d-?\d\d)")
_SEPARATOR = re.compile(r"[_: ]|\.(?!\d+[bm]\b)")
"""The point in a size is none, which keeps `qwen3:1.7b` apart from `qwen3.1:7b`."""
_WELL_KNOWN = re.compile(r"claude|deepseek|gemini|gemma|glm|gpt|grok|kimi|llama|mistral|o\d|qwen")
"""Families that many providers serve, so that what comes before a slash is only the route."""


class ModelIdentity(NamedTuple):
    """What a model's name says of it. A part that the name leaves out is empty."""

    name: str
    owner: str
    date: str


def identify_models(spellings: Iterable[str]) -> dict[str, ModelIdentity]:
    """Returns for each spelling an identity, which is equal for those of one model.

    A spelling without an owner or a date takes that of the others, if they have only one. A
    spelling that names no model, such as `auto`, is left out.
    """
    parsed = {spelling: model for spelling in spellings if (model := _parse(spelling))}
    identities = {}
    for spelling, model in parsed.items():
        namesakes = [other for other in parsed.values() if other.name == model.name]
        owner = model.owner or _the_only(other.owner for other in namesakes)
        date = model.date or _the_only(other.date for other in namesakes)
        identities[spelling] = ModelIdentity(model.name, owner, date)
    return identities


def _parse(spelling: str) -> ModelIdentity | None:
    route, _, name = spelling.strip().lower().rpartition("/")
    name, date = _SERVING_OPTION.sub("", name), ""
    if on_bedrock := _BEDROCK.fullmatch(name):
        name = on_bedrock["name"]
    if dated := _DATED.fullmatch(name):
        name, date = dated["name"], dated["date"].replace("-", "")
    name = _SEPARATOR.sub("-", name)
    if _UNKNOWN.fullmatch(name):
        return None
    owner = "" if _WELL_KNOWN.match(name) else route.rpartition("/")[2]
    return ModelIdentity(name, owner, date)


def _the_only(values: Iterable[str]) -> str:
    given = set(values) - {""}
    return given.pop() if len(given) == 1 else ""
