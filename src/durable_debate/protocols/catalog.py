"""The built-in protocols and perspectives."""

import tomllib
from functools import cache
from importlib.resources import files

from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.frozen import Strict
from durable_debate.models.plan import Stage

_DATA = files("durable_debate.protocols")


class Protocol(Strict):
    description: str
    perspectives: list[str] = []
    """Those that seats take first."""
    stages: list[Stage]


@cache
def protocol(name: str) -> Protocol:
    known = {file.name.removesuffix(".toml"): file for file in (_DATA / "builtin").iterdir()}
    if name not in known:
        raise BadInputError(unknown("protocol", name, known))
    return Protocol.model_validate(tomllib.loads(known[name].read_text("utf-8")))


@cache
def perspectives() -> dict[str, str]:
    """What a seat is told for each name, in the order in which seats take them."""
    return tomllib.loads((_DATA / "perspectives.toml").read_text("utf-8"))
