"""The host's own module of this name."""

from temporalio import activity


@activity.defn
async def announce(answer: str) -> str:
    return f"The panel says {answer}."
