"""From a closed debate's record, and what is to change, to the input of its fork."""

from collections.abc import Sequence
from typing import Any

from durable_debate.models.config import Attachment, DebateConfig, SeatConfig
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.fork import DebateInput, ForkOptions, Heritage
from durable_debate.models.protocol import Protocol
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn, Usage
from durable_debate.models.values import MAX_ROUNDS
from durable_debate.rules.labels import for_people

_FREE = {"attempts": 0, "execution_time_ms": 0, "prompt_ref": None, "reused": True, **dict(Usage())}


def forked(record: DebateRecord, protocol: Protocol, options: ForkOptions) -> DebateInput:
    """Takes a record whose texts are whole."""
    config = _changed(record.config, options)
    if options.topic:
        config["files"].append(Attachment(name="the earlier debate", text=_ending(record)))
        return DebateInput(**config, heritage=Heritage(debate_id=record.debate_id))
    if options.choices:
        raise BadInputError("choices: only a follow-up question can have other choices.")
    past = _Past(record, protocol, options, [*config["agents"], *config["judges"]])
    further = past.further_rounds()
    if further is not None:
        config["rounds"] = past.rounds + further
    return DebateInput(**config, heritage=past.heritage(past.rounds + bool(further)))


def _changed(config: DebateConfig, options: ForkOptions) -> dict[str, Any]:
    changes = {key: getattr(options, key) for key in options.given() if key != "replace"}
    kept = dict(config) | {"perspectives": [], "review": False}
    if any(seat.perspective is None for seat in config.agents):  # It was never seated.
        kept["perspectives"] = config.perspectives
    if options.topic:  # The old question's choices, and the vote that came with them, are gone.
        kept |= {"choices": None, "resolution": None} if config.choices or options.choices else {}
    else:
        changes.pop("rounds", None)
    if options.vote_rule or options.resolution:
        kept |= {"resolution": "voting", "vote_rule": "plurality"}
    known = [*config.agents, *config.judges, *filter(None, [config.moderator])]
    names = {name for seat in known for name in (seat.name, seat.agent) if name}
    if stranger := next((name for name in options.replace if name not in names), None):
        raise BadInputError(f"replace: {unknown('seat or agent', stranger, names)}")

    def replaced(seat: SeatConfig) -> SeatConfig:
        new = options.replace.get(seat.name or "") or options.replace.get(seat.agent)
        own = {"name": seat.name, "perspective": seat.perspective}
        return seat.but(**{"model": None} | new.given() | own) if new else seat

    return kept | {
        "agents": [replaced(seat) for seat in config.agents],
        "judges": [replaced(seat) for seat in config.judges],
        "moderator": config.moderator and replaced(config.moderator),
        **changes,
        "files": [*config.files, *options.files],
    }


def _ending(record: DebateRecord) -> str:
    """What the seats of a follow-up question need to know."""
    parts = [f"The question was: {record.topic.text}"]
    parts += [f"Its asker added: {turn.text}" for turn in record.turns if turn.role == "person"]
    last = {t.seat: t for t in record.turns if t.success and not (t.aside or t.ranking or t.scores)}
    for turn in last.values():
        if turn.role == "debater":
            answer = f", answering “{turn.answer}”" if turn.answer else ""
            parts.append(
                f"{turn.seat} last said{answer}: {for_people(turn.text, record.proposals)}"
            )
    if record.status == "completed":
        parts.append(f"The verdict: {record.answer or 'no answer won'}\n{record.final_position}")
    return "\n\n".join(parts)


class _Past:
    """A record's calls, sorted into those that stand and those that are to be made again."""

    def __init__(
        self,
        record: DebateRecord,
        protocol: Protocol,
        options: ForkOptions,
        seats: list[SeatConfig],
    ) -> None:
        self._record, self._protocol, self._options = record, protocol, options
        before = [*record.config.agents, *record.config.judges]
        self._replaced = {old.name for old, new in zip(before, seats, strict=True) if old != new}
        self._calls = _calls(record.turns)
        stages = {s.name: s.kind for s in protocol.stages if s.kind in ("speak", "rounds")}
        self._spoken = [t for t in record.turns if t.stage in stages and not t.aside]
        self._phases = list(dict.fromkeys((turn.stage, turn.round) for turn in self._spoken))
        self.rounds = sum(stages[stage] == "rounds" for stage, _ in self._phases)
        self._end = max((turn.number for turn in self._spoken), default=0)
        self._ran_its_course = record.stop_reason in ("consensus", "rounds")

    def further_rounds(self) -> int | None:
        """None: as many as the debate was to have."""
        asked, name = self._options.rounds, self._protocol.name
        if asked is None and self._is_unfinished():
            return None
        if asked is None:
            closes_anew = self._closes_anew or self._options.vote_rule or self._record.error_message
            asked = 0 if closes_anew or self._record.status != "completed" else 1
        if asked and not self._protocol.has("rounds"):
            raise BadInputError(
                f"{name} has no rounds to add. Ask a follow-up question, or change the resolution."
            )
        if self.rounds + asked > MAX_ROUNDS:
            raise BadInputError(f"rounds: {self.rounds} were held, and the limit is {MAX_ROUNDS}.")
        return asked

    def heritage(self, least_rounds: int) -> Heritage:
        settled = self._phases[:-1] if self._is_unfinished() else self._phases
        speeches, closing = [], []
        for call in self._calls:
            turn = call[0]
            if turn.number <= self._end or (turn.aside and turn.role == "debater"):
                if turn.success or (turn.stage, turn.round) in settled:
                    speeches.append([self._reused(part) for part in call])
            elif turn.success and self._still_holds(turn):
                closing.append([self._reused(part) for part in call])
        return Heritage(
            debate_id=self._record.debate_id,
            speeches=speeches,
            closing=closing,
            notes=[turn for turn in self._record.turns if turn.role == "person"],
            settled=settled,
            least_rounds=least_rounds,
        )

    @property
    def _closes_anew(self) -> bool:
        return bool(self._options.resolution or self._options.moderator)

    def _is_unfinished(self) -> bool:
        """Whether the seats that were not heard in the last phase are asked now."""
        last = [turn for turn in self._spoken if (turn.stage, turn.round) == self._phases[-1]]
        heard = {turn.seat for turn in last if turn.success}
        silent = {seat.name for seat in self._record.config.agents} - heard
        went_on = any(c[0].number > self._end and not c[0].aside for c in self._calls)
        cut_short = self._record.stop_reason in ("budget", "deadline")
        return cut_short or not (self._ran_its_course or went_on) or bool(silent & self._replaced)

    def _still_holds(self, turn: Turn) -> bool:
        """Ballots are kept for another rule. A conclusion is not, for another moderator."""
        stage = self._protocol.stages[-1]
        concludes = stage.kind == "conclude" and turn.title == stage.heading(turn.round)
        unread = not (turn.aside or turn.answer or turn.ranking or turn.scores) and stage.stance
        changed = self._closes_anew or self._options.files
        return not (
            unread or (concludes and changed) or (turn.scores and turn.seat in self._replaced)
        )

    def _reused(self, turn: Turn) -> Turn:
        """A seat that was retired gets another chance, if there is reason to hope."""
        stays_out = self._ran_its_course and turn.seat not in self._replaced
        kind = turn.error_kind if stays_out or turn.success else "transient"
        return turn.but(**_FREE, error_kind=kind)


def _calls(turns: Sequence[Turn]) -> list[list[Turn]]:
    calls: list[list[Turn]] = []
    latest: dict[str, list[Turn]] = {}
    for turn in turns:
        if turn.stage == "repair":
            latest[turn.seat].append(turn)
        elif turn.role != "person":
            latest[turn.seat] = [turn]
            calls.append(latest[turn.seat])
    return calls
