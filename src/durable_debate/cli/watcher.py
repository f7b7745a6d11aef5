"""Follows a debate to its end, and turns the verdict into output and an exit code."""

import asyncio
from collections.abc import Awaitable, Callable

from durable_debate.cli.gate import Gate
from durable_debate.cli.output import ExitCode, complain, err, out, print_json
from durable_debate.cli.progress import ProgressDisplay
from durable_debate.client.client import DebateClient
from durable_debate.models.events import Finished, Held, InFlight, Planned, Preparing
from durable_debate.models.record import DebateRecord
from durable_debate.reports.result import result
from durable_debate.reports.text import print_blocks, say

Start = Callable[[DebateClient], Awaitable[str]]
"""Starts a debate, and returns its id."""


class Watcher:
    def __init__(self, as_json: bool, transcript: bool) -> None:
        self._as_json = as_json
        self._progress = ProgressDisplay(transcript=transcript)
        self._client = DebateClient(on_notice=self._progress.notice)
        self._debate_id: str | None = None
        self.record: DebateRecord | None = None
        """That of the debate, once it has been watched to its end."""

    def watch(self, what: Start | str, gate: Gate, *, detach: bool = False) -> ExitCode:
        try:
            with self._progress:
                record = asyncio.run(self._follow(what, detach))
        except KeyboardInterrupt:
            self._explain_interrupt()
            return ExitCode.INTERRUPTED
        if record:
            self.record = record
            return self._conclude(record, gate)
        if self._as_json:
            print_json({"debate_id": self._debate_id})
        else:
            say(out, str(self._debate_id))
        return ExitCode.OK

    async def _follow(self, what: Start | str, detach: bool) -> DebateRecord | None:
        """Shows a debate to its end. With `detach`, until a worker accepts it or none is there."""
        if isinstance(what, str):
            self._debate_id = what
        else:
            self._debate_id = await what(self._client)
            say(err, f"debate: {self._debate_id}", "dim")
        async for event in self._client.watch(self._debate_id):
            self._progress.show(event)
            match event:
                case Finished(record=record):
                    return record
                case Planned() if detach:
                    break
                case Held(waiting="paused" | "review"):
                    self._explain_resume(event.can_hear)
                case InFlight(work=[Preparing(stalled=True) as waiting]) if detach:
                    self._progress.notice(waiting.task)
                    break
        return None

    def _conclude(self, record: DebateRecord, gate: Gate) -> ExitCode:
        err.print()
        if self._as_json:
            print_json(record.model_dump(mode="json"))
            if link := self._client.link(record):
                say(err, f"Temporal UI: {link}", "dim")
        else:
            print_blocks(out, result(record, self._client.link(record), self._progress.notices))
        if record.status != "completed":
            complain(record.error_message or f"the debate was {record.status}.")
            if any(turn.success for turn in record.turns):
                say(err, f"debate fork {record.debate_id}", lead="  To go on from here: ")
            return ExitCode.FAILED
        return gate.exit_code(record)

    def _explain_resume(self, can_hear: bool) -> None:
        say(err, f"debate view {self._debate_id}", lead="  To read it:   ")
        if can_hear:
            say(err, f'debate say {self._debate_id} "TEXT"', lead="  To add to it: ")
        else:
            say(err, "No agent will speak again, so none would hear a remark.", lead="  ")
        say(err, f"debate resume {self._debate_id}", lead="  To go on:     ")

    def _explain_interrupt(self) -> None:
        if not self._debate_id:
            say(
                err,
                "\nInterrupted. The debate may have started: check with `debate list`.",
            )
            return
        say(err, "\nThe debate goes on in the background.")
        say(err, f"debate watch {self._debate_id}", lead="  To follow it: ")
        say(err, f"debate cancel {self._debate_id}", lead="  To stop it:   ")
