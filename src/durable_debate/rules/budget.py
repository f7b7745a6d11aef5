"""Whether calls fit in what is left of a token budget."""

from collections.abc import Iterable, Sequence

from durable_debate.models.config import DebateConfig
from durable_debate.models.passage import Passage
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.turn import Turn, TurnRequest, tokens_in
from durable_debate.rules import sight
from durable_debate.rules.transcript import Transcript

FRAME_TOKENS, QUOTE_TOKENS = 300, 25
"""What our templates add to a prompt, and to each quote or proposal in it."""
TYPICAL_REPLY_TOKENS = 400
"""The 300 words that seats are asked to stay under."""


def prompt_tokens(question: Passage, quotes: Iterable[Passage] = ()) -> int:
    return FRAME_TOKENS + tokens_in(question.whole_bytes) + _quoted_tokens(quotes)


def _quoted_tokens(quotes: Iterable[Passage]) -> int:
    return sum(QUOTE_TOKENS + tokens_in(quote.whole_bytes) for quote in quotes)


def opening_tokens(plan: Plan) -> int:
    choices = [Passage(text=choice) for choice in plan.options.choices or ()]
    replies = sum(min(seat.max_tokens, TYPICAL_REPLY_TOKENS) for seat in plan.seats)
    return len(plan.seats) * prompt_tokens(plan.question, choices) + replies


def debate_tokens(config: DebateConfig) -> int:
    """A guess for a debate with typical replies that goes through every round and a conclusion."""
    reply, seats = min(config.max_tokens, TYPICAL_REPLY_TOKENS), config.seat_count()
    call, quote = prompt_tokens(Passage(text=config.topic.text)) + reply, QUOTE_TOKENS + reply
    rounds = range(1, config.rounds + 1)
    quotes = sum(seats - 1 + min(round, sight.REMEMBERED_TURNS) for round in rounds)
    closing = call + quote * seats * min(config.rounds + 1, 3)
    return seats * (call * (config.rounds + 1) + quote * quotes) + closing


class Budget:
    """Learns from each turn how long replies are, and what an agent adds to our prompts."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript, self._limit = transcript, transcript.plan.options.budget_tokens
        self._spent = 0
        self._promised: dict[int, int] = {}
        self._longest_reply = 0
        self._surplus: dict[str, int] = {}

    def grant(self, requests: Sequence[TurnRequest], keep: int = 0) -> list[TurnRequest] | None:
        """The requests, each with no more `max_tokens` than its share. None if they do not fit."""
        if self._limit is None or not requests:
            return list(requests)
        needs = {r.number: self.needs([r]) for r in requests}
        taken = self._spent + sum(self._promised.values()) + sum(needs.values()) + keep
        if taken > self._limit:
            return None
        self._promised |= needs
        # A longer reply also costs more in each prompt of the resolution that quotes it.
        paid_again = 1 + len(self._resolvers()) if keep else 0
        spare = (self._limit - taken) // (len(requests) * (1 + paid_again))
        caps = [min(r.seat.max_tokens, self._reply(r.seat) + spare) for r in requests]
        return [
            r.but(seat=r.seat.but(max_tokens=cap)) for r, cap in zip(requests, caps, strict=True)
        ]

    def needs(self, requests: Iterable[TurnRequest]) -> int:
        return sum(self._prompt(request) + self._reply(request.seat) for request in requests)

    def replies(self, seats: Iterable[Seat]) -> int:
        """What one more reply from each seat adds to a prompt that quotes them."""
        return sum(QUOTE_TOKENS + self._reply(seat) for seat in seats)

    def charge(self, request: TurnRequest, turn: Turn) -> None:
        self._promised.pop(request.number, None)
        self._spent += turn.tokens
        if turn.success and request.seat.role == "debater" and not request.aside:
            self._longest_reply = max(self._longest_reply, turn.output_tokens)
        if turn.success and turn.attempts == 1:
            surplus = turn.input_tokens - _expected_prompt(request)
            self._surplus[turn.agent] = max(self._surplus.get(turn.agent, 0), surplus)

    def resolution_tokens(self) -> int:
        """What to keep for the resolution, if one more round is held before it."""
        transcript, plan = self._transcript, self._transcript.plan
        if self._limit is None:
            return 0
        next_round = self.replies(transcript.active)
        prompt = prompt_tokens(plan.question) + next_round
        quotes = sight.for_moderator(transcript) if plan.options.resolution != "voting" else []
        return _quoted_tokens(quotes) + sum(
            prompt + self._surplus.get(seat.agent, 0) + self._reply(seat)
            for seat in self._resolvers()
        )

    def _resolvers(self) -> list[Seat]:
        """A seat for each call that the resolution may take."""
        plan = self._transcript.plan
        judges = plan.judges * (2 if len(plan.judges) % len(plan.seats) else 1)
        if plan.options.resolution != "voting":
            return [*judges, plan.moderator]
        return [*judges, *(self._transcript.active * 2 if plan.options.has_ballots else [])]

    def _prompt(self, request: TurnRequest) -> int:
        return _expected_prompt(request) + self._surplus.get(request.seat.agent, 0)

    def _reply(self, seat: Seat) -> int:
        """A quarter more than the longest so far, so that an ordinary reply is not cut."""
        return min(seat.max_tokens, self._longest_reply * 5 // 4 or TYPICAL_REPLY_TOKENS)


def _expected_prompt(request: TurnRequest) -> int:
    proposals = [Passage(text=proposal.text) for proposal in request.proposals]
    # The frame allows for an instruction and a perspective of the usual length.
    outlook = request.seat.outlook.model_dump_json() if request.seat.outlook else ""
    asks = [part.ask for part in (*request.parts, *request.interjections)]
    extra = tokens_in(
        len("".join([request.charter, outlook[250:], request.instruction[500:], *asks]))
    )
    return prompt_tokens(request.question, [*request.quotes, *proposals]) + extra
