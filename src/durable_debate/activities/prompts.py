"""Renders a turn's request as the prompt that its agent is sent."""

from collections.abc import Sequence
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from durable_debate.activities.evidence import Evidence
from durable_debate.agents.agent import Agent
from durable_debate.engine.window import room_for_prompt, room_for_quotes
from durable_debate.models.prompt import Prompt
from durable_debate.models.turn_request import PriorTurn, TurnRequest
from durable_debate.parsing.outputs import output_of
from durable_debate.protocols.instructions import Facts, fill
from durable_debate.protocols.quoting import quoted

_TIGHT_TOKENS = 4_000
_GAP_BYTES = 40
"""About what it takes to say that part of a quote is left out."""
_TEMPLATES = SandboxedEnvironment(
    loader=ChoiceLoader(
        [PackageLoader(f"durable_debate.{name}") for name in ("protocols", "review")]
    ),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["quoted"] = quoted


def render(evidence: Evidence, agent: Agent[Any], max_tokens: int | None) -> Prompt:
    """Returns the prompt for a turn.

    What every turn shares comes first, so that a vendor can cache it.
    """
    request = evidence.shown()
    seat, output = request.seat, output_of(request)
    structured = output.has_schema and (agent.takes_schema if output.is_json else agent.structured)
    facts = Facts(
        round=request.round,
        rounds=request.format.rounds,
        resolution=request.format.resolution,
        small=seat.small,
        seat=seat.name,
        perspective=seat.viewpoint,
        opening_hook=seat.perspective_definition.opening_hook
        if seat.perspective_definition
        else "",
    )
    shown = dict(request) | {
        "small": seat.small,
        "structured": structured,
        "output": output,
        "evidence": evidence,
        "words": _words_within(request, max_tokens if output.is_prose else None),
        "charter": fill(request.format.charter, facts),
        "instruction": fill(request.instruction, facts),
        "opponents": [f"{name} ({view})" for name, view in request.opponents.items()],
    }

    def with_quotes_in(room: int) -> Prompt:
        quotes = _fitted(request.quotes, room)
        system, shared, own = (
            _TEMPLATES.get_template(f"{name}.jinja").render(shown, quotes=quotes).strip()
            for name in ("system", "shared", "turn")
        )
        return Prompt(
            system=system,
            user=f"{shared}\n\n{own}\n",
            reply_schema=output.schema() if structured else None,
            shared_chars=len(shared),
        )

    room = min(room_for_quotes(request), sum(quote.inline_bytes for quote in request.quotes))
    prompt, most = with_quotes_in(room), room_for_prompt(seat)
    # The engine's allowance for our own words is replayed, so it cannot grow when they do.
    if most and room and (excess := len(prompt.text.encode()) - most) > 0:
        return with_quotes_in(max(room - excess - _GAP_BYTES * len(request.quotes), 0))
    return prompt


def _words_within(request: TurnRequest, max_tokens: int | None) -> list[int] | None:
    """Returns the length to ask for, so that a token limit does not cut off the closing lines."""
    if not max_tokens or max_tokens > _TIGHT_TOKENS or request.stage == "repair":
        return request.words
    room = max(max_tokens // 25 * 10, 10)  # A word is over a token, and a model may think too.
    return request.words if request.words and request.words[1] <= room else [1, room]


def _fitted(quotes: Sequence[PriorTurn], room: int) -> list[PriorTurn]:
    """Shortens the longest quotes, visibly and from the middle, until all fit in `room` bytes."""
    fitted = list(quotes)
    by_size = sorted(range(len(quotes)), key=lambda index: quotes[index].inline_bytes)
    for done, index in enumerate(by_size):
        text, size = quotes[index].text, quotes[index].inline_bytes
        share = room // (len(quotes) - done)
        if size > share:
            half = len(text) * share // size // 2
            gap = f"\n[{len(text) - 2 * half:,} characters left out]\n"
            fitted[index] = quotes[index].copy_with(
                text=text[:half] + gap + text[len(text) - half :]
            )
        room -= min(size, share)
    return fitted
