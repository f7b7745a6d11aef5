"""Features whose libraries are installed only on request."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, requires, version
from importlib.util import find_spec
from typing import TYPE_CHECKING

from durable_debate.models.errors import BadInputError

if TYPE_CHECKING:
    from packaging.requirements import Requirement


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Raises an error that says how to install an extra, if it is missing or too old.

    Put the extra's imports in the block.
    """
    for requirement in _requirements(extra):
        if installed := _version_if_too_old(requirement):
            raise _how_to_install(extra, f"{requirement.name} {installed} is too old: ")
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("durable_debate"):
            raise
        raise _how_to_install(extra) from None


def _requirements(extra: str) -> list["Requirement"]:
    """Returns what an extra adds to the package's dependencies."""
    from packaging.requirements import Requirement  # Most commands need no extra.

    lines = [line.partition(";") for line in requires("durable-debate") or ()]
    return [Requirement(package) for package, _, when in lines if f"'{extra}'" in when]


def _version_if_too_old(requirement: "Requirement") -> str | None:
    """Returns the installed version if it is below the requirement's lowest."""
    try:
        installed = version(requirement.name)
    except PackageNotFoundError:
        return None
    floors = [bound for bound in requirement.specifier if bound.operator == ">="]
    is_new_enough = all(floor.contains(installed, prereleases=True) for floor in floors)
    return None if is_new_enough else installed


def _how_to_install(extra: str, cause: str = "") -> BadInputError:
    command = shlex.join([*_installer(), *map(str, _requirements(extra))])
    return BadInputError(
        f"{cause}this needs the extra `{extra}`, as in `pip install '.[{extra}]'`. To add it to "
        f"this installation, run: {command}"
    )


def _installer() -> list[str]:
    """Returns the install command: pip's, else that of a uv on PATH, else that of `./uv`."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["uv" if shutil.which("uv") else "./uv", "pip", "install", "--python", sys.executable]
