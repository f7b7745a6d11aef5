"""Makes a data converter that seals failures too, and raises for a payload that was refused."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.converter import (
    DataConverter,
    DefaultFailureConverter,
    DefaultFailureConverterWithEncodedAttributes,
    DefaultPayloadConverter,
    PayloadCodec,
    PayloadConverter,
)
from temporalio.exceptions import ApplicationError

from durable_debate.models.errors import DebateError
from durable_debate.sealing.codec import is_refused


class NotSealedError(ApplicationError, DebateError):
    """A payload was not sealed with our key. A workflow that gets one as its input fails."""

    def __init__(self) -> None:
        super().__init__(
            "A payload was refused, because it is not sealed with the right key. On the local "
            "service, give Temporal's CLI the flag that `debate status` prints, and a Python "
            "client `DebatePlugin` or `EncryptionPlugin`. On a cluster, give workers and clients "
            "the same [encryption] in their config.",
            type=type(self).__name__,
            non_retryable=True,
        )

    def __str__(self) -> str:
        return self.message


def with_codec(converter: DataConverter, codec: PayloadCodec) -> DataConverter:
    """Returns the converter with this codec. It keeps a failure converter of the user's own."""
    failures = converter.failure_converter_class
    return replace(
        converter,
        payload_codec=codec,
        payload_converter_class=_refusing(converter.payload_converter_class),
        failure_converter_class=_Failures if failures is DefaultFailureConverter else failures,
    )


def in_place_of_the_default(
    converter: DataConverter, payloads: type[PayloadConverter]
) -> DataConverter:
    """Returns the converter with this payload converter, unless it has one of the user's own."""
    replacements = {
        DefaultPayloadConverter: payloads,
        _refusing(DefaultPayloadConverter): _refusing(payloads),
    }
    own: Any = converter.payload_converter_class
    return replace(converter, payload_converter_class=replacements.get(own, own))


@cache
def _refusing(converter: Any) -> Any:
    """Returns a subclass of a payload converter."""

    class Refusing(converter):  # type: ignore[misc]
        def from_payloads(self, payloads: Sequence[Payload], type_hints: Any = None) -> Any:
            if any(map(is_refused, payloads)):
                raise NotSealedError
            return super().from_payloads(payloads, type_hints)

    return Refusing


class _Failures(DefaultFailureConverterWithEncodedAttributes):
    """Seals the message of every failure but a refusal, whose reader may have no key."""

    def to_failure(
        self, exception: BaseException, payload_converter: PayloadConverter, failure: Failure
    ) -> None:
        # For an activity's input the SDK wraps it in an error of no type, which would be retried.
        is_wrapper = isinstance(exception, ApplicationError) and not exception.type
        if isinstance(exception.__cause__ if is_wrapper else exception, NotSealedError):
            DefaultFailureConverter().to_failure(NotSealedError(), payload_converter, failure)
        else:
            super().to_failure(exception, payload_converter, failure)

    def from_failure(self, failure: Failure, payload_converter: PayloadConverter) -> BaseException:
        # Temporal cancels an activity that has not started with details of its own, unsealed.
        if any(map(is_refused, failure.canceled_failure_info.details.payloads)):
            failure.canceled_failure_info.ClearField("details")
        return super().from_failure(failure, payload_converter)
