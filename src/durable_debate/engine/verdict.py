"""Turns a transcript into a verdict that says no more than the seats did."""

import re
from collections.abc import Sequence
from statistics import fmean

from durable_debate.engine.amendments import Adoption, adoption_of
from durable_debate.engine.calibration import model_mismatch, weighted_vote
from durable_debate.engine.fields import FieldTally, answer_of
from durable_debate.engine.prose import expand_labels, prose
from durable_debate.engine.summary import HEADLINE_CHARS, headline_of, reservations
from durable_debate.engine.transcript import Transcript
from durable_debate.engine.voting import Tally, leaders, tally
from durable_debate.models.calibration import Calibration
from durable_debate.models.plan import Seat
from durable_debate.models.record import Position, Reservation, Standings, Verdict
from durable_debate.models.schema import NO_VALID_OBJECT
from durable_debate.models.stored_text import StoredText
from durable_debate.models.text import shorten
from durable_debate.models.turn import Turn
from durable_debate.models.values import BALLOT_RULES, Resolution


def state_of(transcript: Transcript) -> Verdict:
    """Returns where a debate stands, with nothing decided."""
    framings = [turn for turn in transcript.remarks if turn.role == "moderator"]
    framing = StoredText(**framings[0].model_dump()) if framings else None
    if transcript.plan.sides:
        sides = _sides(transcript)
        return Verdict(
            framing=framing, positions=sides, degraded=len(sides) < len(transcript.plan.seats)
        )
    if not transcript.rounds:
        return Verdict(framing=framing)
    standings = [transcript.standings(round) for round in range(len(transcript.rounds))]
    return Verdict(
        outcome=standings[-1].outcome,
        consensus_reached=standings[-1].outcome == "consensus",
        degraded=bool(standings[-1].silent),
        votes=_vote_counts(standings[-1]),
        opening_votes=_vote_counts(standings[0]),
        positions=transcript.positions(),
        standings=standings,
        proposals=transcript.labelled,
        framing=framing,
        judging=transcript.judging,
        fields=transcript.field_tally.votes if transcript.field_tally else {},
    )


def verdict_of(transcript: Transcript) -> Verdict:
    """Returns the verdict of a debate that has run its course."""
    tally = transcript.field_tally
    verdict = _typed(transcript, tally) if tally else _decided(transcript)
    amendments, missing = reservations(transcript)
    verdict = verdict.copy_with(
        headline=headline_of(verdict, transcript), amendments=amendments, missing=missing
    )
    closing = transcript.conclusion
    if closing and closing.answer and verdict.standings and not tally:
        return _with_amendments_weighed(verdict, closing, transcript)
    return verdict


def _with_amendments_weighed(verdict: Verdict, closing: Turn, transcript: Transcript) -> Verdict:
    """Keeps a moderator's verdict and its answer from saying different things about amendments."""
    adoption = adoption_of(transcript)
    if adoption and adoption.amendment and not closing.amendment:
        adopted = Reservation(seat=closing.seat, answer=verdict.answer, text=adoption.amendment)
        verdict = verdict.copy_with(amendments=[*verdict.amendments, adopted])
    # A choice, a number or a plain "yes" is what programs compare, and it leads the headline.
    if transcript.plan.options.choices or len(str(verdict.answer).split()) == 1:
        return verdict
    if adoption:
        return _with_adopted_answer(adoption, verdict)
    if conditions := [each for each in verdict.amendments if each.answer == verdict.answer]:
        # The moderator's own sentence may follow an amendment, and so contradict the answer.
        last = conditions[-1]
        headline = f"{verdict.answer}; {last.seat} asked for an amendment: {last.text}"
        return verdict.copy_with(headline=shorten(headline, HEADLINE_CHARS))
    return verdict


def _with_adopted_answer(adoption: Adoption, verdict: Verdict) -> Verdict:
    """Returns the verdict for an amended proposal. Those who backed it unamended now dissent."""
    last = verdict.standings[-1]
    backers = [position for position in _voters(verdict) if position.seat in adoption.backers]
    others = [len(set(seats) - set(adoption.backers)) for seats in last.backers.values()]
    seats = sum(map(len, last.backers.values())) + len(last.silent)
    return verdict.copy_with(
        answer=adoption.answer,
        confidence=round(len(backers) / seats, 4),
        overruled=len(backers) < max(others, default=0),
        dissent=[p for p in verdict.positions if p.seat not in adoption.backers],
        winning_argument=next((p.arguments[0] for p in backers if p.arguments), None),
    )


def _typed(transcript: Transcript, tally: FieldTally) -> Verdict:
    """Returns a typed result. The vote sets its values, and whoever holds them gives its text."""
    state, closing = state_of(transcript), transcript.conclusion
    closing = closing if closing and closing.output is not None else None
    author = closing or tally.holder
    if (output := tally.output(author)) is None:
        why = "No seat, and no moderator, gave an object with the values that won."
        if not tally.is_decided:
            tied = " and ".join(f"`{name}`" for name in tally.tied if name in tally.spec.required)
            why = f"It is a tie on {tied}." if tally.has_objects else NO_VALID_OBJECT
        return _with_answer(None, state).copy_with(decided_by="voting", final_position=why)
    answer = answer_of(tally.winners, tally.spec)
    verdict = _with_answer(answer, state).copy_with(output=output, overruled=False)
    if not author:
        return verdict.copy_with(decided_by="voting", final_position=answer)
    return verdict.copy_with(
        decided_by=transcript.plan.options.resolution if closing else "voting",
        final_position=prose(author.text) or answer,
        final_position_ref=author.text_ref,
    )


def _decided(transcript: Transcript) -> Verdict:
    state, closing = state_of(transcript), transcript.conclusion
    resolution = transcript.plan.options.resolution
    if closing and closing.success and not transcript.plan.protocol.stages[-1].stance:
        # It was asked for a text and shown no labels, so the text is passed on as it is.
        return (_elected(leaders(state.votes), state) if state.standings else state).copy_with(
            decided_by=resolution, final_position=closing.text, final_position_ref=closing.text_ref
        )
    if not state.standings:
        verdict = _without_a_vote(state, closing, resolution)
        if closing:
            side = _side_named(closing.conclusion.winner or closing.answer, transcript.plan.seats)
            verdict = verdict.copy_with(winning_side=side)
    elif closing and closing.answer:
        verdict = _with_answer(transcript.proposals.of(closing.answer).text, state).copy_with(
            decided_by=resolution,
            final_position=closing.text,
            final_position_ref=closing.text_ref,
        )
        if not verdict.winning_argument and closing.arguments:
            verdict = verdict.copy_with(winning_argument=closing.arguments[0])
    elif (calibration := transcript.plan.calibration) and not transcript.standby_voted:
        verdict = _weighted(calibration, transcript, state)
    elif resolution == "voting" and (best := _best_drafts(state)):
        verdict = _elected(list(best), state).copy_with(decided_by="voting")
        if len(best) == 1:
            (draft,) = best.values()
            verdict = verdict.copy_with(
                final_position=draft.text, final_position_ref=draft.text_ref
            )
    elif resolution == "voting" and (vote := _vote(transcript, state)):
        verdict = _elected(vote.winners, state).copy_with(decided_by="voting", votes=vote.scores)
    else:
        verdict = _fallback(state)
    return verdict.copy_with(
        final_position=expand_labels(verdict.final_position, state.proposals)
        or verdict.answer
        or "",
        winning_argument=expand_labels(verdict.winning_argument or "", state.proposals) or None,
    )


def _sides(transcript: Transcript) -> list[Position]:
    """Returns the sides' positions. A side states no answer, so its perspective stands for one."""
    return [
        Position(**turn.model_dump() | {"answer": seat.viewpoint})
        for seat in transcript.plan.seats
        for turn in transcript.spoken_by(seat.name)[-1:]
    ]


def _without_a_vote(state: Verdict, closing: Turn | None, resolution: Resolution | None) -> Verdict:
    """Returns the verdict where no position leads: the conclusion, else the cases themselves."""
    if closing and closing.success:
        return state.copy_with(
            answer=closing.answer,
            decided_by=resolution,
            final_position=closing.text,
            final_position_ref=closing.text_ref,
            winning_argument=next(iter(closing.arguments), None),
        )
    cases = [f"- {side.seat}: {' '.join(side.arguments)}" for side in state.positions]
    text = "\n".join(["Composed from the seats' last turns, for lack of a ruling.", "", *cases])
    return state.copy_with(decided_by="fallback", final_position=text)


def _side_named(said: str | None, seats: Sequence[Seat]) -> str | None:
    """Returns the one seat that some words are the name or the perspective of."""

    def name_in(text: str) -> set[str]:
        return set(re.findall(r"[^\W_]+", text.casefold())) - {"the", "side", "chair", "wins"}

    named = name_in((said or "").partition("(")[0])
    meant = [
        seat.name
        for seat in seats
        if named and named in map(name_in, (seat.name, seat.viewpoint, seat.perspective or ""))
    ]
    return meant[0] if len(meant) == 1 else None


def _vote_counts(standings: Standings) -> dict[str, float]:
    return {answer: len(seats) for answer, seats in standings.backers.items()}


def _voters(state: Verdict) -> list[Position]:
    return [position for position in state.positions if position.round == state.standings[-1].round]


def _surest_backer(answer: str | None, state: Verdict) -> Position | None:
    backers = [position for position in _voters(state) if position.backs == answer]
    return max(backers, key=lambda position: position.stated_confidence or 0, default=None)


def _with_answer(answer: str | None, state: Verdict) -> Verdict:
    """Returns the verdict for an answer, with its confidence, dissent and winning argument."""
    last, surest = state.standings[-1], _surest_backer(answer, state)
    counts = _vote_counts(last)
    return state.copy_with(
        answer=answer,
        confidence=round(
            counts.get(answer or "", 0) / (sum(counts.values()) + len(last.silent)), 4
        ),
        overruled=bool(answer and counts) and answer not in leaders(counts),
        dissent=[position for position in state.positions if position.backs != answer],
        winning_argument=surest.arguments[0] if surest and surest.arguments else None,
    )


def _best_drafts(state: Verdict) -> dict[str, Position]:
    """Returns the judges' first place, by answer. Where there are judges, theirs is the vote."""
    first = state.judging.condorcet[0] if state.judging else []
    return {position.backs: position for position in state.positions if position.seat in first}


def _vote(transcript: Transcript, state: Verdict) -> Tally | None:
    """Counts the vote. Returns None when the rule needs ballots, and too few were cast."""
    options, voters = transcript.plan.options, transcript.ballots
    if voters is None:
        scores = _weighed(_voters(state)) if options.vote_rule == "confidence" else state.votes
        return Tally(leaders(scores), scores)
    if len(voters) < options.quorum:
        return None
    ballots = [turn.ranking or [] for turns in voters for turn in turns]
    candidates = options.choices or list(dict.fromkeys(p.backs for p in state.positions))
    vote = tally(ballots, candidates=candidates, rule=BALLOT_RULES[options.vote_rule])
    asked = len(ballots) / len(voters) if options.vote_rule == "borda" else 1
    ranked = sorted(vote.scores.items(), key=lambda item: -item[1])
    return Tally(vote.winners, {answer: round(score / asked, 4) for answer, score in ranked})


def _weighed(voters: Sequence[Position]) -> dict[str, float]:
    """Sums confidence by answer. An estimated one counts as the average, so it decides nothing."""
    stated = [voter.stated_confidence for voter in voters]
    average = fmean([weight for weight in stated if weight is not None] or [1])
    totals: dict[str, float] = {}
    for voter, weight in zip(voters, stated, strict=True):
        totals[voter.backs] = totals.get(voter.backs, 0) + (average if weight is None else weight)
    return {a: round(total, 4) for a, total in sorted(totals.items(), key=lambda item: -item[1])}


def _weighted(calibration: Calibration, transcript: Transcript, state: Verdict) -> Verdict:
    choices = len(transcript.plan.options.choices or ())
    vote = weighted_vote(calibration, transcript.answers_of(transcript.rounds[-1]), choices)
    return _elected(leaders(vote.scores), state).copy_with(
        decided_by="voting",
        votes=vote.scores,
        probability=None if why_no_probability(transcript) else vote.probability,
    )


def why_no_probability(transcript: Transcript) -> str:
    """Returns why a debate's calibration gives its verdict no probability, or an empty text."""
    if not (transcript.plan.calibration and transcript.rounds):
        return ""
    if transcript.standby_voted:
        return "it has no weight for a standby, so each seat had one vote"
    if transcript.rounds[1:]:
        return "it holds for opening answers, and the seats have since heard each other"
    models = {turn.seat: turn.model for turn in transcript.rounds[0] if turn.success}
    return model_mismatch(transcript.plan.calibration, models)


def _elected(winners: Sequence[str], state: Verdict) -> Verdict:
    if not winners:
        return _with_answer(None, state).copy_with(
            final_position="No seat stated an answer in the last round."
        )
    if len(winners) > 1:
        tied = " and ".join(f"“{answer}”" for answer in winners)
        return _with_answer(None, state).copy_with(final_position=f"It is a tie between {tied}.")
    verdict = _with_answer(winners[0], state)
    if surest := _surest_backer(winners[0], state):
        return verdict.copy_with(final_position=surest.text, final_position_ref=surest.text_ref)
    return verdict.copy_with(final_position=f"The ballots put “{winners[0]}” first.")


def _fallback(state: Verdict) -> Verdict:
    verdict = _elected(list(_best_drafts(state)) or leaders(state.votes), state)
    body = verdict.final_position
    if verdict.answer:
        backers = [position for position in _voters(state) if position.backs == verdict.answer]
        points = dict.fromkeys(f"- {point}" for backer in backers for point in backer.arguments)
        whose = "The judges' choice" if state.judging else "The leading position"
        body = "\n".join([f"{whose} is “{verdict.answer}”.", "", *points]).strip()
    return verdict.copy_with(
        decided_by="fallback",
        final_position=f"Composed from the seats' last positions, for lack of a ruling. {body}",
        final_position_ref=None,
    )
