"""Tells whether the moderator's conclusion adopts an amendment that a seat asked for."""

import re
from dataclasses import dataclass
from itertools import chain

from durable_debate.engine.answers import folded
from durable_debate.engine.transcript import Transcript
from durable_debate.models.turn import Turn

_REJECTS = re.compile(r"\b(?:reject|declin|refus|dismiss|overrul|despite|amendment)")
"""Words of a sentence that may mention an amendment only to turn it down."""


@dataclass(frozen=True)
class Adoption:
    answer: str
    """The proposal as the moderator changed it."""
    amendment: str | None
    """The change alone. None if the moderator only put the whole answer in new words."""
    backers: list[str]
    """The seats whose last stance asked for the change."""


def adoption_of(transcript: Transcript) -> Adoption | None:
    """Returns how the moderator changed the proposal that it upheld, if a seat had amended it.

    The moderator is asked to repeat an adopted amendment on its own `AMENDMENT:` line. Some only
    write it into their ruling's sentence, or give the answer in new words, so those count too.
    """
    closing, proposals = transcript.conclusion, transcript.proposals
    if not (closing and closing.answer):
        return None
    proposal = proposals.of(closing.answer)

    def amends_it(turn: Turn) -> bool:
        return bool(turn.amendment and turn.answer and proposals.of(turn.answer) == proposal)

    if not any(map(amends_it, chain(*transcript.rounds))):
        return None
    asked = {t.seat: str(t.amendment) for t in transcript.last_stances() if amends_it(t)}

    def repeated_in(text: str) -> list[str]:
        return [seat for seat, amendment in asked.items() if _has_phrase(text, amendment)]

    if stated := closing.amendment:
        answer = f"{proposal.text}, with the amendment: {stated}"
        return Adoption(answer, stated, repeated_in(stated) or list(asked))
    sentence = closing.conclusion.headline or ""
    if (backers := repeated_in(sentence)) and not _REJECTS.search(sentence.casefold()):
        return Adoption(sentence, asked[backers[0]], backers)
    if asked and proposals.is_reworded(closing.answer):
        return Adoption(closing.answer, None, list(asked))
    return None


def _has_phrase(text: str, phrase: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(folded(phrase))}(?!\w)", folded(text)))
