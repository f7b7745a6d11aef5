"""What the vendors refuse, and what thinking costs, for the loopback API."""

import base64
import json
import re

THINKING_TOKENS = {"low": 300, "medium": 3_000, "high": 12_000}
"""What a model needs to think at each level. A lower token limit leaves no room for a reply."""
SIGN_IN_ENDED = "This client is no longer supported for Gemini Code Assist for individuals."
CODE_ASSIST_PROJECT = "licensed-project"

_CLAUDE = re.compile(
    r"(?:anthropic\.)?"  # As Bedrock's Mantle names them.
    r"claude-(?:haiku-(?:4-5(?:-20251001)?|5-5)|sonnet-(?:4-6|5|5-[56])"
    r"|opus-(?:4-5(?:-20251101)?|4-[678]|5|5-[56])|fable-5(?:-\d)?)"
)
_GEMINI = re.compile(r"gemini-(?:2\.5-pro|3(?:\.\d)?-(?:pro|flash)[a-z-]*)")
_CLOSED_GEMINI = ("gemini-2.5-flash", "gemini-2.5-flash-lite")
_CODEX = re.compile(r"gpt-(?:5\.5|(?:5\.6|6|6\.\d)-(?:luna|terra|sol|astra))")
_PAID_CODEX = ("gpt-6.3-astra", "gpt-6.2-sol", "gpt-6.2-astra")
_FREE_CODEX = ("gpt-6.1-terra", "gpt-6.1-sol", "gpt-6-astra", "gpt-6-luna")
_NOT_STRICT = ("allOf", "oneOf", "not", "if", "dependentRequired", "uniqueItems")
_STRICT_FORMATS = (
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
)
_CODEX_EFFORTS = ("low", "medium", "high", "xhigh", "max")


def forced_step(request):
    """Returns the step that a request gets whatever the test would answer, if there is one."""
    rules = {"claude": _anthropic, "gemini": _google, "codex": _openai, "ollama": _ollama}
    return rules[request.vendor](request)


def _error(status, message):
    return {"status": status, "message": message}


def strict_fault(schema):
    """Returns why OpenAI's strict mode refuses a schema, if it does."""
    if not schema:
        return None
    if keyword := next((key for key in _NOT_STRICT if key in schema), None):
        return f"'{keyword}' is not permitted."
    if "$ref" in schema and len(schema) > 1:
        return "$ref cannot have keywords."
    if schema.get("format", "date") not in _STRICT_FORMATS:
        return f"'{schema['format']}' is not a valid format."
    fields = schema.get("properties", {})
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            return "'additionalProperties' is required to be supplied and to be false."
        if set(schema.get("required", ())) != set(fields):
            return "'required' is required to include every key in properties."
    parts = [*fields.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    return next(filter(None, map(strict_fault, [*parts, schema.get("items")])), None)


def _thinking_uses_up(limit, level):
    if limit and level and limit <= THINKING_TOKENS.get(level.lower(), THINKING_TOKENS["high"]):
        return {"text": "", "truncated": True, "thoughts": limit, "written": 0}
    return None


def _anthropic(request):
    body, model = request.body, request.model
    thinking = body.get("thinking", {})
    thinks = thinking.get("type", "disabled") != "disabled"
    always_thinks = re.search(r"-5-[56]|fable", model)
    if not _CLAUDE.fullmatch(model):
        return _error(404, f"model: {model}") | {"error": {"type": "not_found_error"}}
    if always_thinks and thinking.get("type") == "disabled":
        return _error(400, '"thinking.type.disabled" is not supported for this model.')
    if body.get("temperature", 1) != 1 and (thinks or not re.search(r"-4-[56]", model)):
        return _error(400, "`temperature` may only be set to 1 when thinking is enabled.")
    if body["max_tokens"] > (64_000 if "-4-5" in model else 128_000):
        return _error(400, "max_tokens: more than the maximum allowed number of output tokens")
    marks = re.findall(
        r'"cache_control": (\{.*?\})',
        json.dumps([body.get(key) for key in ("tools", "system", "messages")]),
    )
    if len(marks) > 4:
        return _error(400, "A maximum of 4 blocks with cache_control may be provided.")
    if (hourly := ["1h" in mark for mark in marks]) != sorted(hourly, reverse=True):
        return _error(400, "A ttl='1h' cache_control block must not come after a ttl='5m' one.")
    if "budget_tokens" in thinking:
        if not 1_024 <= thinking["budget_tokens"] < body["max_tokens"]:
            return _error(400, "`max_tokens` must be greater than `thinking.budget_tokens`.")
        return None
    effort = body.get("output_config", {}).get("effort", "high")
    return _thinking_uses_up(body["max_tokens"], (thinks or always_thinks) and effort)


def _google(request):
    model, config = request.model, request.generation
    thinking, limit = config.get("thinkingConfig", {}), config.get("maxOutputTokens")
    budget, level = thinking.get("thinkingBudget"), thinking.get("thinkingLevel")
    if model in _CLOSED_GEMINI:
        return _error(404, f"This model models/{model} is no longer available to new users.")
    if not _GEMINI.fullmatch(model):
        return _error(404, f"models/{model} is not found for API version v1beta.")
    if level and budget is not None:
        return _error(400, "You can only set only one of thinking budget and thinking level.")
    if (level and "2.5" in model) or (level == "MINIMAL" and "pro" in model):
        return _error(400, "Thinking level is not supported for this model.")
    if budget == 0 and "pro" in model:
        return _error(400, "Budget 0 is invalid. This model only works in thinking mode.")
    if request.schema and request.tools and "2.5" in model:
        return _error(400, "Function calling with a response mime type is unsupported.")
    if (limit or 0) > 65_536:
        return _error(400, "Unable to submit request: maxOutputTokens is above 65536.")
    if budget is not None:
        return _thinking_uses_up(limit, "low" if budget >= (limit or 0) else None)
    return _thinking_uses_up(limit, level or "high")


def _openai(request):
    model, effort = request.model, (request.body.get("reasoning") or {}).get("effort", "medium")
    if not _CODEX.fullmatch(model):
        return _error(404, f"The model `{model}` does not exist or you do not have access to it.")
    if model in _PAID_CODEX and _plan(request.headers) == "free":
        said = f"The '{model}' model is not supported when using Codex with a ChatGPT account."
        return _error(400, said)
    if fault := strict_fault(request.schema):
        return _error(400, f"Invalid schema for response_format 'codex_output_schema': {fault}")
    if effort not in _CODEX_EFFORTS:
        return _error(400, f"Unsupported value for reasoning.effort: '{effort}'.")
    return None


def ollama_capabilities(model):
    """A model whose template has no place for tools cannot be given any."""
    return ["completion"] if model.startswith("smollm") else ["completion", "tools"]


def _ollama(request):
    if request.tools and "tools" not in ollama_capabilities(request.model):
        return _error(400, f"registry.ollama.ai/library/{request.model} does not support tools")
    return None


def _plan(headers):
    """The ChatGPT plan that a request's token is for."""
    match headers.get("authorization", "").split("."):
        case [_, claims, _]:
            claims = json.loads(base64.urlsafe_b64decode(claims + "=="))
            return claims.get("https://api.openai.com/auth", {}).get("chatgpt_plan_type")
    return None


def codex_catalog(headers):
    """The models that a free plan is told of. Other logins use the catalogue that codex ships."""
    if _plan(headers) != "free":
        return None
    entry = {
        "default_reasoning_level": "high",
        "supported_reasoning_levels": [{"effort": e, "description": ""} for e in _CODEX_EFFORTS],
        "shell_type": "unified_exec",
        "apply_patch_tool_type": "freeform",
        "visibility": "list",
        "supported_in_api": True,
        "base_instructions": "You are Codex.",
        "support_verbosity": False,
        "experimental_supported_tools": [],
        "truncation_policy": {"mode": "tokens", "limit": 10_000},
    }
    names = enumerate(_FREE_CODEX)
    return {"models": [entry | {"slug": s, "display_name": s, "priority": n} for n, s in names]}


def code_assist(body):
    """Google's answer to a gemini that is signed in: only a licensed project is served."""
    if body.get("cloudaicompanionProject") == CODE_ASSIST_PROJECT:
        tier = {"id": "standard-tier", "name": "Standard"}
        return {"currentTier": tier, "cloudaicompanionProject": CODE_ASSIST_PROJECT}
    reason = {"reasonCode": "UNSUPPORTED_CLIENT", "reasonMessage": SIGN_IN_ENDED}
    return {"ineligibleTiers": [reason | {"tierId": "free-tier"}]}
