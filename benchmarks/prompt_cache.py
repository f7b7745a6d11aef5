"""What claude's input costs with 100 KB attached, next to its uncached price.

    ./uv run python benchmarks/prompt_cache.py

The real CLIs hold an opening and two rounds against the tests' loopback API, and each reply has
about 400 words. The cost comes from the log of requests, by the rule in
tests/support/prompt_cache.py. The seats of a round count as simultaneous. Only the three rounds
count: a moderator's call would be one more read, and lower the figure.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import real_clis
from support.homes import Home, says
from support.loopback_api import LoopbackApi, Request
from support.prompt_cache import relative_cost

ROUNDS, MATERIAL_BYTES = 3, 100_000
MIXED, CLAUDES = ["claude", "gemini", "codex"], ["claude"] * 3
CASES = [(MIXED, "turn"), (MIXED, "5m"), (CLAUDES, "5m"), (CLAUDES, "1h")]


def claudes_requests(panel: list[str], lifetime: str) -> list[list[Request]]:
    """Holds a debate, and returns claude's requests round by round."""
    with (
        closing(LoopbackApi()) as api,
        tempfile.TemporaryDirectory() as folder,
        closing(Home(Path(folder))) as home,
    ):
        real_clis.install(home, api)
        real_clis.configure(home, "claude", f'cache = "{lifetime}"')
        lines = (f"Order {n} was paid, packed and shipped on time.\n" for n in range(10_000))
        (home.user / "orders.txt").write_text("".join(lines)[:MATERIAL_BYTES])
        api.answer = lambda request: says("yes", f"Point {len(api.requests)} holds up. " * 100)
        options = ("--choices=yes,no", "--consensus=off", f"--rounds={ROUNDS - 1}")
        seats = [f"--agent={name}" for name in panel]
        home.json("Is shipping on time?", "-f", "orders.txt", *seats, *options, timeout=300)
    requests = [request for request in api.requests if request.vendor == "claude"]
    size = panel.count("claude")
    return [requests[round * size :][:size] for round in range(ROUNDS)]


def main() -> None:
    print(f"{'Panel':24}{'cache':7}Rounds 1 minute apart   10 minutes apart")
    for panel, lifetime in CASES:
        rounds = claudes_requests(panel, lifetime)
        quick, slow = (relative_cost(rounds, minutes) for minutes in (1, 10))
        print(f"{', '.join(panel):24}{lifetime:7}{quick:21.2f}{slow:19.2f}")


if __name__ == "__main__":
    main()
