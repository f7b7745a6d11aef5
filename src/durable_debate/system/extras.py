"""Features whose libraries are installed only on request."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import requires

from durable_debate.models.errors import BadInputError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Put it around the imports of an extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("durable_debate"):
            raise
        wanted = [line.partition(";") for line in requires("durable-debate") or ()]
        packages = " ".join(f"'{name.strip()}'" for name, _, when in wanted if f"'{extra}'" in when)
        raise BadInputError(
            f"this needs the extra `{extra}`. In a clone, run `pip install '.[{extra}]'`, or "
            f"`./uv tool install '.[{extra}]'`. Elsewhere: "
            f"{sys.executable} -m pip install {packages}"
        ) from None
