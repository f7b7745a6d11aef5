"""Works out which change of a repository an earlier review goes on with."""

from dataclasses import replace

from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.review.change.selection import Selection
from durable_debate.review.planning.since.earlier_review import EarlierReview
from durable_debate.snapshots.git_command import Git


def continued(selection: Selection, earlier: EarlierReview) -> Selection:
    """Returns the selection, with what it leaves open taken from the earlier review."""
    git = Git(selection.folder)
    _require_same_repository(git, earlier)
    if not selection.paths:
        selection = replace(selection, paths=[str(git.root / path) for path in earlier.paths])
    if selection.base or selection.staged or selection.commit:
        return selection
    if not earlier.base:
        raise BadInputError(
            f"{earlier.debate_id} did not take its change from git. Say what to review now, "
            "such as with " + flag("diff") + " or " + flag("base") + "."
        )
    _require_same_branch(git, earlier)
    base, rules_from = earlier.base, earlier.rules_commit
    # The branch that is checked out has the change itself, and so cannot give its rules.
    if (branch := earlier.base_branch) and branch != git.branch and git.commit(branch):
        rules_from = branch
        if _was_rebased(git, earlier, branch):
            base = branch
    return replace(selection, base=base, staged=earlier.staged, rules_from=rules_from)


def _require_same_repository(git: Git, earlier: EarlierReview) -> None:
    """Refuses a review of another repository, all of whose findings would seem to be fixed."""
    base = earlier.base
    if base and not git.optional_line("rev-parse", "--verify", "-q", f"{base}^{{tree}}"):
        raise BadInputError(
            f"{earlier.debate_id} started from commit {base[:10]}, which this repository lacks. "
            "Fetch it, or name a review of this repository with " + flag("since") + "."
        )


def _require_same_branch(git: Git, earlier: EarlierReview) -> None:
    """Refuses the same for another branch. On its own branch, the commit may have been amended."""
    head = earlier.head
    if head and git.commit(head) and git.branch != earlier.branch and not git.holds("HEAD", head):
        raise BadInputError(
            f"{earlier.debate_id} reviewed commit {head[:10]}, which is not on this branch. Check "
            "its branch out, or say what to review, such as with " + flag("commit") + "."
        )


def _was_rebased(git: Git, earlier: EarlierReview, branch: str) -> bool:
    """Whether the work now lies on a later commit of its base, and has not been merged into it."""
    start = git.optional_line("merge-base", branch, "HEAD")
    if not (start and earlier.base and earlier.head and git.commit(earlier.head)):
        return False
    return git.holds(start, earlier.base) and not git.holds(start, earlier.head)
