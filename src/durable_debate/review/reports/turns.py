"""A reviewer's turn, as a transcript shows it."""

from durable_debate.models.linked_text import joined
from durable_debate.models.proof import WrittenTest
from durable_debate.models.text import code_span, shorten, trimmed
from durable_debate.models.turn import Turn
from durable_debate.reports.markdown_text import fenced
from durable_debate.reports.words import speech, with_quotes
from durable_debate.review.reports.words import entries, remarks


def reviewer_text(turn: Turn) -> str:
    """Returns the reply with its findings, checks or tests in the place of their JSON."""
    paragraphs = [speech(said, [], turn.citations) for said in remarks(turn)]
    for line, explanation in entries(turn):
        reason = with_quotes(trimmed(explanation), turn.citations)
        paragraphs.append(joined(filter(None, [line, reason]), "\n" * (1 + reason[:1].isspace())))
    for id, test in (turn.review.tests or {}).items():
        paragraphs += _test(id, test)
    return joined(filter(None, paragraphs), "\n\n")


def _test(id: str, test: WrittenTest) -> list[str]:
    paragraphs = [f"The command that tests {id}:", fenced(test.command)]
    for path, text in test.files.items():
        paragraphs.append(f"Its file {code_span(shorten(path, 500))}{':' if text else '.'}")
        paragraphs += [fenced(text.removesuffix("\n"))] if text else []
    return paragraphs
