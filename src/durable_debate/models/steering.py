"""What a person can do to a debate while it runs."""

from typing import Any, Literal, Self

from pydantic import model_validator

from durable_debate.models.frozen import Strict
from durable_debate.models.values import Name, check_size

MAX_SAID_BYTES = 50_000
"""In all of one debate, because every later prompt holds it."""

Hold = Literal["paused", "review"]


class Note(Strict):
    """Evidence or a challenge from a person. A plain string stands for one to all seats."""

    text: str
    to: Name | None = None
    """The one seat that is shown it, besides the moderator. Default: all."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text.strip():
            raise ValueError("the text is empty")
        check_size("the text", self.text, MAX_SAID_BYTES)
        return self
