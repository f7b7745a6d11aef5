"""Noticing that a workflow is cancelled, and letting its calls wind up."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

from temporalio import workflow

T = TypeVar("T")


def is_cancelled() -> bool:
    """Returns whether the running workflow has been asked to cancel."""
    return workflow.cancellation_reason() is not None


async def gather_all(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but lets every call wind up before a cancellation goes on."""
    results = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results
