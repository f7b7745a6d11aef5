"""Adds what is missing to the kept records and histories. It never changes one that is there.

./uv run python tests/compatibility/keep.py
"""

import asyncio
import gzip
import json
import os
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from temporalio.client import Client

from durable_debate import DebateClient, DebateConfig, ForkOptions
from durable_debate.models.record import FORMAT_VERSION
from durable_debate.protocols import catalog
from support.homes import Home, says
from support.records import ended, event_of

RECORDS = Path(__file__).parent / f"format-{FORMAT_VERSION}"
HISTORIES = Path(__file__).parent / "histories"
PARTS = """
STAKES: The release and its users.
ASSUMPTIONS: That it is ready.
TERMS: Shipping means for all.
CLAIM: This is what I hold.
GROUNDS: The tests have passed.
RISK: A fault on Saturday.
STEELMAN: They want to be safe.
REPLY: Waiting has a cost too.
BLIND SPOT: Those who are on call.
AGREEMENTS: The tests do matter.
DISAGREEMENTS: The day to ship.
RECOMMENDATION: Ship it on Monday.
""".strip()
STEPS = {
    "*/ballot/*": {"rank": "shown"},
    "*/judging/*": {"rate": {"optimistic": 8, ">": 6}},
    "*/grouping/*": "none",
    "practical/opening/0": [{"exit": 1}, "I cannot decide."],
    "utilitarian/exchange/1": f"{PARTS}\n\nCHALLENGE: Who is on call then?",
    "skeptical/*": says("Wait until Monday", f"{{seat}} here.\n{PARTS}"),
    "*": says("Ship it", f"{{seat}} here.\n{PARTS}"),
}
CASES = {
    **{name: {"protocol": name} for name in catalog.built_in_files()},
    "rounds": {"vote_rule": "borda"},
    "steering": {
        "review": True,
        "files": [{"name": "plan.md", "text": "Déployer vendredi."}],
        "budget_tokens": 99_000,
    },
}


async def held(home):
    """The id of a debate for each case."""
    client, ids = DebateClient(), {}
    for name, options in CASES.items():
        agents = [home.script(STEPS).agent]
        config = DebateConfig(topic="Ship on Friday?", agents=agents, rounds=1, **options)
        ids[name] = await client.start(config, debate_id=name)
        if config.review:
            await event_of(name, "debate.waiting")
            await client.say(name, "Nobody is on call.", to="skeptical")
            await client.pause(name)
            await client.resume(name)
        await ended(name)
    ids["fork"] = await client.fork("steering", ForkOptions(rounds=1), debate_id="fork")
    await ended("fork")
    return ids


def keep(path, data):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (json.dumps(data, ensure_ascii=False, separators=(",", ":")) + "\n").encode()
        path.write_bytes(gzip.compress(text, mtime=0) if path.suffix == ".gz" else text)
        print("added", path.name)


def anonymous(fields):
    """A history names the machine that it ran on, and that machine's files."""
    private = ("identity", "stackTrace", "workerIdentity")
    if fields.get("kind") == "TASK_QUEUE_KIND_STICKY":
        fields["name"] = "sticky"
    return {key: value for key, value in fields.items() if key not in private}


async def main(home, label):
    for name in await held(home):
        keep(RECORDS / f"{name}.json", json.loads((home.path / f"debates/{name}.json").read_text()))
    temporal = await Client.connect(home.json("status")["temporal_address"])
    task = {"query": "Ship on Friday?", "config": {"agents": [home.script(STEPS).agent]}}
    await temporal.execute_workflow("Pattern", task, id="pattern", task_queue="debates")
    await interrupted(home)
    said = home.debate("batch", "-", "-a", home.script(STEPS).agent, stdin="Ship?\nWait?\n").err
    ids = {name: name for name in (*CASES, "fork", "pattern", "cancelled")}
    for name, workflow_id in (ids | {"batch": re.search(r"batch-\w+", said)[0]}).items():
        history = await temporal.get_workflow_handle(workflow_id).fetch_history()
        keep(
            HISTORIES / label / f"{name}.json.gz",
            json.loads(history.to_json(), object_hook=anonymous),
        )


async def interrupted(home):
    """A rate limit's wait, and then a cancellation."""
    limit = "You've hit your usage limit. Try again in 1s."
    script = home.script({"a/*": [limit, {"gate": "never"}], "*": says("yes")})
    await DebateClient().start(
        DebateConfig(topic="Q?", agents=script.seats()), debate_id="cancelled"
    )
    await script.reached(2, seat="a")
    await DebateClient().cancel("cancelled")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        os.environ.clear()
        os.environ.update(home.env)
        try:
            asyncio.run(main(home, version("durable-debate")))
        finally:
            home.close()
