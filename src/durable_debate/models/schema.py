"""A typed result: the JSON schema that a debate's `output` has to meet."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from durable_debate.models.errors import DebateError, explain
from durable_debate.models.frozen import Frozen

Json = dict[str, Any]

NO_VALID_OBJECT = "No seat gave a valid object."


def value_text(value: Any) -> str:
    """Returns the spelling under which a value is counted: `high`, `true`, and `3` for 3.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


class _ClassSchema(Json):
    """The schema of a pydantic class. In this process it remembers the class."""

    model: type[BaseModel]


def _from_class(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, type) and issubclass(value, BaseModel):
        schema = _ClassSchema(value.model_json_schema())
        schema.model = value
        return schema
    return value if isinstance(value, _ClassSchema) else validate(value)


OutputSchema = Annotated[Json, WrapValidator(_from_class)]
"""A JSON schema, or a pydantic class that stands for its schema."""


def as_instance(output: Any, schema: Json | None) -> Any:
    """Returns the output as an instance of the class that the schema came from, if one did."""
    if output is None or not isinstance(schema, _ClassSchema):
        return output
    try:
        return schema.model.model_validate_json(json.dumps(output))
    except ValidationError as error:  # A validator of its own may ask for more than its schema.
        name, said = schema.model.__name__, json.dumps(output, ensure_ascii=False)
        raise DebateError(f"{name} refuses the output {said:.500}: {explain(error)}") from None


class OutputSpec(Frozen):
    """What planning found out about a schema, so that the workflow needs no validator."""

    json_schema: Json
    voted: list[str]
    """The top-level boolean, number and enum fields."""
    unvoted: list[str]
    required: list[str]
    separable: bool
    """No rule ties two fields together, so values from several valid objects make a valid one."""


class ObjectRequest(Frozen):
    """What a turn is told about the object that it has to give."""

    spec: OutputSpec
    agreed: Json = {}
    """The voted fields on which the seats agreed in the last round, with their values."""
    disputed: list[str] = []
    fixed: Json = {}
    """For the moderator: the values that won, which its object must have."""
