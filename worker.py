"""Runs a worker. The same as `debate worker`."""

import sys

from durable_debate.cli import main

if __name__ == "__main__":
    main(["worker", *sys.argv[1:]])
