"""Single calls to a chat-completions API, in the dialects and with the errors of real servers."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from durable_debate.agents.errors import AgentError
from durable_debate.models.errors import BadInputError
from support.api_calls import ask, roster_of
from support.chat_api import MOST_TOKENS


@pytest.fixture
def build(home, api):
    def build(config="", path="/v1", **env):
        table = f'[agents.api]\nkind = "openai"\nbase_url = "{api.url}{path}"\n{config}'
        return roster_of(home, table, **env)["api"]

    return build


@pytest.fixture
def agent(build):
    return build()


async def failure(agent, **settings):
    with pytest.raises(AgentError) as caught:
        await ask(agent, **settings)
    return caught.value


def refuses(key, **error):
    return lambda request: {"status": 400, **error} if key in request.body else "Fine."


async def test_nothing_is_sent_that_was_not_set_and_the_reply_names_its_model(api, agent):
    api.answer = lambda request: {"text": "Fine.", "model": "m-2026-10"}
    reply = await ask(agent)

    assert api.requests[0].body.keys() == {"model", "messages", "stream", "stream_options"}
    assert (reply.text, reply.model, reply.notices) == ("Fine.", "m-2026-10", [])


@pytest.mark.parametrize("finish", ["content_filter", "abort", "tool_calls", "newly_invented"])
async def test_any_end_but_a_normal_stop_is_a_cut(api, agent, finish):
    api.answer = lambda request: {"text": "Sum it.\nANSWER: 4", "finish": finish}
    reply = await ask(agent)

    assert reply.truncated
    assert finish in reply.notices[0]


@pytest.mark.parametrize("finish", ["stop", "eos", "end_turn", "STOP"])
async def test_a_normal_stop_has_several_names(api, agent, finish):
    api.answer = lambda request: {"text": "Fine.", "finish": finish}
    assert not (await ask(agent)).truncated


async def test_of_content_in_parts_only_the_text_is_the_reply(api, agent):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Maybe not."}]}
    parts = [thought, {"type": "text", "text": "It "}]
    api.answer = lambda request: {"deltas": [{"content": parts}, {"content": None}, "holds."]}

    assert (await ask(agent)).text == "It holds."


@pytest.mark.parametrize(
    "step",
    [
        {"deltas": [{"refusal": "I will "}, {"refusal": "not."}]},
        {"deltas": [{"content": [{"type": "refusal", "refusal": "No."}]}]},
        {"deltas": [], "finish": "content_filter"},
    ],
)
async def test_a_refusal_is_final(api, agent, step):
    api.answer = lambda request: step
    error = await failure(agent)

    assert (error.kind, error.problem) == ("permanent", "refused to answer")


@pytest.mark.parametrize(
    ("usage", "written"),
    [
        ({"total_tokens": 790}, 720),
        ({"total_tokens": 790, "completion_tokens_details": {"reasoning_tokens": 700}}, 720),
        ({"completion_tokens_details": {"reasoning_tokens": 700}}, 720),
        ({"total_tokens": 90, "completion_tokens_details": {"reasoning_tokens": 15}}, 20),
        ({"total_tokens": None, "completion_tokens_details": None}, 20),
    ],
)
async def test_reasoning_tokens_are_counted_once_wherever_they_stand(api, agent, usage, written):
    usage = {"prompt_tokens": 70, "completion_tokens": 20} | usage
    api.answer = lambda request: {"text": "Fine.", "usage": usage}

    assert (await ask(agent)).output_tokens == written


@pytest.mark.parametrize(
    ("own_key", "upstream", "cost"), [(True, 0.5, 0.75), (False, 0.5, 0.25), (True, None, None)]
)
async def test_with_the_users_own_key_the_cost_is_fee_plus_upstream(
    api, agent, own_key, upstream, cost
):
    usage = {"prompt_tokens": 70, "prompt_tokens_details": {"cached_tokens": 64}, "cost": 0.25}
    usage |= {"is_byok": own_key, "cost_details": {"upstream_inference_cost": upstream}}
    api.answer = lambda request: {"text": "Fine.", "usage": usage}
    reply = await ask(agent)

    assert (reply.cost_usd, reply.cached_tokens) == (cost, 64)


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ({"status": 429, "error": {"code": "insufficient_quota"}}, "is out of credit"),
        ({"status": 429, "message": "Request too large for m"}, "cannot take a prompt this long"),
        ({"last": {"error": {"code": 402, "message": "Pay up"}}}, "is out of credit"),
        ({"last": {"error": {"code": "insufficient_quota", "message": "No"}}}, "is out of credit"),
        ({"last": {"error": {"code": "429", "message": "Slow down"}}}, "is rate-limited"),
        ({"last": {"choices": [{"error": {"code": 429, "message": "Wait"}}]}}, "is rate-limited"),
        ({"last": {"error": "The worker fell over"}}, "failed"),
    ],
)
async def test_an_error_is_read_by_its_code_in_a_stream_too(api, agent, step, problem):
    api.answer = lambda request: step

    assert (await failure(agent)).problem == problem
    assert len(api.requests) == 1


@pytest.mark.parametrize("status", [503, 529])
async def test_an_overload_is_waited_out_as_the_server_asks(api, agent, status):
    for header in (40, format_datetime(datetime.now(UTC) + timedelta(seconds=40), usegmt=True)):
        api.answer = lambda request, header=header: {"status": status, "retry_after": header}
        error = await failure(agent)

        assert (error.kind, error.retry_after) == ("rate_limit", pytest.approx(40, abs=10))


async def test_refused_stream_options_are_left_out_from_then_on(api, agent):
    detail = [{"loc": ["body", "stream_options"], "msg": "Extra input", "input": "temperature"}]
    api.answer = refuses("stream_options", status=422, error={"message": None, "detail": detail})
    replies = [await ask(agent, temperature=0.3) for _ in range(2)]

    assert ["stream_options" in request.body for request in api.requests] == [True, False, False]
    assert (replies[1].notices, api.requests[-1].body["temperature"]) == ([], 0.3)


async def test_a_reasoning_model_is_asked_in_its_own_terms_and_that_is_remembered(api, agent):
    settings = {"temperature": 0.2, "max_tokens": 900, "reasoning": "off"}
    await ask(agent, "o9", **settings)
    api.requests.clear()
    reply = await ask(agent, "o9", **settings)

    [body] = [request.body for request in api.requests]
    assert (body["max_completion_tokens"], body["reasoning_effort"]) == (900, "low")
    assert len(reply.notices) == 2
    await ask(agent, "o9", reasoning="high")
    assert api.requests[-1].body["reasoning_effort"] == "high"


async def test_a_model_that_does_not_reason_is_asked_without_an_effort(agent):
    reply = await ask(agent, "gpt-4o", reasoning="high")
    assert reply.notices == ["gpt-4o refused the reasoning, and used its own."]


async def test_a_limit_above_the_models_maximum_is_dropped_but_a_lower_one_is_kept(api, agent):
    for limit in (MOST_TOKENS + 1, MOST_TOKENS + 9, 500):
        await ask(agent, "gpt-4o", max_tokens=limit)

    sent = [request.body.get("max_tokens") for request in api.requests]
    assert sent == [MOST_TOKENS + 1, None, None, 500]


@pytest.mark.parametrize(
    ("status", "message", "then"),
    [
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", None),
        (400, "max_tokens: 90000 > 64000, which is the maximum allowed", None),
        (400, "The maximum context length is 32768. You requested 90000 output tokens", None),
        (429, "Request too large on tokens per min: Limit 30000, Requested 91000.", 29_000),
    ],
)
async def test_other_servers_words_for_too_high_a_limit(api, agent, status, message, then):
    steps = iter([{"status": status, "message": message}, "Fine."])
    api.answer = lambda request: next(steps)
    await ask(agent, max_tokens=90_000)

    assert api.requests[1].body.get("max_tokens") == then


async def test_a_limit_that_is_too_low_is_never_dropped(api, agent):
    api.answer = lambda request: {"status": 400, "message": "max_tokens must be at least 1024"}
    await failure(agent, max_tokens=300)

    assert all(300 in request.body.values() for request in api.requests)


async def test_a_server_that_read_only_a_windows_worth_is_reported(api, agent):
    api.answer = lambda request: {"text": "Fine.", "usage": {"prompt_tokens": 4096}}

    assert "cut the prompt" in (await ask(agent, text="word " * 9_000)).notices[0]
    assert not (await ask(agent, text="word " * 4_000)).notices


async def test_headers_and_extra_body_are_sent_but_cannot_lift_a_limit(api, build):
    agent = build(
        'headers = { X-Team = "blue", Authorization = "Token ${PASS}" }\n'
        "extra_body = { top_k = 5, max_completion_tokens = 9000 }",
        PASS="opensesame",
    )
    await ask(agent, max_tokens=300)

    headers, body = api.requests[0].headers, api.requests[0].body
    assert (headers["x-team"], headers["authorization"]) == ("blue", "Token opensesame")
    assert (body["top_k"], body["max_tokens"]) == (5, 300)
    assert "max_completion_tokens" not in body


async def test_no_message_quotes_a_header(api, build):
    api.answer = lambda request: {"status": 401, "message": "Neither hunter2 nor swordfish"}
    agent = build('headers = { a = "Bearer hunter2", b = "${PASS}" }', PASS="swordfish")
    assert (await failure(agent)).said == "Neither [secret] nor [secret]"

    for wrong in ('"hunter2"', '{ a = "hunter2\\n" }', '{ "a: hunter2" = "" }', "{ a = 2 }"):
        with pytest.raises(BadInputError, match="headers") as caught:
            build(f"headers = {wrong}")
        assert "hunter2" not in str(caught.value)
    assert (await build('headers = { a = "${PASS}" }').check()).problem == "needs PASS"


@pytest.mark.parametrize("end", ["", "/chat/completions"])
async def test_an_azure_address_keeps_its_version_and_names_the_model(api, build, end):
    path = f"/openai/deployments/prod{end}?api-version=2024-10-21"
    agent = build('api_key_env = "AZURE"', path, AZURE="made-up")
    await ask(agent, await agent.resolve_model(None))

    request = api.requests[0]
    assert request.path == "/openai/deployments/prod/chat/completions"
    assert (request.headers["api-key"], request.body["model"]) == ("made-up", "prod")


async def test_a_missing_model_is_found_with_no_prompt_sent(api, agent):
    api.models = ["swift-1", "deep-2"]

    assert await agent.resolve_model("deep-2") == "deep-2"
    assert not api.requests
    with pytest.raises(BadInputError, match=r"model deep-3.*--moderator api:MODEL.*has deep-2"):
        await agent.resolve_model("deep-3")
    assert [request.body["messages"] for request in api.requests] == [[]]


@pytest.mark.parametrize(
    "server",
    [
        {},
        {"models": ["a", "b"], "aliases": ["a:free"]},
        {"models": ["a", "b"], "page": {"has_more": True}},
        {"models": ["a", "b"], "page": {"data": "unreadable"}},
    ],
)
async def test_a_list_that_lacks_a_model_is_no_reason_to_refuse_it(api, agent, server):
    vars(api).update(server)
    assert await agent.resolve_model("a:free") == "a:free"


async def test_with_no_model_a_servers_only_one_is_taken_else_the_choice_is_shown(api, build):
    api.models = ["only", "text-embedding-9"]
    assert await build().resolve_model(None) == "only"

    api.models = ["one", "two"]
    with pytest.raises(BadInputError, match=r"-a api:MODEL.*It has one, two"):
        await build().resolve_model(None)


def test_only_openai_is_told_which_project_to_bill(home):
    table = "".join(
        f'[agents.{name}]\nkind = "openai"\nbase_url = "{url}/v1"\n'
        for name, url in {"openai": "https://api.openai.com", "other": "http://127.0.0.1:1"}.items()
    )
    agents = roster_of(home, table, OPENAI_API_KEY="made-up", OPENAI_PROJECT_ID="proj_1")

    assert agents["openai"]._endpoint.headers["openai-project"] == "proj_1"
    assert "openai-project" not in agents["other"]._endpoint.headers
