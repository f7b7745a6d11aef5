"""A question to the moderator about a finished debate, and its answer."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import field_validator

from durable_debate.models.evidence import Citation, ToolCall
from durable_debate.models.frozen import Frozen, Lenient, Strict
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.plan import Plan
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.models.usage import Usage
from durable_debate.models.values import Name, check_size

MAX_QUESTION_BYTES = 16_000


class AskBody(Strict):
    question: str
    """What to ask the moderator."""

    @field_validator("question")
    @classmethod
    def _is_a_question(cls, question: str) -> str:
        if not question.strip():
            raise ValueError("it is empty. Say what to ask the moderator.")
        check_size("it", question, MAX_QUESTION_BYTES)
        return question.strip()


class AskInput(AskBody):
    """The input of the `DebateAsk` workflow."""

    debate_id: str
    ask_id: Name
    """The same id asked twice is one call."""


class AskAttempt(AskInput):
    """The input of the activity that plans the call."""

    passed_over: int = 0
    """How many of the agents that could answer have been tried."""
    spent_tokens: float = 0
    """What those have taken of the worker's cap."""
    spent_usd: float = 0


class Ask(Usage, HasMessages):
    """One question and what came of it. Its cost is not part of the debate's."""

    ask_id: str
    question: str
    answer: str | None = None
    answer_ref: str | None = None
    """When set, `answer` is a preview, and the record has the whole."""
    status: Literal["running", "completed", "failed"] = "running"
    error_message: str | None = None
    seat: str
    agent: str
    model: str | None = None
    created_at: str
    """ISO 8601, in UTC."""
    run_id: str
    truncated: bool = False
    """The answer was cut at a limit."""
    citations: list[Citation] = []
    """Each of its quotes from a file, and whether the text is there."""
    reads: list[ToolCall] = []
    notices: list[str] = []
    execution_time_ms: int = 0
    prompt_ref: str | None = None
    """Names what the moderator was sent, in the store."""

    def ended_by(self, turns: Sequence[Turn]) -> Self:
        """Returns the ask with the last turn's reply, or why there is none, and the cost of all."""
        turn = turns[-1]
        shared = {"model", "truncated", "execution_time_ms", "prompt_ref"}
        return self.copy_with(
            **turn.model_dump(include=shared),
            **dict(Usage.total(turns)),
            error_message=turn.error_message,
            status="completed" if turn.success else "failed",
            answer=turn.text if turn.success else None,
            answer_ref=turn.text_ref,
            citations=turn.citations,
            reads=turn.reads,
            notices=turn.notices,
        )


class AskPlan(Frozen):
    """What the workflow needs for the call. It has only the ask, if that was made before."""

    ask: Ask
    plan: Plan | None = None
    request: TurnRequest | None = None
    next_attempt: Lenient[AskAttempt] | None = None
    """What to plan if the call fails. None if no other agent could answer."""
    standby_is_available: bool = False
    """The debate has a standby, so the next attempt does not wait for a long rate limit."""
