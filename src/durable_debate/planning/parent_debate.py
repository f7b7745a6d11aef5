"""Works out how far a debate got, and so where its fork goes on."""

from durable_debate.engine.prose import expand_labels
from durable_debate.engine.schedule import Schedule
from durable_debate.models.config import Attachment, DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.fork import ForkOptions, ForkState
from durable_debate.models.messages import coded, in_field
from durable_debate.models.protocol import Protocol
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn
from durable_debate.models.values import MAX_ROUNDS
from durable_debate.planning.reuse import ForkRequest, agents_calls, as_reused, was_unreadable

EARLIER_DEBATE = "the earlier debate"
"""The name of the attachment that tells a follow-up question how its parent ended."""


def debate_fork(request: ForkRequest) -> tuple[DebateConfig, ForkState]:
    """Returns the config of a debate's fork, and the calls that it takes over."""
    config, options = request.config, request.options
    if options.topic:
        earlier = Attachment(name=EARLIER_DEBATE, text=_summary_for_follow_up(request.origin))
        return config.copy_with(files=[*config.files, earlier]), request.state
    if options.choices:
        raise BadInputError(
            in_field("choices", "only a follow-up question can have other choices.")
        )
    parent = _ParentDebate(request.origin, request.protocol, config)
    further = parent.further_rounds(options, request.intended_rounds)
    config = config.copy_with(
        rounds=config.rounds if further is None else parent.rounds + further,
        escalate=config.escalate and not parent.has_spared_a_replaced_seat,
    )
    fork = parent.added_to(request.state, has_rounds_ahead=config.rounds > parent.rounds)
    return config, fork.copy_with(least_rounds=parent.rounds + bool(further))


def _summary_for_follow_up(record: DebateRecord) -> str:
    """Returns how a debate ended, for the seats of a follow-up question."""
    parts = [f"The question was: {record.topic.text}"]
    last = {t.seat: t for t in record.turns if t.success and not (t.aside or t.ranking or t.scores)}
    for turn in last.values():
        if turn.role == "debater":
            answer = f", answering “{turn.answer}”" if turn.answer else ""
            parts.append(
                f"{turn.seat} last said{answer}: {expand_labels(turn.text, record.proposals)}"
            )
    if record.status == "completed":
        parts.append(f"The verdict: {record.answer or 'no answer won'}\n{record.final_position}")
    return "\n\n".join(parts)


class _ParentDebate:
    """How far a debate got, and which of its calls a fork with this config can take over."""

    def __init__(self, record: DebateRecord, protocol: Protocol, config: DebateConfig) -> None:
        self._record, self._protocol = record, protocol
        seats = zip(record.config.agents, config.agents, strict=True)
        self._replaced = {old.name for old, new in seats if old != new}
        self._names_a_standby = bool(config.standby)
        self._schedule = Schedule(protocol, config)
        self._stages = stages = {stage.name: stage for stage in self._schedule.speaking}
        self._spoken = [t for t in record.turns if t.stage in stages and not t.aside]
        self._phases = list(dict.fromkeys((turn.stage, turn.round) for turn in self._spoken))
        self.rounds = sum(stages[stage].kind == "rounds" for stage, _ in self._phases)
        never_asked = self._replaced - {turn.seat for turn in self._spoken}
        self.has_spared_a_replaced_seat = bool(never_asked) and record.status == "completed"
        self._last_speech = max((turn.number for turn in self._spoken), default=0)
        self._ended_normally = record.stop_reason in ("consensus", "rounds")

    def further_rounds(self, options: ForkOptions, intended_rounds: int | None) -> int | None:
        """Returns how many rounds to add, or None for those that the debate was to have.

        `intended_rounds`: how many in all an earlier fork, which has not begun, was to have.
        """
        record, has_rounds = self._record, self._protocol.has("rounds")
        resolves_anew = options.resolution or options.vote_rule or options.moderator
        if options.rounds is not None:
            further = options.rounds
        elif intended_rounds is not None:
            if self._is_unfinished() and intended_rounds == record.config.rounds:
                return None
            further = max(intended_rounds - self.rounds, 0) if has_rounds else 0
        elif record.status == "completed" and resolves_anew:
            further = 0
        elif self._is_unfinished():
            return None
        elif record.status != "completed" or record.error_message:
            further = 0  # Only the resolution is left to do.
        else:
            has_notes = any(turn.role == "person" for turn in record.turns)
            further = int(has_rounds or not (options.replace or options.files or has_notes))
        if further and not has_rounds:
            raise BadInputError(
                f"{self._protocol.name} has no rounds to add. Ask a follow-up question, or "
                + coded("change_resolution", "change the resolution")
                + "."
            )
        if self.rounds + further > MAX_ROUNDS:
            raise BadInputError(
                in_field(
                    "rounds",
                    f"{self.rounds} rounds were already held, and the limit is {MAX_ROUNDS}.",
                )
            )
        return further

    def added_to(self, fork: ForkState, *, has_rounds_ahead: bool) -> ForkState:
        settled = self._phases[:-1] if self._is_unfinished() else self._phases
        settled_rounds = {round for _, round in settled}
        redone = self._speeches_to_redo(has_rounds_ahead)
        speeches, closing = [], []
        for call in agents_calls(self._record):
            turn, reused = call[0], as_reused(call)
            if turn in redone:
                continue
            if any(self._follows(turn, speech) for speech in redone):
                closing += [reused] if turn.success and not was_unreadable(call) else []
            elif turn.number <= self._last_speech or (turn.aside and turn.role == "debater"):
                is_past = (
                    turn.round in settled_rounds
                    if turn.aside
                    else (turn.stage, turn.round) in settled
                )
                # With only invalid objects to reuse, the fork would fail as its parent did.
                is_invalid = self._record.has_no_valid_object and turn.output is None
                speeches += [reused] if is_past or (turn.success and not is_invalid) else []
            elif turn.success and not was_unreadable(call):
                closing.append(reused)
        if redone:
            settled = settled[: min(self._phases.index((t.stage, t.round)) for t in redone)]
        debaters = [turn for turn in self._spoken if turn.role == "debater"]
        retired = {turn.seat for turn in debaters if turn.error_kind == "permanent"}
        # If the debate came to no proper end, the cause may have been fixed since.
        stays_lost = self._ended_normally and not self._names_a_standby
        stay_out = retired - self._replaced if stays_lost else ()
        return fork.copy_with(
            speeches=speeches, closing=closing, settled=settled, retired=sorted(stay_out)
        )

    def _speeches_to_redo(self, has_rounds_ahead: bool) -> list[Turn]:
        """Returns the last speech of each replaced seat whose new agent would else never speak."""
        held = {stage for stage, _ in self._phases}
        ahead = [
            stage
            for stage in self._stages.values()
            if (has_rounds_ahead if stage.kind == "rounds" else stage.name not in held)
        ]
        names = [seat.name for seat in self._record.config.agents]
        will_speak = {
            name for stage in ahead for name in self._schedule.speakers(stage, names, [], None)
        }
        last = {turn.seat: turn for turn in self._spoken}
        if self._phases and self._is_unfinished():
            stage, _ = phase = self._phases[-1]
            due = self._schedule.speakers(self._stages[stage], names, [], None)
            will_speak |= {s for s, t in last.items() if s in due and (t.stage, t.round) != phase}
        return [
            turn
            for seat, turn in last.items()
            if seat in self._replaced - will_speak and turn.success
        ]

    def _follows(self, turn: Turn, speech: Turn) -> bool:
        """Whether a turn may rest on a speech. It is then reused only if it is asked the same."""
        is_beside = (turn.stage, turn.round) == (speech.stage, speech.round) and not turn.aside
        spoke_together = is_beside and self._stages[speech.stage].order == "together"
        return turn.number > speech.number and not spoke_together

    def _is_unfinished(self) -> bool:
        """Whether the seats that did not speak in the last phase are asked now."""
        record = self._record
        last = [turn for turn in self._spoken if (turn.stage, turn.round) == self._phases[-1]]
        silent = {seat.name for seat in record.config.agents} - {t.seat for t in last if t.success}
        went_on = any(turn.number > self._last_speech and not turn.aside for turn in record.turns)
        cut_short = record.stop_reason in ("budget", "deadline")
        return cut_short or not (self._ended_normally or went_on) or bool(silent & self._replaced)
