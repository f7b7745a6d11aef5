"""The Temporal runtime of the connections that we open ourselves."""

import logging
from functools import cache

from temporalio.runtime import (
    LogForwardingConfig,
    LoggingConfig,
    PrometheusConfig,
    Runtime,
    TelemetryConfig,
)

from durable_debate.models.errors import BadInputError

_BUCKETS = {"debate_call_latency": [1000.0 * s for s in (0.5, 1, 2, 5, 10, 20, 40, 80, 180, 600)]}


@cache
def runtime(metrics: str | None = None) -> Runtime:
    """Returns a runtime that logs its warnings. The default one prints them on stdout.

    `metrics`: the address at which to serve Prometheus metrics.
    """
    logger = logging.getLogger("temporalio.core")
    logger.addHandler(logging.NullHandler())
    forwarded = LoggingConfig(LoggingConfig.default.filter, forwarding=LogForwardingConfig(logger))
    prometheus = PrometheusConfig(metrics, histogram_bucket_overrides=_BUCKETS) if metrics else None
    try:
        return Runtime(telemetry=TelemetryConfig(logging=forwarded, metrics=prometheus))
    except (ValueError, RuntimeError) as error:
        raise BadInputError(
            f"metrics cannot be served at {metrics}: {error}. "
            "Give a free IP:PORT, such as 127.0.0.1:9464."
        ) from None
