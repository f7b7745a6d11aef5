"""What a stage can ask for: its part of the prompt, its schema and its parser."""

from typing import Any

from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.parsing.arguments import first_sentence, key_arguments
from durable_debate.parsing.reply import readable

Schema = dict[str, Any]
SMALL_ARGUMENT_CHARS, _SMALL_PART_CHARS, SMALL_ANSWER_CHARS = 320, 200, 140
_SMALL_LEAST_CHARS = 40
"""Without a minimum, a small model makes one word its whole argument."""


class Output:
    """The base reply format: free prose, with no closing answer. Subclasses add to it."""

    is_prose = True
    """Whether most of the reply is an argument, which a word limit applies to."""
    has_schema = True
    is_json = False
    """Whether the reply always ends in JSON. Any agent that can enforce the schema is sent it."""
    analysis_topic = ""
    """What a reply is to work out before its results, if it `has_analysis`."""
    reads_cut_replies = False
    """Whether all of a reply that was cut short is read, and not only its closing lines."""
    asks_for_quote_tags = True
    """Whether the prompt asks for quotes from files in `<quote>` tags."""
    peers: str | None = None
    """What the prompt calls the seats, if they are not debaters."""
    listing_template: str | None = None
    """A template that the prompt has in place of the list of proposals."""
    repair_template: str | None = None
    """A template that tells a repair more about what was wrong."""

    def __init__(self, request: TurnRequest) -> None:
        self.request, self.small = request, request.seat.small

    @property
    def listing(self) -> str | None:
        """What the prompt lists, such as `choices` or `proposals`."""
        return "proposals" if self.request.proposals else None

    @property
    def has_analysis(self) -> bool:
        """Whether the schema starts with a free text, which nothing is read from.

        Without this field, a model that has no thinking mode would have nowhere to reason.
        """
        return self.is_json and not self.is_prose and not self.small

    def text_form(self) -> str:
        """Returns the end of the prompt, which says what the reply has to end with."""
        return ""

    def json_form(self) -> str:
        """Returns the same for an agent that enforces `schema`."""
        return "" if self.request.required_sections else '"argument" is what you have to say.\n'

    def schema(self) -> Schema:
        analysis = {"analysis": {"type": "string"}} if self.has_analysis else {}
        return object_of(analysis | self._fields())

    def text_of(self, reply: str) -> str:
        """Returns what the turn keeps as its text."""
        return readable(reply)

    def read(self, turn: Turn, reply: str) -> Turn:
        """Returns the turn with what the reply states."""
        is_rebuttal = self.request.rebuts and not self.small
        lead = first_sentence(turn.text) if self.request.seat.role == "moderator" else None
        arguments = key_arguments(turn.text, rebuttal=is_rebuttal)
        return turn.copy_with(arguments=arguments).with_headline(turn.conclusion.headline or lead)

    def _fields(self) -> dict[str, Schema]:
        fields = {
            part.key: self._text(_SMALL_PART_CHARS) for part in self.request.required_sections
        }
        fields = fields or {"argument": self._text(SMALL_ARGUMENT_CHARS)}
        return fields | {offer.key: {"type": "string"} for offer in self.request.interjections}

    def _text(self, small_limit: int, least: int = _SMALL_LEAST_CHARS) -> Schema:
        limits = {"minLength": least, "maxLength": small_limit} if self.small else {}
        return {"type": "string", **limits}

    def _one_proposal(self) -> Schema:
        """Returns the schema of one proposal. A small model confuses labels, so it gets texts."""
        by_text = self.small or self.request.closed
        names = [p.text if by_text else p.label for p in self.request.proposals]
        return {"type": "string", "enum": names}


def object_of(fields: dict[str, Schema]) -> Schema:
    strict = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **strict}
