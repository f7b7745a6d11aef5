"""The `debate` command: parse, call the client, render."""

import atexit
import gc
import os
from collections.abc import Sequence
from typing import NoReturn

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # Collecting garbage would take a fifth of the time of the imports, and as long at the exit.
    gc.set_threshold(150_000)
    atexit.register(gc.freeze)
    # Pydantic would read the metadata of every installed package, to look for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from durable_debate.cli import app

    app.main(arguments)
