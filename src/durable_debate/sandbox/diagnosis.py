"""What `debate doctor` says about the sandbox."""

from dataclasses import dataclass

from durable_debate.models.errors import DebateError
from durable_debate.sandbox.bubblewrap import find_bubblewrap
from durable_debate.sandbox.sandbox import Sandbox
from durable_debate.settings import Settings


@dataclass(frozen=True)
class SandboxReport:
    works: bool | None
    """Null if it was not tried, because bubblewrap has yet to be fetched."""
    problem: str | None
    task_queue: str | None


async def diagnose_sandbox(settings: Settings, *, may_fetch: bool) -> SandboxReport:
    """Tries the sandbox, even if commands go to another queue: this machine may serve that."""
    task_queue = settings.file.sandbox.task_queue
    try:
        if not (may_fetch or find_bubblewrap(settings)):
            return SandboxReport(None, None, task_queue)
        # With no snapshot, nothing is copied.
        await Sandbox(settings, copies=settings.home).check(None, None, lambda progress: None)
    except DebateError as error:
        return SandboxReport(False, str(error), task_queue)
    return SandboxReport(True, None, task_queue)
