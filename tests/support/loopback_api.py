"""A stand-in for the vendors' APIs, on the loopback interface.

It speaks Anthropic's messages, Gemini's generateContent, and OpenAI's responses and chat
completions. Below `/ollama` it is an Ollama.

`answer` gets each request and returns the reply, or an object with any of `text`,
`status`, `message`, `retry_after`, `truncated`, `cut` and `tool`. `between` is called with the
socket after the first event. The CLIs' APIs also take `thoughts`, `written` and `cached` (in
tokens) and the vendor's own `stop` reason, Gemini `uncounted` (no usage) and `blocked` (the
prompt), and the responses API a tool's `namespace` and `failed` (an error inside the stream).

`using_tools` scripts a tool loop for any vendor. A `tool` may come with `text` before it.

Whatever `answer` would say, it refuses what the vendors refuse: see vendor_rules.py.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support import chat_api, vendor_rules

TOKENS_IN, TOKENS_OUT = 120, 30
_VENDORS = {
    "/messages": "claude",
    "GenerateContent": "gemini",
    "/responses": "codex",
    "/chat/completions": "openai",
    "/ollama/api/chat": "ollama",
}
_MESSAGES = {401: "Invalid API key", 402: "Payment required", 404: "model: not found"}


@dataclass
class Request:
    vendor: str
    path: str
    headers: dict
    text: str
    query: str = ""

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def generation(self):
        """Gemini's settings. Code Assist wraps the request."""
        return self.body.get("request", self.body).get("generationConfig", {})

    @property
    def tools(self):
        body = self.body.get("request", self.body)
        # Responses Lite has them among the input.
        holders = [body, *(item for item in body.get("input", []) if isinstance(item, dict))]
        tools = [tool for holder in holders for tool in holder.get("tools") or []]
        declared = [
            one.get("function", one)
            for tool in tools
            for one in tool.get("functionDeclarations", tool.get("tools", [tool]))
        ]
        return [tool.get("name") or tool.get("type") or next(iter(tool)) for tool in declared]

    @property
    def tool_results(self):
        """What each tool call so far has returned, as JSON text."""
        return [json.dumps(part) for part in _objects_in(self.body) if _is_tool_result(part)]

    @property
    def schema(self):
        """The schema that the reply is held to, if any."""
        body = self.body
        tools = {tool.get("name"): tool for tool in body.get("tools") or []}
        return (
            tools.get("StructuredOutput", {}).get("input_schema")
            or self.generation.get("responseJsonSchema")
            or ((body.get("text") or {}).get("format") or {}).get("schema")
            or body.get("response_format", {}).get("json_schema", {}).get("schema")
            or body.get("format")
        )


def using_tools(request, calls, then):
    """Returns the next of `calls`, each a tool's plain name and its arguments, and at last `then`.

    It keeps no state, so it serves any number of seats at once.
    """
    if (done := len(request.tool_results)) >= len(calls):
        return then
    name, arguments = calls[done]
    prefix = {"claude": "mcp__repo__", "gemini": "mcp_repo_"}.get(request.vendor, "")
    offered = [tool for tool in request.tools if re.fullmatch(rf"(mcp__)?repo[_-]+{name}", tool)]
    tool = (offered[0] if offered else prefix + name, arguments)
    return {"text": "Let me look.", "tool": tool, "namespace": "mcp__repo"}


def as_object(request, value):
    """Returns the step with which a model gives an object, in its vendor's way."""
    if "StructuredOutput" in request.tools:
        return {"tool": ("StructuredOutput", value)}
    return json.dumps(value)


def _objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _objects_in(item)


def _is_tool_result(part):
    kinds = ("tool_result", "function_call_output")
    return part.get("type") in kinds or part.get("role") == "tool" or "functionResponse" in part


class LoopbackApi:
    def __init__(self):
        self.requests = []
        self.pages = {}
        """More JSON to serve, by its path."""
        self.answer = lambda request: "Hello."
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # A client may hang up.
            super().handle()

    def do_CONNECT(self):
        """A client that takes it for a proxy gets through to it, and to nowhere else."""
        to_itself = f"http://{self.path}" == self.server.api.url
        self.send_response(200 if to_itself else 403)
        self.end_headers()
        self.close_connection = not to_itself

    def do_GET(self):
        if (path := urlsplit(self.path).path) in self.server.api.pages:
            page = self.server.api.pages[path]
        elif "/models?client_version=" in self.path:
            page = vendor_rules.codex_catalog(self.headers)
        elif self.path.startswith("/ollama/"):
            page = chat_api.ollama_page(self.path)
        else:
            page = chat_api.page(self.server.api, self.path, self.headers)
        self._send(404 if page is None else 200, "application/json", json.dumps(page or {}))

    def do_POST(self):
        text = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        path, _, query = self.path.partition("?")
        vendor = next((name for end, name in _VENDORS.items() if path.endswith(end)), None)
        if path.endswith(":loadCodeAssist"):
            return self._send_json(vendor_rules.code_assist(json.loads(text)))
        if path.endswith(":onboardUser"):
            error = {"code": 403, "message": vendor_rules.SIGN_IN_ENDED}
            return self._send(403, "application/json", json.dumps({"error": error}))
        if path.endswith(":generateContent"):
            return self._route(Request("gemini", path, {}, text))
        if path.startswith("/ollama/") and "messages" not in json.loads(text):
            return self._send_json(chat_api.ollama_page(path, json.loads(text)["model"]))
        if vendor is None:
            return self._send(404, "application/json", "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(vendor, path, headers, text, query)
        self.server.api.requests.append(request)
        if vendor == "openai":
            refusal = chat_api.refusal(self.server.api, request)
        else:
            refusal = vendor_rules.forced_step(request)
        step = refusal or self.server.api.answer(request)
        step = {"text": step} if isinstance(step, str) else step
        if vendor == "ollama":
            line = json.dumps(chat_api.ollama_reply(step, TOKENS_IN, TOKENS_OUT))
            return self._send(step.get("status", 200), "application/x-ndjson", f"{line}\n")
        if status := step.get("status"):
            message = step.get("message") or _MESSAGES.get(status, "Try again")
            error = {
                "type": "error",
                "error": {"code": status, "type": "error", "message": message}
                | step.get("error", {}),
            }
            return self._send(
                status, "application/json", json.dumps(error), step.get("retry_after")
            )
        events = list(_STREAMS[vendor](step, request))[: 1 if step.get("cut") else None]
        if "/v1internal:" in path:
            events = [{"response": event} for event in events]
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        lines = [f"{name}data: {json.dumps(e)}\n\n" for name, e in zip(names, events, strict=True)]
        return self._send(200, "text/event-stream", "".join(lines), between=step.get("between"))

    def _route(self, request):
        """Tells gemini's router that the prompt is hard. This is not among the `requests`."""
        if status := (vendor_rules.forced_step(request) or {}).get("status"):
            return self._send(status, "application/json", "{}")
        choice = {"reasoning": "", "model_choice": "pro"}
        choice |= {"complexity_reasoning": "", "complexity_score": 90}
        *_, last = _gemini({}, request)
        last["candidates"][0]["content"]["parts"] = [{"text": json.dumps(choice)}]
        return self._send_json({"response": last} if "/v1internal:" in request.path else last)

    def _send_json(self, body):
        self._send(200, "application/json", json.dumps(body))

    def _send(self, status, content_type, text, retry_after=None, between=None):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        if retry_after:
            self.send_header("retry-after", str(retry_after))
        self.end_headers()
        first, end, rest = text.encode().partition(b"\n\n")
        self.wfile.write(first + end)
        if between:
            between(self.connection)
        self.wfile.write(rest)

    def log_message(self, *arguments):
        pass


def _halves(step):
    text = step.get("text", "")
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _call_id(request):
    return f"call_{len(request.tool_results)}"


def _output_tokens(step):
    return step.get("written", TOKENS_OUT) + step.get("thoughts", 0)


def _anthropic(step, request):
    cached = step.get("cached", 0)
    usage = {"input_tokens": TOKENS_IN - cached, "output_tokens": 0}
    usage["cache_read_input_tokens"] = cached
    message = {"id": f"msg_{id(request)}", "type": "message", "role": "assistant", "content": []}
    yield {
        "type": "message_start",
        "message": message | {"model": request.body["model"], "usage": usage},
    }
    stop = "max_tokens" if step.get("truncated") else step.get("stop", "end_turn")
    texts = [{"type": "text_delta", "text": half} for half in _halves(step)]
    blocks = [({"type": "text", "text": ""}, texts)]
    if tool := step.get("tool"):
        use = {"type": "tool_use", "id": _call_id(request), "name": tool[0], "input": {}}
        given = {"type": "input_json_delta", "partial_json": json.dumps(tool[1])}
        stop, blocks = "tool_use", [*blocks[: bool(texts)], (use, [given])]
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": stop},
        "usage": {"output_tokens": _output_tokens(step)},
    }
    yield {"type": "message_stop"}


def _gemini(step, request):
    if step.get("blocked"):
        usage = {"promptTokenCount": TOKENS_IN, "totalTokenCount": TOKENS_IN}
        yield {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}
        return
    parts = [{"text": half} for half in _halves(step) or [""]]
    if tool := step.get("tool"):
        asked = {"functionCall": {"name": tool[0], "args": tool[1]}}
        parts = [*(part for part in parts if part["text"]), asked]
    candidates = [{"content": {"role": "model", "parts": [part]}} for part in parts]
    for candidate in candidates[:-1]:
        yield {"candidates": [candidate]}
    thoughts = step.get("thoughts", 0)
    usage = {
        "promptTokenCount": TOKENS_IN,
        "cachedContentTokenCount": step.get("cached", 0),
        "candidatesTokenCount": step.get("written", TOKENS_OUT),
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": TOKENS_IN + _output_tokens(step),
    }
    stop = "MAX_TOKENS" if step.get("truncated") else step.get("stop", "STOP")
    last = {"candidates": [candidates[-1] | {"finishReason": stop}]}
    yield last if step.get("uncounted") else last | {"usageMetadata": usage}


def _responses(step, request):
    yield {"type": "response.created", "response": {"id": "r1"}}
    if error := step.get("failed"):
        yield {"type": "response.failed", "response": {"id": "r1", "error": error}}
        return
    content = [{"type": "output_text", "text": step.get("text", "")}]
    item = {"type": "message", "id": "m1", "role": "assistant", "content": content}
    if tool := step.get("tool"):
        if step.get("text"):
            yield {"type": "response.output_item.done", "item": item}
        item = {"type": "function_call", "call_id": _call_id(request), "name": tool[0]}
        item |= {"arguments": json.dumps(tool[1]), "namespace": step.get("namespace")}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": _output_tokens(step)}
    usage["total_tokens"] = TOKENS_IN + _output_tokens(step)
    usage["input_tokens_details"] = {"cached_tokens": step.get("cached", 0)}
    yield {"type": "response.completed", "response": {"id": "r1", "usage": usage}}


def _chat(step, request):
    return chat_api.stream(step, request, TOKENS_IN, TOKENS_OUT)


_STREAMS = {"claude": _anthropic, "gemini": _gemini, "codex": _responses, "openai": _chat}
