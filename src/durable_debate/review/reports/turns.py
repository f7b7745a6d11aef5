"""A reviewer's turn, as a transcript shows it."""

from durable_debate.models.linked_text import joined
from durable_debate.models.text import trimmed
from durable_debate.models.turn import Turn
from durable_debate.reports.words import speech, with_quotes
from durable_debate.review.reports.words import entries, remarks


def reviewer_text(turn: Turn) -> str:
    """Returns the reply with its findings or checks in the place of their JSON."""
    paragraphs = [speech(said, [], turn.citations) for said in remarks(turn)]
    for line, explanation in entries(turn):
        reason = with_quotes(trimmed(explanation), turn.citations)
        paragraphs.append(joined(filter(None, [line, reason]), "\n" * (1 + reason[:1].isspace())))
    return joined(filter(None, paragraphs), "\n\n")
