"""Models that group fields in code, and keep them side by side in JSON."""

from typing import Any, ClassVar, cast

from pydantic import (
    GetJsonSchemaHandler,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from pydantic_core import CoreSchema

from durable_debate.models.frozen import Frozen


class Flat(Frozen):
    """A model whose JSON has the keys of some of its fields' values, in place of those fields.

    So `Turn.stance.answer` is stored as the turn's own key `answer`.
    """

    flattened: ClassVar[tuple[str, ...]] = ()
    """The names of those fields. Each holds a model, whose keys this model must not use."""

    @model_validator(mode="before")
    @classmethod
    def _group_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        value = dict(value)
        for name in cls.flattened:
            keys = cast(type[Frozen], cls.model_fields[name].annotation).model_fields
            if group := {key: value.pop(key) for key in keys if key in value}:
                value[name] = dict(value.get(name, ())) | group
        return value

    @model_serializer(mode="wrap")
    def _flatten(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """It has no return type, because that would replace the JSON schema."""
        flat: dict[str, Any] = {}
        for key, value in serialize(self).items():
            flat |= value if key in self.flattened else {key: value}
        return flat

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema)["properties"]
        for name in cls.flattened:
            if group := properties.pop(name, None):
                properties |= handler.resolve_ref_schema(group)["properties"]
        return schema
