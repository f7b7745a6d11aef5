"""Reads a workflow's input, which may have been typed by hand in any language."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from temporalio.exceptions import ApplicationError

from durable_debate.models.errors import BadInputError, explain
from durable_debate.models.messages import failure_details

M = TypeVar("M", bound=BaseModel)


def bad_input(message: str) -> ApplicationError:
    return ApplicationError(
        message, *failure_details(message), type=BadInputError.__name__, non_retryable=True
    )


def parse(model: type[M], value: object, extra: Sequence[object] = ()) -> M:
    """Validates a workflow's input. The SDK would retry bad input for ever, and hide the field."""
    if extra or not isinstance(value, dict | model):
        raise bad_input(f"the input must be one JSON object, a {model.__name__}.")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise bad_input(explain(error)) from None
