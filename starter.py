"""Starts a debate. The same as the `debate` command."""

from durable_debate.cli import main

if __name__ == "__main__":
    main()
