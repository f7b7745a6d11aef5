"""Gives codes to the messages of versions 0.1.0 and 0.2.0 on which a result depends.

Those versions stored only the English, in records and in the histories of open debates. These are
frozen copies of their sentences: never change one, even when today's message is reworded.
"""

from durable_debate.models.messages import Code, Phrase

_LEFT_OUT: dict[str, Code] = {
    "matches --exclude": "excluded",
    "is generated": "generated",
    "is stored through a git filter, such as LFS": "filtered",
    "is binary": "binary",
    "is binary, not text or a PDF": "binary",
    "is deleted, and may have held secrets": "deleted_secret",
    "may hold secrets": "secret",
}
_CANCELLED = "the debate was cancelled."


def released_phrases(text: str) -> tuple[Phrase, ...]:
    """Returns the coded phrases of a message that was stored without any."""
    if code := _LEFT_OUT.get(text):
        return (Phrase(0, len(text), code, {}),)
    if text.endswith(_CANCELLED):
        return (Phrase(len(text) - len(_CANCELLED), len(text), "cancelled", {}),)
    return ()
