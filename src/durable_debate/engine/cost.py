"""What calls are expected to take, in tokens and in dollars."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from durable_debate.engine.context import REMEMBERED_TURNS
from durable_debate.engine.window import material_bytes, room_for_quotes
from durable_debate.models.cap import Budgets
from durable_debate.models.config import DebateConfig, DebateOptions
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn_request import TurnRequest
from durable_debate.models.usage import tokens_in
from durable_debate.review.rules.requests import listed_texts

FRAME_TOKENS, QUOTE_TOKENS = 300, 25
"""What our templates add to a prompt, and to each quote or proposal in it."""
TYPICAL_REPLY_TOKENS = 400
"""The 300 words that seats are asked to stay under."""


@dataclass(frozen=True)
class CostEstimate:
    tokens: float = 0
    usd: float = 0

    @classmethod
    def of(cls, seat: Seat, read: float, written: float = 0) -> "CostEstimate":
        return cls(read + written, seat.price.of(read, written) if seat.price else 0)

    @classmethod
    def limit_of(cls, options: DebateOptions | Budgets) -> "CostEstimate":
        return cls(options.budget_tokens or inf, options.budget_usd or inf)

    @classmethod
    def total(cls, parts: Iterable["CostEstimate"]) -> "CostEstimate":
        return sum(parts, cls())

    def __add__(self, other: "CostEstimate") -> "CostEstimate":
        return CostEstimate(self.tokens + other.tokens, self.usd + other.usd)

    def __sub__(self, other: "CostEstimate") -> "CostEstimate":
        return CostEstimate(self.tokens - other.tokens, self.usd - other.usd)

    def __truediv__(self, unit: "CostEstimate") -> float:
        """Returns how often the unit fits, in both respects."""
        pairs = ((self.tokens, unit.tokens), (self.usd, unit.usd))
        return min((have / each for have, each in pairs if each), default=inf)

    def exceeds(self, limit: "CostEstimate") -> bool:
        return self.tokens > limit.tokens or self.usd > limit.usd


NOTHING, UNLIMITED = CostEstimate(), CostEstimate(inf, inf)


def quoted_tokens(quotes: Iterable[StoredText]) -> int:
    return sum(QUOTE_TOKENS + tokens_in(quote.whole_bytes) for quote in quotes)


def given_tokens(subject: Plan | TurnRequest) -> int:
    """Returns what a prompt holds before anything has been said."""
    return FRAME_TOKENS + tokens_in(material_bytes(subject))


def prompt_tokens(request: TurnRequest) -> int:
    listed = [StoredText(text=item.text) for item in request.proposals]
    said = [StoredText(text=note.text) for note in request.notes]
    # The frame allows for an instruction and a perspective of the usual length.
    perspective = (
        request.seat.perspective_definition.model_dump_json()
        if request.seat.perspective_definition
        else ""
    )
    schema = json.dumps(request.object.spec.json_schema) if request.object else ""
    asks = [
        schema,
        *listed_texts(request),
    ] + [part.ask for part in (*request.required_sections, *request.interjections)]
    extra = "".join([request.format.charter, perspective[250:], request.instruction[500:], *asks])
    quoted = min(quoted_tokens(request.quotes), tokens_in(room_for_quotes(request)))
    return given_tokens(request) + quoted + quoted_tokens([*listed, *said]) + tokens_in(len(extra))


def opening_of(plan: Plan) -> CostEstimate:
    choices = [StoredText(text=choice) for choice in plan.options.choices or ()]
    prompt = given_tokens(plan) + quoted_tokens(choices)
    return CostEstimate.total(
        CostEstimate.of(seat, prompt, min(seat.max_tokens, TYPICAL_REPLY_TOKENS))
        for seat in plan.seats
    )


def debate_tokens(config: DebateConfig) -> int:
    """Estimates all rounds and a conclusion from a config alone, where there is no worker."""
    reply, seats = min(config.max_tokens, TYPICAL_REPLY_TOKENS), config.seat_count()
    call = FRAME_TOKENS + tokens_in(len(config.topic.text.encode())) + reply
    quotes = sum(prior_turns_shown(seats, rounds_done) for rounds_done in range(config.rounds + 1))
    closing = call + (QUOTE_TOKENS + reply) * seats * min(config.rounds + 1, 3)
    return seats * (call * (config.rounds + 1) + (QUOTE_TOKENS + reply) * quotes) + closing


def prior_turns_shown(seats: int, rounds_done: int) -> int:
    """Returns how many turns a seat is shown after so many rounds."""
    return seats - 1 + min(rounds_done, REMEMBERED_TURNS) if rounds_done else 0
