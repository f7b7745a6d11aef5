"""Features whose libraries are installed only on request."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import requires
from importlib.util import find_spec

from durable_debate.models.errors import BadInputError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turns a failed import of an extra into an error that says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("durable_debate"):
            raise
        wanted = [line.partition(";") for line in requires("durable-debate") or ()]
        packages = [name.strip() for name, _, when in wanted if f"'{extra}'" in when]
        raise BadInputError(
            f"this needs the extra `{extra}`, as in `pip install '.[{extra}]'`. To add it to this "
            f"installation, run: {shlex.join([*_installer(), *packages])}"
        ) from None


def _installer() -> list[str]:
    """Returns the install command: pip's, else that of a uv on PATH, else that of `./uv`."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["uv" if shutil.which("uv") else "./uv", "pip", "install", "--python", sys.executable]
