"""The JSON schema of a reply, for an agent that enforces one."""

from typing import Any

from durable_debate.models.turn import TurnRequest

Schema = dict[str, Any]

_SMALL_ARGUMENT_CHARS, _SMALL_PART_CHARS, _SMALL_ANSWER_CHARS = 320, 200, 140
_SMALL_LEAST_CHARS = 40
"""Allowed to, a small model makes one word its whole argument."""


def schema_of(request: TurnRequest) -> Schema:
    small, proposals = request.seat.small, request.proposals

    def text(small_limit: int, least: int = _SMALL_LEAST_CHARS) -> Schema:
        return {"type": "string"} | (
            {"minLength": least, "maxLength": small_limit} if small else {}
        )

    if request.expects == "scores":
        mark = _object({"rationale": text(_SMALL_ANSWER_CHARS), "score": _integer(10)})
        return _object({draft.label: mark for draft in proposals})

    fields = {part.key: text(_SMALL_PART_CHARS) for part in request.parts}
    fields = fields or {"argument": text(_SMALL_ARGUMENT_CHARS)}
    fields |= {offer.key: {"type": "string"} for offer in request.interjections}
    # A small model loses track of labels, so it picks among the proposals' own words.
    names = [p.text if small or request.closed else p.label for p in proposals]
    one_of = {"type": "string", "enum": names}
    if request.expects == "ranking":
        size = {"minItems": len(names), "maxItems": len(names)}
        fields["ranking"] = {"type": "array", "items": one_of, **size}
    elif request.expects != "speech":
        must_pick = names and (small or request.closed or request.expects == "ruling")
        answer = {"answer": one_of if must_pick else text(_SMALL_ANSWER_CHARS, least=1)}
        # After its argument, a small model's answer is only more argument.
        fields = (answer | fields if small else fields | answer) | {"confidence": _integer(100)}
    return _object(fields)


def _integer(most: int) -> Schema:
    return {"type": "integer", "minimum": 0, "maximum": most}


def _object(fields: dict[str, Schema]) -> Schema:
    strict = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **strict}
