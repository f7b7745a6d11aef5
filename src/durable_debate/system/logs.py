"""Structured logs, sent through the standard library so that a host's own set-up applies."""

import logging
import sys
from collections.abc import Mapping

import structlog
from structlog.typing import EventDict, Processor
from temporalio import workflow


def _drop_on_replay(logger: object, method: str, event: EventDict) -> EventDict:
    if workflow.in_workflow() and workflow.unsafe.is_replaying():
        raise structlog.DropEvent
    return event


def logger(name: str) -> structlog.stdlib.BoundLogger:
    return structlog.stdlib.BoundLogger(
        logging.getLogger(name),
        processors=[_drop_on_replay, structlog.stdlib.render_to_log_kwargs],
        context={},
    )


def configure(env: Mapping[str, str]) -> None:
    """For a process that is ours alone. Reads DEBATE_LOG_FORMAT and DEBATE_LOG_LEVEL."""
    render: list[Processor] = [structlog.processors.format_exc_info]
    if env.get("DEBATE_LOG_FORMAT", "").lower() == "json":
        render.append(structlog.processors.JSONRenderer())
    else:
        # Not the rich traceback, which prints local variables, and so keys and prompts.
        plain = structlog.dev.plain_traceback
        render = [
            structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), exception_formatter=plain)
        ]
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(),
                structlog.processors.TimeStamper(fmt="iso"),
            ],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *render],
        )
    )
    # Libraries stay at warnings: below that, HTTP clients log requests with their headers.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    level = logging.getLevelNamesMapping().get(env.get("DEBATE_LOG_LEVEL", "").upper(), "INFO")
    logging.getLogger("durable_debate").setLevel(level)
