"""The two kinds of model: what people write, and what the program writes."""

import ast
import inspect
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from durable_debate.models.errors import advice

T = TypeVar("T")

_lenient = ContextVar("lenient", default=False)


def _leniently(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    token = _lenient.set(True)
    try:
        return validate(value)
    finally:
        _lenient.reset(token)


Lenient = Annotated[T, WrapValidator(_leniently)]
"""A person's input within a payload or a record, where a later version's keys are ignored."""


def stored_as(key: str) -> Any:
    """Annotates a field that payloads and records have under another key than its name."""
    return Field(validation_alias=key, serialization_alias=key)


@cache
def field_descriptions(model: type[BaseModel]) -> dict[str, str]:
    """Returns the docstrings of a model's fields.

    Pydantic's `use_attribute_docstrings` reads them at import, a tenth of a command's start.
    """
    found = {}
    for owner in reversed([base for base in model.__mro__ if issubclass(base, Frozen)]):
        with suppress(OSError, TypeError):  # It has no source.
            (definition,) = ast.parse(dedent(inspect.getsource(owner))).body
            for pair in pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = inspect.cleandoc(text)
    return found


def _describe(schema: dict[str, Any], model: type[BaseModel]) -> None:
    for name, description in field_descriptions(model).items():
        field = model.model_fields.get(name)
        key = (field and field.serialization_alias) or name
        schema.get("properties", {}).get(key, {}).setdefault("description", description)


@cache
def _keys_of(model: type[BaseModel]) -> set[str]:
    stored = (field.serialization_alias for field in model.model_fields.values())
    return {*model.model_fields, *filter(None, stored)}


class Frozen(BaseModel):
    """Written by the program. Unknown keys are ignored, so old code reads new payloads."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        json_schema_extra=_describe,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def model_post_init(self, context: Any, /) -> None:
        """Builds the class's own serializer, which a parent model or a `TypeAdapter` leaves out.

        Pydantic 2.12's `to_json`, with which Temporal writes payloads, fails without it.
        """
        if not self.__pydantic_complete__:
            self.model_rebuild()

    def copy_with(self, **changes: Any) -> Self:
        """Returns a copy with some fields changed.

        The values are not validated. mypy checks them, through `.ci/check_copy_with.py`.
        """
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
        return self.model_copy(update=changes)


class Strict(Frozen):
    """Written by people. An unknown key is a typo, and so an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, value: Any) -> Any:
        known = _keys_of(cls)
        if _lenient.get() and isinstance(value, dict):
            return {key: item for key, item in value.items() if key in known}
        for key in value if isinstance(value, dict) else ():
            if key not in known:
                shown = str(key).encode(errors="backslashreplace").decode()
                context = {"key": shown, "advice": advice(shown, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'. {advice}", context)
        return value

    def explicit_fields(self) -> dict[str, Any]:
        """Returns the keys that were spelled out, without the defaults."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
