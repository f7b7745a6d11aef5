"""Adds what is missing to the kept records and histories. It never changes one that is there.

./uv run python tests/compatibility/keep.py

To add to those of an earlier release, put its code first. Client and worker then both run it:

git archive COMMIT src | tar -x -C FOLDER
PYTHONPATH=FOLDER/src ./uv run python tests/compatibility/keep.py VERSION
"""

import asyncio
import base64
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import psutil

import durable_debate
from durable_debate import DebateClient, DebateConfig, ForkOptions
from durable_debate.models.record import FORMAT_VERSION
from durable_debate.protocols import catalog
from support.histories import opened_history
from support.homes import ROOT, Home, says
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
    "reflection": {"protocol": "reflection", "files": [{"name": "plan.md", "text": "Ship it."}]},
    "steering": {
        "review": True,
        "files": [{"name": "plan.md", "text": "Déployer vendredi."}],
        "budget_tokens": 99_000,
    },
}


def answering(*answers):
    """Steps in which the seats a, b, c... each keep to one answer."""
    seats = {f"{seat}/*": says(answer) for seat, answer in zip("abcd", answers, strict=False)}
    return {"*/grouping/*": "none", "*/ballot/*": {"rank": "shown"}, **seats, "*": says(answers[0])}


YES_NO = {"choices": ["yes", "no"]}
SPLIT = answering("yes", "no", "yes")
AGREED = {"stop_reason": "consensus", "rounds": 0}
LONG = "The release notes go on at length. " * 600
ENDINGS = {
    "consensus-at-once": (answering("Ship it"), {}, AGREED),
    "consensus-in-round-1": (
        {"b/opening/*": says("no"), "*": says("yes")},
        YES_NO | {"rounds": 3},
        {"stop_reason": "consensus", "rounds": 1},
    ),
    "consensus-of-a-majority": (SPLIT, YES_NO | {"consensus": "majority"}, AGREED),
    "normalised-spelling": (answering("Ship it", "**ship  IT**.", "Ship it!"), {}, AGREED),
    "normalised-fractions": (answering("1/2", "0.5", r"\frac{1}{2}"), {}, AGREED),
    "normalised-currencies": (answering("$20", "£20", "20"), {}, {"status": "completed"}),
    "normalised-choices": (answering("YES.", "Yes, because it works", "(yes)"), YES_NO, AGREED),
    "budget-tokens": (
        SPLIT,
        {"rounds": 20, "budget_tokens": 7_000},
        {"status": "completed", "stop_reason": "budget"},
    ),
    "budget-dollars": (
        SPLIT,
        {"rounds": 20, "budget_usd": 0.15},
        {"status": "completed", "stop_reason": "budget"},
    ),
    "deadline-in-a-call": (
        {"b/rebuttal/*": {"gate": "never"}, **SPLIT},
        YES_NO | {"deadline": 8},
        {"status": "completed", "stop_reason": "deadline"},
    ),
    "deadline-before-a-round": (
        {"b/opening/*": {"sleep": 5, "text": says("no")}, **SPLIT},
        {"deadline": 14},
        {"status": "completed", "stop_reason": "deadline", "rounds": 0},
    ),
    "escalation-spared": (answering("yes", "yes", "no"), YES_NO | {"escalate": True}, AGREED),
    "escalation-needed": (
        SPLIT,
        YES_NO | {"escalate": True, "rounds": 1},
        {"stop_reason": "rounds", "votes": {"yes": 2, "no": 1}},
    ),
    "no-quorum": (
        {"a/*": says("yes"), "*": {"exit": 1}},
        YES_NO,
        {"status": "failed", "stop_reason": "error"},
    ),
    "texts-by-reference": (
        {"a/*": {"pad": 20_000, "text": says("no")}, **SPLIT},
        {
            "topic": {"title": "Ship on Friday?", "description": LONG},
            "files": [{"name": "notes.md", "text": LONG * 13}],
            "rounds": 1,
        },
        {"status": "completed", "rounds": 1},
    ),
    "ballots": (
        answering("Friday", "Monday", "Never"),
        {"vote_rule": "borda", "rounds": 0},
        {"status": "completed"},
    ),
}
"""For each way in which a debate can go: its steps, its options, and what its record must say."""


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


def in_plain(fields):
    """Payloads are in base64, where a search would miss what they say."""
    if "metadata" in fields and "data" in fields:
        return base64.b64decode(fields["data"]).decode()
    return fields


class Histories:
    """The kept histories of one release."""

    def __init__(self, home, temporal, label):
        self._home, self.temporal, self._folder = home, temporal, HISTORIES / label

    def lack(self, *names):
        return not all((self._folder / f"{name}.json.gz").exists() for name in names)

    async def add(self, name, workflow_id=None, run_id=None):
        opened = await opened_history(self.temporal, workflow_id or name, run_id)
        history = json.loads(opened.to_json(), object_hook=anonymous)
        said = str(json.loads(json.dumps(history), object_hook=in_plain))
        for path in (self._home.path.parent, ROOT, Path(durable_debate.__file__).parent):
            assert str(path) not in said, f"{name} names {path}"
        keep(self._folder / f"{name}.json.gz", history)
        return history


async def main(home, label):
    home.debate("Is it up?", "-a", home.script({"*": says("yes")}).agent, "--rounds", "0")
    status = home.json("status")
    require_the_same_code(status["pids"]["worker"])
    histories = Histories(home, await home.temporal(), label)
    for add in (protocols, endings, fork_of_ballots, batches, errand, features):
        await add(home, histories)


def require_the_same_code(worker_pid):
    worker = psutil.Process(worker_pid)
    ask = [sys.executable, "-P", "-c", "import durable_debate; print(durable_debate.__file__)"]
    theirs = subprocess.check_output(ask, env=worker.environ(), cwd=worker.cwd(), text=True).strip()
    assert theirs == durable_debate.__file__, f"the worker runs {theirs}"
    print("client and worker run", Path(theirs).parent)


async def protocols(home, histories):
    names = (*CASES, "fork", "pattern", "cancelled")
    has_records = all((RECORDS / f"{name}.json").exists() for name in (*CASES, "fork"))
    if has_records and not histories.lack(*names):
        return
    for name in await held(home):
        keep(RECORDS / f"{name}.json", json.loads((home.path / f"debates/{name}.json").read_text()))
    task = {"query": "Ship on Friday?", "config": {"agents": [home.script(STEPS).agent]}}
    await histories.temporal.execute_workflow("Pattern", task, id="pattern", task_queue="debates")
    await interrupted(home)
    for name in names:
        await histories.add(name)


async def hold_to_its_end(home, name):
    steps, options, expected = ENDINGS[name]
    seats = home.script(steps).seats(agent="priced" if "budget_usd" in options else "scripted")
    config = DebateConfig(**{"topic": "Ship on Friday?", "agents": seats, **options})
    record = await ended(await DebateClient().start(config, debate_id=name))
    found = record.model_dump(include=set(expected))
    assert found == expected, f"{name}: {found}, {record.error_message}"


async def endings(home, histories):
    for name in filter(histories.lack, ENDINGS):
        await hold_to_its_end(home, name)
        await histories.add(name)


async def fork_of_ballots(home, histories):
    """The same ballots counted by another rule. The fork knows them by their digests."""
    if not histories.lack(name := "fork-reusing-ballots"):
        return
    await hold_to_its_end(home, "ballots")  # If it was held just now, this only waits for it.
    await DebateClient().fork("ballots", ForkOptions(vote_rule="condorcet"), debate_id=name)
    turns = (await ended(name)).turns
    assert [turn.reused for turn in turns if turn.stage == "ballot"] == [True] * 3
    await histories.add(name)


async def batches(home, histories):
    def batch(questions, *flags, code=0):
        (file := home.user / "questions.jsonl").write_text("\n".join(map(json.dumps, questions)))
        agent = home.script({"*": says("yes")}).agent
        flags = ("-a", agent, "--debaters", "2", "--choices", "yes,no", "--rounds", "0", *flags)
        return home.json("batch", file, *flags, code=code)

    def numbered(count, **more):
        return [{"question": f"Ship build {n}?", **more} for n in range(count)]

    if histories.lack("batch"):
        said = home.debate("batch", "-", "-a", home.script(STEPS).agent, stdin="Ship?\nWait?\n").err
        await histories.add("batch", re.search(r"batch-\w+", said)[0])
    if histories.lack("batch-budget"):
        done = batch(numbered(12), "--budget-tokens", "3000", code=1)
        assert {row["status"] for row in done["rows"]} == {"completed", "skipped"}
        await histories.add("batch-budget", done["batch_id"])
    if histories.lack("batch-storing-results"):
        await histories.add("batch-storing-results", batch(numbered(26))["batch_id"])
    if histories.lack("batch-continuing", "batch-continued"):
        # Long rows fill a history soonest, and their repetition takes no room once gzipped.
        batch_id = batch(numbered(4, description="ab " * 130_000), "--concurrency", "1")["batch_id"]
        last = await histories.add("batch-continued", batch_id)
        started = last["events"][0]["workflowExecutionStartedEventAttributes"]
        await histories.add("batch-continuing", batch_id, started["continuedExecutionRunId"])


async def errand(home, histories):
    if histories.lack("errand"):
        config = {"topic": "Ship on Friday?", "agents": ["priced"]}
        job = {"activity": "estimate_debate", "input": {"config": config, "texts": "estimate"}}
        await histories.temporal.execute_workflow(
            "DebateErrand", job, id="errand", task_queue="debates"
        )
        await histories.add("errand")


async def features(home, histories):
    """What version 0.2.0 added. An earlier one has none of it."""
    if not hasattr(DebateClient, "ask"):
        return
    from kept_features import held_features

    for name, workflow_id in await held_features(home):
        await histories.add(name, workflow_id)
        if (record := home.path / f"debates/{name}.json").exists():
            keep(RECORDS / f"{name}.json", json.loads(record.read_text()))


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
        home.env["PYTHONPATH"] = str(Path(durable_debate.__file__).parents[1])
        os.environ.clear()
        os.environ.update(home.env)
        try:
            asyncio.run(main(home, sys.argv[1] if sys.argv[1:] else version("durable-debate")))
        finally:
            home.close()
