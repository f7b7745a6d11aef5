"""Renders a turn's request as the prompt that its agent is sent."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from jinja2 import PackageLoader, StrictUndefined, Template
from jinja2.sandbox import SandboxedEnvironment

from durable_debate.models.prompt import Prompt
from durable_debate.models.turn import Quote, TurnRequest

QUOTED_CHARS, SMALL_QUOTED_CHARS = 300_000, 2_400
"""The most that one prompt quotes of earlier turns."""

_SMALL_ARGUMENT_CHARS, _SMALL_ANSWER_CHARS = 320, 140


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


@lru_cache(maxsize=128)
def _template(source: str) -> Template:
    return _TEMPLATES.from_string(source)


def render(request: TurnRequest, *, structured: bool) -> Prompt:
    """Takes a request whose texts are whole. `structured`: the agent enforces a JSON schema."""
    small = request.seat.small
    structured = structured and request.expects != "groups"
    facts = {"round": request.round, "resolution": request.resolution, "small": small}
    user = _TEMPLATES.get_template("turn.jinja").render(
        **facts,
        instruction=_template(request.instruction).render(facts).strip(),
        question=request.question.text,
        role=request.seat.role,
        closed=request.closed,
        expects=request.expects,
        structured=structured,
        proposals=request.proposals,
        quotes=_fitted(request.quotes, SMALL_QUOTED_CHARS if small else QUOTED_CHARS),
    )
    return Prompt(
        system=_TEMPLATES.get_template("system.jinja").render(seat=request.seat).strip(),
        user=user,
        reply_schema=_schema(request) if structured else None,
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


def _schema(request: TurnRequest) -> dict[str, Any]:
    small, count = request.seat.small, len(request.proposals)
    # A small model loses track of labels, so it picks among the proposals' own words.
    names = [p.text if small or request.closed else p.label for p in request.proposals]
    fields: dict[str, Any] = {"argument": _string(_SMALL_ARGUMENT_CHARS if small else None)}
    if request.expects == "ranking":
        items = {"type": "string", "enum": names}
        fields["ranking"] = {"type": "array", "items": items, "minItems": count, "maxItems": count}
    else:
        if names and (small or request.closed or request.expects == "ruling"):
            fields["answer"] = {"type": "string", "enum": names}
        else:
            fields["answer"] = _string(_SMALL_ANSWER_CHARS if small else None)
        if small:  # After its argument, a small model's answer is only more argument.
            fields = dict(reversed(fields.items()))
        fields["confidence"] = {"type": "integer", "minimum": 0, "maximum": 100}
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def _string(limit: int | None) -> dict[str, Any]:
    return {"type": "string", "minLength": 1, "maxLength": limit} if limit else {"type": "string"}
