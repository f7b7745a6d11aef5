"""The `debate` command: parse, call the client, render."""

from durable_debate.cli.app import main

__all__ = ["main"]
