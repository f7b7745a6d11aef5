"""The two kinds of model: what people write, and what the program writes."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Written by the program. Unknown keys are ignored, so old code reads new payloads."""

    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.model_copy(update=changes)


class Strict(Frozen):
    """Written by people. An unknown key is a typo, and so an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        """The keys that were spelled out, without the defaults."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
