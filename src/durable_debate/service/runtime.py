"""The Temporal runtime of the connections that we open ourselves."""

import logging
from functools import cache

from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig


@cache
def runtime() -> Runtime:
    """The default one prints its warnings on stdout, in the middle of our results."""
    logger = logging.getLogger("temporalio.core")
    logger.addHandler(logging.NullHandler())
    forwarded = LoggingConfig(LoggingConfig.default.filter, forwarding=LogForwardingConfig(logger))
    return Runtime(telemetry=TelemetryConfig(logging=forwarded))
