"""Finds the Python of a virtual environment, and Node, where they are not the system's.

A reviewed branch can bring its own `.venv`. So nothing that one points to is let in, unless it is
laid out as an interpreter is, and then only the interpreter's own files.
"""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Interpreter:
    program: Path
    """Its real path."""
    libraries: list[Path]
    names: list[Path]
    """The paths by which it is called. Their links must be there too."""


def python_of(venv: Path) -> Interpreter | None:
    """Returns the interpreter that a virtual environment was made from."""
    name = venv / "bin" / "python"
    if not name.is_symlink():  # It was made with --copies.
        name = _configured_home(venv) / "python3"
    program = Path(os.path.realpath(name))
    if not (re.fullmatch(r"python3\.\d+t?", program.name) and _is_installed_program(program)):
        return None
    prefix = program.parents[1]
    folders = [prefix / "lib", prefix / "lib64"]
    standard = [folder / program.name for folder in folders]
    if not any((folder / "os.py").is_file() for folder in standard):
        return None
    if (prefix / "conda-meta").is_dir():  # Its modules need many of the libraries beside them.
        return Interpreter(program, [prefix / "lib"], [name])
    shared = [file for folder in folders for file in folder.glob("libpython3*.so*")]
    return Interpreter(program, [path for path in standard if path.is_dir()] + shared, [name])


def node_on(search_path: str) -> Interpreter | None:
    """Returns the Node that is on the worker's PATH, with its npm."""
    program = Path(os.path.realpath(shutil.which("node", path=search_path) or "/"))
    if program.name != "node" or not _is_installed_program(program):
        return None
    npm = program.parents[1] / "lib" / "node_modules" / "npm"
    if not npm.is_dir():
        return Interpreter(program, [], [])
    return Interpreter(program, [npm], [program.with_name("npm"), program.with_name("npx")])


def _configured_home(venv: Path) -> Path:
    with suppress(OSError), (venv / "pyvenv.cfg").open(errors="replace") as config:
        if home := re.search(r"^home *= *(/[^\0\n]*)$", config.read(4_096), re.M):
            return Path(os.path.normpath(home[1].strip()))
    return venv / "bin"


def _is_installed_program(path: Path) -> bool:
    if path.parent.name == "bin" and os.access(path, os.X_OK) and path.is_file():
        with suppress(OSError), path.open("rb") as program:
            return program.read(4) == b"\x7fELF"
    return False
