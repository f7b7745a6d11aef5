"""OpenTelemetry traces, through Temporal's own plugin."""

import os
from collections.abc import Mapping

from temporalio.plugin import SimplePlugin

from durable_debate.system.extras import needing

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def tracing_plugins(env: Mapping[str, str]) -> list[SimplePlugin]:
    """For a process that is ours alone. Empty unless OpenTelemetry's settings name a collector."""
    if not any(map(env.get, _ENDPOINTS)):
        return []
    with needing("otel"):
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from temporalio.contrib.opentelemetry import OpenTelemetryPlugin, create_tracer_provider

    # The library reads its settings from the process, and ours may come from `.env`.
    settings = {name: value for name, value in env.items() if name.startswith("OTEL_")}
    os.environ.update({"OTEL_SERVICE_NAME": "durable-debate"} | settings)
    provider = create_tracer_provider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return [OpenTelemetryPlugin(add_temporal_spans=True)]
