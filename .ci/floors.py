"""Prints a pin to the lowest version that pyproject.toml allows of each dependency."""

import tomllib
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for line in chain(project["dependencies"], *project["optional-dependencies"].values()):
    requirement = Requirement(line)
    floors = [bound.version for bound in requirement.specifier if bound.operator in (">=", "==")]
    if len(floors) != 1:
        raise SystemExit(f"pyproject.toml: give {line!r} one lowest version, with >= or ==.")
    marker = f"; {requirement.marker}" if requirement.marker else ""
    print(f"{requirement.name}=={floors[0]}{marker}")
