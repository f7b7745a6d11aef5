"""What earlier runs left on a pull request: their findings, and the dismissals since."""

from collections.abc import Sequence
from dataclasses import dataclass

from durable_debate.review.github.conversation import Conversation
from durable_debate.review.github.dismissals import with_dismissals
from durable_debate.review.github.gh import Gh
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.recovery import recovered_state
from durable_debate.review.github.state import ReviewState

_SUMMARY_IS_LOST = (
    "The summary was deleted, edited by someone else, or cannot be read. The earlier findings "
    "were taken from their own comments, and the whole change is read again."
)


@dataclass(frozen=True)
class PostedReview:
    summary_state: ReviewState | None
    """The state exactly as the summary had it."""
    state: ReviewState
    """What the next review is given. The findings in its `left_out` are lost."""
    notes: Sequence[str]
    """What people should know of how that came about."""

    @classmethod
    def read(cls, gh: Gh, pull: PullRequest) -> "PostedReview":
        """Reads the pull request's comments. It blocks, and writes nothing."""
        conversation = Conversation.read(gh, pull)
        state, notes = with_dismissals(recovered_state(conversation), conversation, gh, pull)
        if not conversation.state and (conversation.summary_id or conversation.threads):
            notes = [_SUMMARY_IS_LOST, *notes]
        return cls(conversation.state, state, notes)
