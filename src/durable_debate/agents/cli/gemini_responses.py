"""Why a Gemini reply ended. The CLI says so only in its recording of the API's responses."""

import json
from contextlib import suppress
from pathlib import Path

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.gemini_models import MAX_OUTPUT_TOKENS
from durable_debate.agents.errors import AgentError, OutOfTokensError, refusal

RECORDING = "responses.jsonl"
_SHORTFALL = 4
"""A reply that was cut can total this many tokens under the cap."""
_BLOCKED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "BLOCKED_PROMPT")


def check_ending(scratch: Path, call: Call, reply: Reply) -> AgentError | None:
    """Marks a reply that was cut, and returns the error if it was blocked or is all thinking."""
    reason = _finish_reason(scratch / RECORDING)
    if reason in _BLOCKED:
        return refusal(f"Google ended the reply with {reason}.")
    limit = min(call.max_tokens or MAX_OUTPUT_TOKENS, MAX_OUTPUT_TOKENS)
    is_one_request = not (call.toolbox and call.toolbox.calls)  # The limit is for each request.
    is_at_limit = is_one_request and (reply.output_tokens or 0) >= max(limit - _SHORTFALL, 1)
    if reason == "MAX_TOKENS" or is_at_limit:
        if not reply.text.strip():
            return OutOfTokensError()
        reply.cut()
    elif reason not in (None, "STOP") and reply.text:
        reply.cut(f"Google ended the reply with {reason}.")
    return None


def _finish_reason(recording: Path) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        last = json.loads(recording.read_bytes().splitlines()[-1])
        if last["method"] != "generateContentStream":
            return None
        candidates = [one for chunk in last["response"] for one in chunk.get("candidates") or []]
        if last["response"] and not candidates:
            return "BLOCKED_PROMPT"
        return str([one["finishReason"] for one in candidates if one.get("finishReason")][-1])
    return None
