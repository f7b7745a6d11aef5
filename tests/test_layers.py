"""import-linter checks only the modules that its layers name."""

import re
import tomllib

from support.homes import ROOT


def test_every_module_is_in_a_layer():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    listed = re.findall(r"[\w.]+", " ".join(contracts["contracts"][0]["layers"]))
    source = ROOT / "src" / "durable_debate"
    modules = [
        ".".join(path.relative_to(source).with_suffix("").parts)
        for path in source.rglob("[!_]*.py")
    ]

    assert not [m for m in modules if not any(f"{m}.".startswith(f"{one}.") for one in listed)]
