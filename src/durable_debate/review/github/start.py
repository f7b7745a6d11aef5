"""What a review of a pull request begins with: the earlier findings, and the dismissals since."""

from collections.abc import Sequence
from dataclasses import dataclass

from durable_debate.review.github.conversation import Conversation
from durable_debate.review.github.dismissals import with_dismissals
from durable_debate.review.github.gh import Gh
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.state import ReviewState

_LOST = (
    "The summary was deleted, edited by someone else, or cannot be read. The earlier findings "
    "were taken from their own comments, and the whole change is read again."
)


@dataclass(frozen=True)
class Start:
    posted: ReviewState | None
    """The state as the summary had it."""
    state: ReviewState
    """What the review is given."""
    notes: Sequence[str]
    """What people should know of how that came about."""

    @classmethod
    def read(cls, gh: Gh, pull: PullRequest) -> "Start":
        """It blocks, and writes nothing."""
        conversation = Conversation.read(gh, pull)
        state, refusals = with_dismissals(conversation.best_state(), conversation, gh, pull)
        is_lost = not conversation.state and (conversation.summary_id or conversation.threads)
        return cls(conversation.state, state, [_LOST, *refusals] if is_lost else refusals)
