"""Stores the codes of a model's errors and notices beside their plain text."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import ModelWrapValidatorHandler, computed_field, model_validator

from durable_debate.models.frozen import Frozen
from durable_debate.models.messages import Message, dump_phrases, load_phrases, phrases_of
from durable_debate.models.released_wording import released_phrases

_FIELDS = ("error_message", "message", "notices", "skipped")
"""The fields that hold a message, a list of them, or a dictionary with them as its values."""


class HasMessages(Frozen):
    """A model whose messages keep their codes when it is validated, sent or stored."""

    @computed_field(repr=False)  # type: ignore[prop-decorator]
    @property
    def message_codes(self) -> dict[str, list[dict[str, Any]]] | None:
        """The coded phrases of each error or notice, under its text. Null if none is needed."""
        # A worker of 0.2.0 refuses a review's scope with this key, but is never sent a null.
        messages = list(_messages_in(vars(self)))
        if all(phrases_of(text) == released_phrases(text) for text in messages):
            return None
        return {text: dump_phrases(text) for text in messages if phrases_of(text)}

    @model_validator(mode="wrap")
    @classmethod
    def _keeps_the_codes(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Puts the codes back after validation, which turns every message into plain text."""
        if not isinstance(given, dict):
            return validate(given)
        given = dict(given)
        stored = given.pop("message_codes", None)
        codes = {text: dump_phrases(text) for text in _messages_in(given) if phrases_of(text)}
        codes |= stored if isinstance(stored, dict) else {}

        def restored(text: str) -> str:
            if text in codes:
                return load_phrases(text, codes[text])
            released = released_phrases(text) if stored is None else ()
            return Message.of(text, released) if released else text

        model = validate(given)
        fields = vars(model)
        for name in _FIELDS:
            match fields.get(name):
                case str(text):
                    fields[name] = restored(text)
                case list(texts):
                    fields[name] = [restored(text) for text in texts]
                case dict(texts):
                    fields[name] = {key: restored(text) for key, text in texts.items()}
        return model


def _messages_in(fields: Mapping[str, Any]) -> Iterator[str]:
    for name in _FIELDS:
        match fields.get(name):
            case str(text):
                yield text
            case list(texts):
                yield from texts
            case dict(texts):
                yield from texts.values()
