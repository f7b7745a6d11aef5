"""A finding's proof: a test that a seat wrote, and the worker's own runs of it."""

from typing import Literal

from durable_debate.models.frozen import Frozen
from durable_debate.models.sandbox import RunResult

ProofStatus = Literal["reproduced", "not_reproduced", "inconclusive"]
Side = Literal["change", "fix", "base"]
"""The code under review, that code with the finding's fix, or that code with the change undone."""

MOST_PROOFS = 20
"""The most tests that one review asks for."""
TEST_BYTES = 200_000
"""The most that the files of one test may have together."""


class WrittenTest(Frozen):
    """A test, as a seat wrote it."""

    files: dict[str, str] = {}
    """Texts by path, which are put into the repository."""
    command: str = ""
    """A shell command, run from the root, that exits 0 when the fault is absent."""


class ProofRun(RunResult):
    side: Side


class Proof(WrittenTest):
    """It shows that behaviour differs, not that the test is right. It never clears a finding."""

    status: ProofStatus
    reason: str | None = None
    """Why it is inconclusive, as a sentence."""
    seat: str | None = None
    """Who was asked for the test."""
    replaces: list[str] = []
    """Those of `files` that take the place of a file in the repository."""
    runs: list[ProofRun] = []
    fix_works: bool | None = None
    """Whether the test passes with the finding's fix. Null unless it is reproduced and had one."""
    snapshot: str | None = None
    """The hash of the repository in which it was run."""
    was_reproduced: bool = False
    """An earlier review, or the parent of a fork, has reproduced the finding."""
    is_outdated: bool = False
    """It is from an earlier review, and was not run on the repository as it is now."""

    @property
    def holds(self) -> bool:
        """Whether a test has reproduced the finding, and has not passed since."""
        return self.status == "reproduced" or (
            self.was_reproduced and self.status == "inconclusive"
        )

    def runs_on(self, side: Side) -> list[ProofRun]:
        return [run for run in self.runs if run.side == side]
