"""The chat completions of the loopback API, as OpenAI and those who copy it serve them.

A model's name decides what it refuses, as at OpenAI. Set `api.models` to have the server list
those and refuse any other but the `api.aliases`. `api.page` adds keys to that list. A step may
also have `deltas`, `finish`, `usage`, `model`, and `last`, a final chunk.

Ollama's own API is here too.
"""

import json
import re

from support.vendor_rules import ollama_capabilities, strict_fault

MOST_TOKENS, WINDOW = 16_384, 128_000
_PARAMETERS = {
    *("model", "messages", "stream", "stream_options", "temperature", "top_p", "seed", "stop"),
    *("max_tokens", "max_completion_tokens", "reasoning_effort", "response_format", "user"),
    *("tools", "tool_choice"),
}


def refusal(api, request):
    """The error step with which the server turns a request down, if it does."""
    body, model = request.body, request.body["model"]
    if "/deployments/" in request.path:
        if not re.fullmatch(r"api-version=[\w-]+", request.query):
            return _error(404, "Resource not found")
        if "api-key" not in request.headers:
            return _error(401, "Access denied due to missing subscription key.")
    elif hasattr(api, "models") and model not in (*api.models, *getattr(api, "aliases", ())):
        return _error(404, f"The model `{model}` does not exist.", code="model_not_found")
    if not body["messages"]:
        return _error(400, "Invalid 'messages': empty array.", "messages")
    if body.get("tools") == [] and re.match(r"gpt-|qwen|deepseek", model):
        return _error(400, "[] is too short - 'tools'", "tools")
    if "stream_options" in body and not body.get("stream"):
        return _error(400, "'stream_options' is only allowed when 'stream' is enabled.")
    if unset := next((key for key, value in body.items() if value is None), None):
        return _error(400, f"Invalid type for '{unset}': got null.", unset)
    asked = [call["id"] for message in body["messages"] for call in message.get("tool_calls", ())]
    if asked != [
        message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"
    ]:
        return _error(400, "Each 'tool_call_id' must be followed by a message that responds to it.")
    if fault := strict_fault(request.schema):
        return _error(
            400, f"Invalid schema for response_format 'reply': {fault}", "response_format"
        )
    if re.match(r"gpt-\d|o\d", model):
        return _openais_refusal(body)
    if request.schema and model == "deepseek-chat":
        return _error(400, "This response_format type is unavailable now")
    if request.schema and request.tools and model == "openai/gpt-oss-120b":  # As Groq serves it.
        return _error(400, "json mode cannot be combined with tool/function calling")
    return None


def _openais_refusal(body):
    reasons = not re.match(r"gpt-[34]", body["model"])
    known = _PARAMETERS if reasons else _PARAMETERS - {"reasoning_effort"}
    if unknown := next((key for key in body if key not in known), None):
        return _error(400, f"Unrecognized request argument supplied: {unknown}")
    if reasons and "max_tokens" in body:
        message = "Unsupported parameter: 'max_tokens' is not supported with this model."
        return _error(400, f"{message} Use 'max_completion_tokens' instead.", "max_tokens")
    if reasons and (temperature := body.get("temperature", 1)) != 1:
        message = f"Unsupported value: 'temperature' does not support {temperature}."
        return _error(400, message, "temperature")
    efforts = ("low", "medium", "high", *(() if body["model"].startswith("o") else ["none"]))
    if (effort := body.get("reasoning_effort", "low")) not in efforts:
        message = f"Unsupported value: 'reasoning_effort' does not support '{effort}'."
        return _error(400, message, "reasoning_effort")
    most = WINDOW if reasons else MOST_TOKENS
    if (limit := body.get("max_completion_tokens") or body.get("max_tokens", 0)) > most:
        message = f"max_tokens is too large: {limit}. This model supports at most {most} tokens."
        return _error(400, message, "max_tokens")
    return None


def _error(status, message, param=None, code=None):
    error = {"type": "invalid_request_error", "param": param, "code": code}
    return {"status": status, "message": message, "error": error}


def page(api, path, headers):
    """The JSON that a GET of this path returns, or None for a 404."""
    if path.partition("?")[0].endswith("/models") and hasattr(api, "models"):
        data = [{"id": model, "object": "model"} for model in api.models]
        return {"object": "list", "data": data} | getattr(api, "page", {})
    return None


def stream(step, request, tokens_in, tokens_out):
    text, named = step.get("text", ""), {"model": step.get("model", request.body["model"])}
    halves = filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))
    for delta in step.get("deltas", halves):
        delta = {"content": delta} if isinstance(delta, str) else delta
        yield named | {"choices": [{"index": 0, "delta": delta}]}
    if tool := step.get("tool"):
        arguments, step = json.dumps(tool[1]), {"finish": "tool_calls"} | step
        named_call = {"id": f"call_{len(request.tool_results)}", "type": "function"}
        for piece in (
            named_call | {"function": {"name": tool[0], "arguments": ""}},
            *({"function": {"arguments": part}} for part in (arguments[:5], arguments[5:])),
        ):
            delta = {"tool_calls": [piece | {"index": 0}]}
            yield named | {"choices": [{"index": 0, "delta": delta}]}
    if "last" in step:
        yield step["last"]
        return
    finish = step.get("finish", "length" if step.get("truncated") else "stop")
    yield named | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
    if request.body.get("stream_options", {}).get("include_usage"):
        usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
        yield named | {"choices": [], "usage": step.get("usage", usage)}


def ollama_page(path, model=""):
    """What Ollama answers to a request that has no messages."""
    info = {"general.architecture": "a", "a.context_length": WINDOW}
    return {
        "/api/version": {"version": "0.24.0"},
        "/api/ps": {"models": []},
        "/api/show": {"model_info": info, "capabilities": ollama_capabilities(model)},
        "/api/chat": {"done": True, "done_reason": "load"},
    }.get(path.removeprefix("/ollama"))


def ollama_reply(step, tokens_in, tokens_out):
    if "status" in step:
        return {"error": step["message"]}
    message = {"role": "assistant", "content": step.get("text", "")}
    if tool := step.get("tool"):
        message["tool_calls"] = [{"function": {"name": tool[0], "arguments": tool[1]}}]
    counts = {"prompt_eval_count": tokens_in, "eval_count": tokens_out}
    return {"message": message, "done": True, "done_reason": "stop", **counts}
