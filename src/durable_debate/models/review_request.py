"""A review as HTTP, MCP and patterns ask for one: texts and names, and never a path."""

from typing import Annotated, Literal

from pydantic import Field

from durable_debate.models.config import MAX_FILES, Attachment, DebateOptions
from durable_debate.models.evidence import SnapshotSummary
from durable_debate.models.values import Name


class ReviewRequest(DebateOptions):
    """What to review, and who does. It needs a `diff`, `documents`, or both."""

    protocol: Literal["review"] = "review"
    diff: str | None = None
    """A unified diff, as `git diff` writes it. An empty one costs nothing."""
    documents: Annotated[list[Attachment], Field(max_length=MAX_FILES - 1)] = []
    """Each is a `name` and a `text`. Default: none."""
    description: str = ""
    """What the change is for, or what to look for. Default: that of `since`."""
    repo: SnapshotSummary | str | None = None
    """What the seats can read, with the change applied: a name in the worker's `[repos]`."""
    exclude: list[str] = []
    """Globs for what to leave out of `diff` and `repo`. Those of `since` apply too."""
    show_keys: bool | None = None
    """Let the seats see the keys and passwords in what they are given. Default: they are masked."""
    since: str | None = None
    """The id of an earlier review, whose findings are each fixed or still open."""
    dismiss: list[str] = []
    """Findings of `since` to set aside, each as `F2` or as `F2: the reason`."""
    whole: bool = False
    """Read all of the change again. Default: only what is new since the last whole review."""
    panel: Name | None = None
    """A panel in the config file, which fills in what is not said here. Default: none."""
    session_id: Name | None = None
    """Yours to choose. It is stored, and searchable in Temporal. Default: none."""
    user_id: Name | None = None
    """The same, for whoever asked. Default: none."""
