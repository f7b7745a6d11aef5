"""The input and the result of the activity that prepares a finding's test for its runs."""

from durable_debate.models.frozen import Frozen
from durable_debate.models.proof import Side, WrittenTest
from durable_debate.models.review import Claim
from durable_debate.models.sandbox import Workspace
from durable_debate.models.stored_text import StoredText


class ProofRequest(Frozen):
    workspace: Workspace
    test: WrittenTest
    fix: Claim | None = None
    """The claim that has the finding's fix."""
    diffs: list[StoredText] = []
    """The change, which is undone to get the base."""


class PreparedTest(Frozen):
    scripts: dict[Side, StoredText]
    """The JSON of a `Script`, for each side that there is."""
    replaces: list[str] = []
    """The test's files that the repository has too."""

    @property
    def other_sides(self) -> list[Side]:
        """The sides besides the change. The fix is first, since it shows more."""
        sides: tuple[Side, ...] = ("fix", "base")
        return [side for side in sides if side in self.scripts]
