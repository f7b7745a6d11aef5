"""What is under review: as the client knows it, and as the plan has it."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import Field

from durable_debate.models.frozen import Frozen, Strict
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.review import Claim, Finding, Severity
from durable_debate.models.stored_text import StoredText

Commit = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]

DIFF_NAME = "change.diff"
"""The name of the attachment that holds the change."""

MOST_SKIPPED = 2_000


class ReviewText(StoredText):
    """A text that goes with a change, and is not itself under review."""

    name: Annotated[str, Field(max_length=5_000)]


class Baseline(ReviewText):
    """The diff that the last whole review read. Seats look for new faults only in what differs."""

    name: str = DIFF_NAME
    instructions_hash: str
    """That review's `ReviewScope.instructions_hash`."""
    base: Commit | None = None
    head: Commit | None = None
    """With `base`: the commits from which git can make the diff again, if it was all committed."""


class ReviewScope(HasMessages, Strict):
    """What the client knows of the change under review. The diff itself is among the `files`."""

    source: Annotated[str, Field(max_length=500)] = ""
    """Where the diff came from, in words."""
    skipped: Annotated[dict[str, str], Field(max_length=MOST_SKIPPED)] = {}
    """The changed files that are not in the diff, each with why."""
    since: str | None = None
    """The id of the review that this one follows."""
    earlier: Annotated[list[Finding], Field(max_length=500)] = []
    """The findings of that review."""
    base: Commit | None = None
    """The commit that the diff starts from, if git gave it. A later review starts there too."""
    head: Commit | None = None
    """The commit that was reviewed, or that was checked out under the uncommitted work."""
    branch: str | None = None
    """The full name of the branch that was checked out, if `head` was on it."""
    base_branch: str | None = None
    """The full name of the base, if it is a branch. A later review reads its rules again."""
    uncommitted: list[str] = []
    """The changed files that differ from `head`, so that a forge has other lines for them."""
    staged: bool = False
    """The diff ends at git's index, and not at the working tree."""
    exclude: list[str] = []
    """The globs for what was left out. A later review keeps them."""
    secrets: list[Claim] | None = None
    """The keys and credential files that the change adds."""
    last_number: int | None = None
    """The highest number of an id in the earlier reviews, if `earlier` no longer has it."""
    paths: list[str] = []
    """The only files and folders under review. A later review keeps them."""
    rules_commit: Commit | None = None
    """Where the team's rules and settings were read."""
    rules: list[ReviewText] = []
    settings_file: str | None = None
    """The name of the team's settings, if it has any. The next three fields come from them."""
    team_exclude: list[str] = []
    fail_on: Severity | None = None
    """The command's `--fail-on` comes first."""
    allow_gaps: bool | None = None
    intent: list[ReviewText] = []
    """The commit messages, and the text of a pull request."""
    instructions_hash: str | None = None
    """Hash of the rules, the description and what is left out. A baseline must have the same."""
    baseline: Baseline | None = None

    @property
    def texts(self) -> list[ReviewText]:
        return [*self.rules, *self.intent, *filter(None, [self.baseline])]

    def with_texts(self, change: Callable[[Any], Any]) -> Self:
        """Returns a copy with `change` applied to each of `texts`."""
        if not self.texts:
            return self
        return self.copy_with(
            rules=list(map(change, self.rules)),
            intent=list(map(change, self.intent)),
            baseline=self.baseline and change(self.baseline),
        )


class ReviewPlan(Frozen):
    parts: list[StoredText]
    """The material, in as many pieces as it takes to fit every seat's window."""
    is_incremental: bool = False
    """`parts` have only what is new since the last whole review, and there may be none."""
    finding_parts: list[StoredText] = []
    """In that case: what the earlier findings are checked beside. They count on from `parts`."""
    rules: StoredText | None = None
    """The team's rule files, as attached files."""
    diffs: list[StoredText] = []
    """If the review may run code: the change as it was given, from which proofs get the base."""
    lacking: list[str] = []
    """In that case too: the changed files that the snapshot does not have."""
    masked: list[str] = []
    """And those in which an added line has a masked key."""
    removed: list[str] = []
    """And the files that the change deletes or renames, which code may well fail to import."""
    cut_rules: list[str] = []
    """Those that are too long to be shown whole."""
    all_skipped: bool = False
    """Files have changed, and none of them is in the material."""
    earlier: list[Finding] = []
    """The earlier findings that are still to be asked about, or are settled, at their new place."""
    gone: list[Finding] = []
    """Those that stood, and whose code was deleted with its file."""
    changed: list[str] = []
    """The ids of those in `earlier` whose file has changed."""
    secrets: list[Claim] = []
    """The keys and credential files that the change adds, and no earlier finding names."""
    last_number: int = 0
    """The highest number that a finding's id has had, in the earlier reviews too."""

    @property
    def all_parts(self) -> list[StoredText]:
        return [*self.parts, *self.finding_parts]

    def with_texts(self, change: Callable[[StoredText], StoredText]) -> Self:
        """Returns a copy with `change` applied to each text that may travel by reference."""
        return self.copy_with(
            parts=list(map(change, self.parts)),
            finding_parts=list(map(change, self.finding_parts)),
            diffs=list(map(change, self.diffs)),
            rules=self.rules and change(self.rules),
        )
