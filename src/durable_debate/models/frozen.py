"""The two kinds of model: what people write, and what the program writes."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from durable_debate import models
from durable_debate.models.errors import advice


class Frozen(BaseModel):
    """Written by the program. Unknown keys are ignored, so old code reads new payloads."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, use_attribute_docstrings=models.described
    )

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.model_copy(update=changes)


class Strict(Frozen):
    """Written by people. An unknown key is a typo, and so an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, value: Any) -> Any:
        for key in value if isinstance(value, dict) else ():
            if key not in cls.model_fields:
                shown = str(key).encode(errors="backslashreplace").decode()
                context = {"key": shown, "advice": advice(shown, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'. {advice}", context)
        return value

    def given(self) -> dict[str, Any]:
        """The keys that were spelled out, without the defaults."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
