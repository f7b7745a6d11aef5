"""From a closed debate's record, and what is to change, to the input of its fork."""

from collections.abc import Mapping, Sequence
from typing import Any

from durable_debate.engine.prose import expand_labels
from durable_debate.engine.schedule import Schedule
from durable_debate.models.config import Attachment, DebateConfig, SeatConfig
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.fork import DebateInput, ForkOptions, ForkState
from durable_debate.models.messages import coded, in_field
from durable_debate.models.protocol import Protocol
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import OUTPUT_FIELDS, Turn
from durable_debate.models.usage import Usage
from durable_debate.models.values import MAX_ROUNDS
from durable_debate.planning.seating import MODERATOR

_EARLIER_DEBATE = "the earlier debate"
_FREE = {"attempts": 0, "execution_time_ms": 0, "prompt_ref": None, "reused": True, **dict(Usage())}
_FORMER_DEFAULTS = {"tier": "medium", "temperature": 0.7, "max_tokens": 2000, "timeout": 180}
"""Those of version 0.1.0, whose records do not say what was chosen."""


def forked(
    record: DebateRecord,
    protocol: Protocol,
    options: ForkOptions,
    origin: DebateRecord | None = None,
) -> DebateInput:
    """Returns the input of a fork. The records' texts must be whole, not previews.

    `origin` has the turns, if `record` is a fork that has not begun. What that fork was to change
    still holds, unless `options` change it again.
    """
    origin = origin or record
    intended_rounds = None if origin is record else record.config.rounds
    config = _changed(_reseated(record.config, protocol, options.replace), options)
    fork = ForkState(debate_id=record.debate_id, notes=_notes(origin, record))
    if protocol.is_review:
        if options.topic or options.choices or options.resolution or options.vote_rule:
            raise BadInputError(
                "a review has no question or vote to change. Try "
                + coded("ask", "`debate ask`")
                + "."
            )
        fork = _review_state(origin, fork, config)
        rounds = intended_rounds
        if rounds is None or options.rounds is not None:
            rounds = _review_rounds(origin, options)
        config = config.copy_with(rounds=rounds, resolution="voting")
    elif options.topic:
        earlier = Attachment(name=_EARLIER_DEBATE, text=_summary_for_follow_up(origin))
        config = config.copy_with(files=[*config.files, earlier])
    elif options.choices:
        raise BadInputError(
            in_field("choices", "only a follow-up question can have other choices.")
        )
    else:
        parent = _ParentDebate(origin, protocol, config)
        further = parent.further_rounds(options, intended_rounds)
        config = config.copy_with(
            rounds=record.config.rounds if further is None else parent.rounds + further,
            escalate=config.escalate and not parent.has_spared_a_replaced_seat,
        )
        fork = parent.added_to(fork, has_rounds_ahead=config.rounds > parent.rounds)
        fork = fork.copy_with(least_rounds=parent.rounds + bool(further))
    if origin.unset_options is None and _seated(config) == _seated(origin.config):
        models = {turn.seat: turn.model for turn, *_ in fork.closing if turn.model}
        fork = fork.copy_with(former_models=models)
    unset = set(unset_options_of(record)) - options.explicit_fields().keys()
    return DebateInput(**{k: v for k, v in config if k not in unset}, fork_state=fork)


def has_begun(record: DebateRecord) -> bool:
    """Whether a debate got further than the turns that it took over."""
    own = [turn for turn in record.turns if not turn.reused and turn.role != "person"]
    return record.status == "completed" or bool(own)


def is_follow_up(record: DebateRecord, parent: DebateRecord) -> bool:
    """Whether a fork asks a new question, and so takes over none of its parent's turns."""
    added = record.config.files[len(parent.config.files) :]
    return any(file.name == _EARLIER_DEBATE for file in added)


def _notes(origin: DebateRecord, record: DebateRecord) -> list[Turn]:
    """Returns what people said to a debate, and then to its fork that has not begun."""
    notes = [turn for turn in origin.turns if turn.role == "person"]
    known = {(note.text, note.to) for note in notes}
    later = [t for t in record.turns if t.role == "person" and (t.text, t.to) not in known]
    return [*notes, *(note.copy_with(number=len(origin.turns) + 1) for note in later)]


def for_estimate(config: DebateInput, options: ForkOptions) -> DebateInput:
    """Returns a fork's input without the ballots and checks that its options make stale."""
    assert config.fork_state
    closing = [
        call
        for call in config.fork_state.closing
        if not (options.files or {call[0].seat, call[0].agent} & options.replace.keys())
    ]
    return config.copy_with(fork_state=config.fork_state.copy_with(closing=closing))


def _review_state(record: DebateRecord, fork: ForkState, config: DebateConfig) -> ForkState:
    """Returns what a review's fork takes over. A check is reused only for the same findings."""
    reused = [
        [turn.copy_with(**_FREE) for turn in call]
        for call in map(_without_failed_repair, _calls(record.turns))
        if call[0].success and not (call[0].truncated or _was_unreadable(call))
    ]
    has_new_files = len(config.files) > len(record.config.files)
    found = [call for call in reused if call[0].claims is not None and not has_new_files]
    return fork.copy_with(speeches=found, closing=[call for call in reused if call not in found])


def _without_failed_repair(call: list[Turn]) -> list[Turn]:
    """Leaves out a repair that left a gap, so that the fork asks for it again."""
    turn, *repairs = call
    has_failed = turn.unread_findings or any(repair.claims is None for repair in repairs)
    return [turn] if turn.claims is not None and has_failed else call


def _review_rounds(record: DebateRecord, options: ForkOptions) -> int:
    held = max([1, *(turn.round for turn in record.turns if turn.checks is not None)]) - 1
    if options.rounds is None and (record.status != "completed" or record.error_message):
        return record.config.rounds
    return min(held + (1 if options.rounds is None else options.rounds), MAX_ROUNDS)


def unset_options_of(record: DebateRecord) -> list[str]:
    if record.unset_options is not None:
        return record.unset_options
    return [key for key, value in _FORMER_DEFAULTS.items() if getattr(record.config, key) == value]


def _seated(config: DebateConfig) -> list[SeatConfig]:
    return [*config.agents, *config.judges, *filter(None, [config.moderator])]


def _reseated(
    config: DebateConfig, protocol: Protocol, replace: Mapping[str, SeatConfig]
) -> DebateConfig:
    names = {name for seat in _seated(config) for name in (seat.name, seat.agent) if name}
    names.add(moderators_seat := protocol.seats.moderator or MODERATOR)
    if missing := next((name for name in replace if name not in names), None):
        raise BadInputError(in_field("replace", unknown("seat or agent", missing, names)))

    def replaced(seat: SeatConfig) -> SeatConfig:
        new = replace.get(seat.name or "") or replace.get(seat.agent)
        if not new:
            return seat
        changed = seat.copy_with(model=None).copy_with(**new.explicit_fields())
        return changed.copy_with(name=seat.name, perspective=seat.perspective)

    moderator = replace.get(moderators_seat) or (config.moderator and replaced(config.moderator))
    was_seated = config.agents and all(seat.perspective for seat in config.agents)
    return config.copy_with(
        agents=list(map(replaced, config.agents)),
        judges=list(map(replaced, config.judges)),
        moderator=moderator,
        perspectives=[] if was_seated else config.perspectives,
    )


def _changed(config: DebateConfig, options: ForkOptions) -> DebateConfig:
    implied: dict[str, Any] = {"review": False}
    if options.topic and (config.choices or options.choices):  # And the vote that came with them.
        implied |= {"choices": None, "resolution": None}
    if options.topic and options.choices:
        implied["output_schema"] = None
    if options.replace or options.resolution or options.vote_rule or options.moderator:
        implied["calibration"] = None  # It holds only for this panel's plain vote.
    if options.vote_rule:
        implied["resolution"] = "voting"
    elif options.moderator and config.resolution == "voting":
        implied["resolution"] = "moderator"
    said = {key: getattr(options, key) for key in options.explicit_fields() if key != "replace"}
    files = [*config.files, *options.files]
    config = config.copy_with(**implied | said).copy_with(files=files)
    return config.copy_with(
        vote_rule=config.vote_rule if config.resolution in ("voting", None) else "plurality",
        budget_tokens=config.budget_tokens or None,
        budget_usd=config.budget_usd or None,
    )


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
                in_field("rounds", f"{self.rounds} were held, and the limit is {MAX_ROUNDS}.")
            )
        return further

    def added_to(self, fork: ForkState, *, has_rounds_ahead: bool) -> ForkState:
        settled = self._phases[:-1] if self._is_unfinished() else self._phases
        settled_rounds = {round for _, round in settled}
        redone = self._speeches_to_redo(has_rounds_ahead)
        speeches, closing = [], []
        for call in _calls(self._record.turns):
            turn, reused = call[0], [part.copy_with(**_FREE) for part in call]
            if turn in redone:
                continue
            if any(self._follows(turn, speech) for speech in redone):
                closing += [reused] if turn.success and not _was_unreadable(call) else []
            elif turn.number <= self._last_speech or (turn.aside and turn.role == "debater"):
                is_past = (
                    turn.round in settled_rounds
                    if turn.aside
                    else (turn.stage, turn.round) in settled
                )
                # With only invalid objects to reuse, the fork would fail as its parent did.
                is_invalid = self._record.has_no_valid_object and turn.output is None
                speeches += [reused] if is_past or (turn.success and not is_invalid) else []
            elif turn.success and not _was_unreadable(call):
                closing.append(reused)
        if redone:
            settled = settled[: min(self._phases.index((t.stage, t.round)) for t in redone)]
        debaters = [turn for turn in self._spoken if turn.role == "debater"]
        retired = {turn.seat for turn in debaters if turn.error_kind == "permanent"}
        # If the debate came to no proper end, the cause may have been fixed since.
        stay_out = retired - self._replaced if self._ended_normally else ()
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


def _calls(turns: Sequence[Turn]) -> list[list[Turn]]:
    calls: list[list[Turn]] = []
    latest: dict[tuple[str, int], list[Turn]] = {}
    for turn in turns:
        if turn.stage == "repair":
            latest[turn.seat, turn.part].append(turn)
        elif turn.role != "person":
            latest[turn.seat, turn.part] = [turn]
            calls.append(latest[turn.seat, turn.part])
    return calls


def _was_unreadable(call: list[Turn]) -> bool:
    """Whether a call gave no output, even after its repair."""
    turn, *repairs = call
    return bool(repairs) and all(getattr(turn, field) is None for field in OUTPUT_FIELDS)
