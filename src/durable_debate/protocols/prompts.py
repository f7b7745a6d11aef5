"""Renders a turn's request as the prompt that its agent is sent."""

from collections.abc import Sequence

from jinja2 import PackageLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from durable_debate.models.prompt import Prompt
from durable_debate.models.turn import Quote, TurnRequest
from durable_debate.protocols.instructions import Facts, fill
from durable_debate.protocols.schemas import schema_of

QUOTED_CHARS, SMALL_QUOTED_CHARS = 300_000, 2_400
"""The most that one prompt quotes of earlier turns."""


def _quoted(text: str) -> str:
    """No line of ours starts with ">", so no quoted text can pass for one of them."""
    return "\n".join(f"> {line}" for line in text.splitlines())


_TEMPLATES = SandboxedEnvironment(
    loader=PackageLoader("durable_debate.protocols"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["quoted"] = _quoted


def render(request: TurnRequest, *, structured: bool) -> Prompt:
    """Takes a request whose texts are whole. `structured`: the agent enforces a JSON schema."""
    seat, structured = request.seat, structured and request.expects != "groups"
    facts = Facts(
        round=request.round,
        rounds=request.rounds,
        resolution=request.resolution,
        small=seat.small,
        seat=seat.name,
        perspective=seat.viewpoint,
        opening_hook=seat.outlook.opening_hook if seat.outlook else "",
    )
    shown = dict(request) | {
        "small": seat.small,
        "structured": structured,
        "charter": fill(request.charter, facts),
        "instruction": fill(request.instruction, facts),
        "opponents": [f"{name} ({view})" for name, view in request.opponents.items()],
        "quotes": _fitted(request.quotes, SMALL_QUOTED_CHARS if seat.small else QUOTED_CHARS),
    }
    return Prompt(
        system=_TEMPLATES.get_template("system.jinja").render(shown).strip(),
        user=_TEMPLATES.get_template("turn.jinja").render(shown).strip() + "\n",
        reply_schema=schema_of(request) if structured else None,
    )


def _fitted(quotes: Sequence[Quote], room: int) -> list[Quote]:
    """Shortens the longest quotes, visibly and from the middle, until all fit."""
    fitted = list(quotes)
    by_length = sorted(range(len(quotes)), key=lambda index: len(quotes[index].text))
    for done, index in enumerate(by_length):
        text, share = quotes[index].text, room // (len(quotes) - done)
        if len(text) > share:
            half = share // 2
            gap = f"\n[{len(text) - 2 * half:,} characters left out]\n"
            fitted[index] = quotes[index].but(text=text[:half] + gap + text[len(text) - half :])
        room -= min(len(text), share)
    return fitted
