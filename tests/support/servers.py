"""`debate serve` as a user runs it, and a reader of its events."""

import json
import re
from types import SimpleNamespace

import httpx

from support.homes import PATIENCE, until


class Server:
    def __init__(self, home, *arguments, env=None):
        self.home, self._arguments, self._env = home, arguments, env
        self._log, self.port = home.user / f"serve-{id(self)}.log", 0
        self.start()
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)

    def start(self):
        """After the first time, on the same port."""
        with self._log.open("a") as log:
            self._process = self.home.popen(
                "serve", "--port", str(self.port), *self._arguments, env=self._env, stderr=log
            )
        line = self._process.stdout.readline()
        assert line.startswith("The page: "), self.log()
        self.port = int(line.rpartition(":")[2])
        self.url = f"http://127.0.0.1:{self.port}"

    def sign_in_link(self):
        """Reads the link that it prints where it cannot tell its owner."""
        lines = [self._process.stdout.readline() for _ in range(2)]
        return lines[-1].split()[-1]

    def stop(self, signal=9):
        with self._process as process:
            process.send_signal(signal)
        return process.returncode

    def log(self):
        return self._log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.http.close()
        self.stop()
        assert not re.search("Traceback|Warning", self.log()), self.log()

    def debate(self, steps, seats="abc", **options):
        """Starts a debate among scripted seats, and returns its path and its script."""
        script = self.home.script(steps)
        config = {"topic": "Which one?", "agents": script.seats(seats), "choices": ["yes", "no"]}
        response = self.http.post("/debates", json=config | options)
        assert response.status_code == 202, response.text
        return response.headers["Location"], script

    def events(self, path, after=None):
        headers = {"Last-Event-ID": after} if after else {}
        with self.http.stream("GET", f"{path}/events", headers=headers) as response:
            assert response.status_code == 200, response.read()
            yield from events_in(response.iter_lines())

    def closed(self, path):
        """The record, once the debate has ended."""

        def ended():
            record = self.http.get(path).json()
            return record["status"] not in ("queued", "running") and record

        return until(ended, "the debate to end")


def events_in(lines):
    fields = {}
    for line in lines:
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "data" in fields:
            data = json.loads(fields["data"])
            assert data["type"] == fields["event"]
            yield SimpleNamespace(id=fields.get("id"), **data)
            fields = {}


def read_until(events, condition):
    """Up to the first event after which the condition holds of all that were read."""
    read = []
    for event in events:
        read.append(event)
        if condition(read):
            return read
    raise AssertionError(f"the stream ended first: {[event.type for event in read]}")


def of_type(events, name):
    return [event for event in events if event.type == name]


def turns_in(events):
    return [event.turn for event in of_type(events, "turn.finished")]
