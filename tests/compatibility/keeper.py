"""For keep.py: runs a scenario's workflows, and collects their histories and records."""

import base64
import getpass
import json
import re
import socket
import sys

from durable_debate import DebateClient, DebateConfig
from durable_debate.client.ask_runs import ask_workflow_id
from durable_debate.service.local import LocalService
from durable_debate.settings import Settings
from support.histories import opened_history
from support.homes import CACHE, OUTSIDE, ROOT
from support.records import ended

SCENARIOS = {}
_MACHINES_OWN = ("identity", "stackTrace", "workerIdentity")
_USER = getpass.getuser()


def scenario(function):
    """Makes keep.py run an async function, which takes a `Keeper`."""
    assert function.__name__ not in SCENARIOS, f"two scenarios are named {function.__name__}"
    SCENARIOS[function.__name__] = function
    return function


class Keeper:
    def __init__(self, home):
        self.home, self.histories, self.records = home, {}, {}

    async def restart(self, config=""):
        """Starts the local service anew, with this text in its config file."""
        self.home.close()
        self.home.configure(config)
        await LocalService(Settings(self.home.env), lambda notice: None).ensure()
        self.temporal, self.client = await self.home.temporal(), DebateClient()

    def config(self, steps, agent="scripted", **options):
        """Returns a debate among the seats a, b and c, which follow a script."""
        seats = self.home.script(steps).seats(agent=agent)
        return DebateConfig(**{"topic": "Ship on Friday?", "agents": seats, **options})

    async def hold(self, name, config):
        """Runs a debate under this id, keeps its history and its record, and returns the record."""
        await self.client.start(config, debate_id=name)
        return await self.keep_debate(name)

    async def keep_debate(self, name):
        """Waits for the debate with this id, keeps its history and its record, and returns that."""
        record = await ended(name)
        await self.keep_history(name)
        stored = (self.home.path / "debates" / f"{name}.json").read_text()
        self._require_nothing_private(name, stored)
        self.records[name] = json.loads(stored)
        return record

    async def keep_history(self, name, workflow_id=None, run_id=None):
        """Waits for a run to close, and keeps and returns its history with the payloads opened."""
        handle = self.temporal.get_workflow_handle(workflow_id or name, run_id=run_id)
        async for _ in handle.fetch_history_events(wait_new_event=True):
            pass
        opened = await opened_history(self.temporal, handle.id, run_id)
        history = json.loads(opened.to_json(), object_hook=_without_the_machine)
        self._require_nothing_private(name, in_plain(history))
        assert name not in self.histories, f"two histories are named {name}"
        self.histories[name] = history
        return history

    async def keep_ask(self, name, debate_id):
        """Keeps the history of the last question that was asked about a debate."""
        await self.keep_history(name, ask_workflow_id(self.temporal, debate_id))

    def _require_nothing_private(self, name, text):
        folders = (self.home.path.parent, ROOT, CACHE, sys.prefix, sys.base_prefix, OUTSIDE["HOME"])
        keys = re.findall(r"\S{32,}", (self.home.path / "service.key").read_text())
        assert keys, "the service's key could not be read"
        assert not any(key in text for key in keys), f"{name} has the service's key"
        assert "debate-sealed" not in text, f"{name} has a payload that needs the service's key"
        for private in (*map(str, folders), socket.gethostname(), _USER):
            found = re.search(rf"(?<![\w-]){re.escape(private)}\b", text)
            assert not found, f"{name} names {private}, in: {text[found.start() :][:100]}"


def in_plain(history):
    """Returns a history as text to search, without the base64 that hides what payloads say."""

    def decoded(fields):
        if "metadata" in fields and "data" in fields:
            return [_text(value) for value in (*fields["metadata"].values(), fields["data"])]
        return fields

    return str(json.loads(json.dumps(history), object_hook=decoded))


def _text(encoded):
    return base64.b64decode(encoded).decode(errors="replace")


def _without_the_machine(fields):
    """Drops what names the machine that a history ran on, and that machine's files."""
    if fields.get("kind") == "TASK_QUEUE_KIND_STICKY":
        fields["name"] = "sticky"
    if attributes := fields.get("encodedAttributes"):  # A sealed failure's message and stack trace.
        failure = json.loads(_text(attributes["data"])) | {"stack_trace": ""}
        attributes["data"] = base64.b64encode(json.dumps(failure).encode()).decode()
    return {key: value for key, value in fields.items() if key not in _MACHINES_OWN}
