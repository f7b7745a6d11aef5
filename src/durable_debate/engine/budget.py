"""Whether calls fit in what is left of a debate's tokens and dollars."""

from collections.abc import Iterable, Sequence

from durable_debate.engine import context
from durable_debate.engine.cost import (
    NOTHING,
    QUOTE_TOKENS,
    TYPICAL_REPLY_TOKENS,
    UNLIMITED,
    CostEstimate,
    given_tokens,
    prompt_tokens,
    quoted_tokens,
)
from durable_debate.engine.transcript import Transcript
from durable_debate.models.attempts import MAX_FAILURES
from durable_debate.models.plan import Seat
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import LONGEST_REPLY_TOKENS, TurnRequest

_MOST_READING_TOKENS = 5_000_000


class Budget:
    """Tracks spending, and learns how long replies are and what an agent adds to our prompts."""

    def __init__(self, transcript: Transcript, spent: CostEstimate = NOTHING) -> None:
        self._transcript, self._limit = transcript, CostEstimate.limit_of(transcript.plan.options)
        self.spent = spent
        self._reserved: dict[int, CostEstimate] = {}
        self._longest_reply = 0
        self._overhead: dict[str, int] = {}

    def reserve(
        self, requests: Sequence[TurnRequest], keep: CostEstimate = NOTHING
    ) -> list[TurnRequest] | None:
        """Caps each request at its share of what is left, or returns None if they do not fit."""
        if self._limit == UNLIMITED or not requests:
            return list(requests)
        left = (
            self._limit
            - self.spent
            - CostEstimate.total(self._reserved.values())
            - self.needs(requests)
        )
        if keep.exceeds(left):
            return None
        requests = _with_reading_share(requests, left - keep)
        left -= CostEstimate.total(map(_reading, requests))
        # Calls share what is left evenly: for a longer reply, or for a second try.
        one_token_each = CostEstimate.total(_worst_case(request.seat, 1) for request in requests)
        # A longer reply is quoted in each prompt of the resolution, whose own replies grow too.
        readers = self._resolvers() * len(requests) if keep != NOTHING else []
        echo = CostEstimate.total(CostEstimate.of(seat, 1, 1) for seat in readers)
        for_reply = (left - keep) / (one_token_each + echo)
        # A second try may use what was kept: a verdict can do without a conclusion, not a quorum.
        for_tries = left / one_token_each
        return [self._reserve_one(request, for_reply, for_tries) for request in requests]

    @property
    def reserved_turns(self) -> set[int]:
        """The numbers of the turns in flight. Each gives back what it does not use."""
        return set(self._reserved)

    def needs(self, requests: Iterable[TurnRequest]) -> CostEstimate:
        return CostEstimate.total(
            CostEstimate.of(r.seat, self._prompt_tokens(r), self._reply_tokens(r.seat))
            for r in requests
        )

    def cost_of_quoting(self, readers: Iterable[Seat], speakers: Sequence[Seat]) -> CostEstimate:
        """Returns what one more reply from each speaker adds to the readers' prompts."""
        quotes = sum(QUOTE_TOKENS + self._reply_tokens(seat) for seat in speakers)
        return CostEstimate.total(CostEstimate.of(reader, quotes) for reader in readers)

    def charge(self, request: TurnRequest, turn: Turn) -> None:
        self._reserved.pop(request.number, None)
        listed = CostEstimate.of(request.seat, turn.input_tokens, turn.output_tokens)
        self.spent += listed if turn.cost_usd is None else CostEstimate(turn.tokens, turn.cost_usd)
        if not turn.success or turn.attempts != 1:
            return
        self.learn(request, turn.output_tokens)
        if turn.reads:  # What reading added is no part of the next prompt.
            return
        overhead = turn.input_tokens - prompt_tokens(request)
        self._overhead[turn.agent] = max(self._overhead.get(turn.agent, 0), overhead)

    def learn(self, request: TurnRequest, reply_tokens: int) -> None:
        if request.seat.role == "debater" and not request.aside:
            self._longest_reply = max(self._longest_reply, reply_tokens)

    def for_resolution(self) -> CostEstimate:
        """Returns what to keep for the resolution, if one more round is held before it."""
        transcript, plan, seats = self._transcript, self._transcript.plan, self._resolvers()
        if self._limit == UNLIMITED:
            return NOTHING
        quotes = context.for_moderator(transcript) if plan.options.resolution != "voting" else []
        calls = CostEstimate.total(
            CostEstimate.of(
                seat,
                given_tokens(plan) + self._overhead.get(seat.agent, 0),
                self._reply_tokens(seat),
            )
            for seat in seats
        )
        earlier = CostEstimate.of(plan.moderator, quoted_tokens(quotes))
        return calls + earlier + self.cost_of_quoting(seats, transcript.active)

    def _reserve_one(self, request: TurnRequest, for_reply: float, for_tries: float) -> TurnRequest:
        seat, prompt = request.seat, self._prompt_tokens(request)
        most = LONGEST_REPLY_TOKENS if seat.own_max_tokens else seat.max_tokens
        reply, all_tries = self._reply_tokens(seat), MAX_FAILURES * (prompt + most) - prompt
        allowance = int(min(reply + for_tries, all_tries))
        self._reserved[request.number] = (
            _reading(request) + self.needs([request]) + _worst_case(seat, allowance - reply)
        )
        cap = int(min(most, reply + for_reply))
        token_cap = cap if seat.own_max_tokens else None
        return request.copy_with(
            seat=seat.copy_with(max_tokens=min(seat.max_tokens, cap)),
            share=request.share.copy_with(
                allowance=allowance, token_cap=token_cap, is_capped=self._transcript.plan.is_at_cap
            ),
        )

    def _resolvers(self) -> list[Seat]:
        """Returns a seat for each call that the resolution may take."""
        plan = self._transcript.plan
        judges = plan.judges * (2 if len(plan.judges) % len(plan.seats) else 1)
        if plan.options.resolution != "voting":
            return [*judges, plan.moderator]
        return [*judges, *(self._transcript.active * 2 if plan.options.has_ballots else [])]

    def _prompt_tokens(self, request: TurnRequest) -> int:
        return prompt_tokens(request) + self._overhead.get(request.seat.agent, 0)

    def _reply_tokens(self, seat: Seat) -> int:
        """Returns the expected reply length: a quarter over the longest, so that few are cut."""
        return min(seat.max_tokens, self._longest_reply * 5 // 4 or TYPICAL_REPLY_TOKENS)


def _worst_case(seat: Seat, tokens: int) -> CostEstimate:
    """Prices spare tokens as input or as output, whichever costs more: they may be either."""
    return max(
        CostEstimate.of(seat, tokens), CostEstimate.of(seat, 0, tokens), key=lambda spend: spend.usd
    )


def _with_reading_share(requests: Sequence[TurnRequest], spare: CostEstimate) -> list[TurnRequest]:
    """Gives half of what is spare to the requests' tool calls, in even shares."""
    readers = [r for r in requests if r.may_read and r.seat.repo_access == "tools"]
    one_token_each = CostEstimate.total(CostEstimate.of(r.seat, 2) for r in readers)
    share = int(min(spare / one_token_each, _MOST_READING_TOKENS))
    return [
        r.copy_with(share=r.share.copy_with(reading_tokens=share if r in readers else None))
        for r in requests
    ]


def _reading(request: TurnRequest) -> CostEstimate:
    return CostEstimate.of(request.seat, request.share.reading_tokens or 0)
