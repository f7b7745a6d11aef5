"""Any other agent that speaks ACP, seated from the config alone."""

import json
import sys

import pytest

from durable_debate.agents.cli.acp.profile import shipped_profile
from durable_debate.agents.cli.acp.templates import fill
from durable_debate.agents.cli.acp.user_settings import users_values, variables_named_in
from durable_debate.agents.errors import AgentError
from durable_debate.models.errors import BadInputError
from support.api_calls import roster_of
from support.homes import ROOT
from support.real_clis import agent_of, call_for, speak
from support.snapshots import toolbox_of


def table(home, name="mine", more="", **script):
    program = [sys.executable, "-I", "-S", str(ROOT / "tests/support/acp_agent.py")]
    command = [*program, json.dumps(script), str(home.user / "received")]
    return f'[agents.{name}]\nkind = "acp"\ncommand = {json.dumps(command)}\n{more}\n'


def received(home):
    return [json.loads(line) for line in (home.user / "received").read_text().splitlines()]


def piece(text, **more):
    return {
        "sessionUpdate": "agent_message_chunk",
        "content": {"type": "text", "text": text},
    } | more


def asking_for(title):
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once")]
    asked = {"toolCall": {"toolCallId": "1", "title": title}, "options": options}
    return {"method": "session/request_permission", "params": asked}


def test_it_is_seated_when_named_and_doctor_says_that_its_tools_may_be_on(home):
    usage = {"inputTokens": 100, "outputTokens": 20}
    home.configure(
        table(home, models=["a", "b"], result={"stopReason": "end_turn", "usage": usage})
    )

    record = home.json("Ship?", "--choices=yes,no", "-a", "mine", "-a", "mine:b", "--rounds=0")
    doctor = home.debate("doctor").out

    assert (record["answer"], [turn["model"] for turn in record["turns"][:2]]) == (
        "yes",
        ["a", "b"],
    )
    assert record["total_tokens"] == 120 * len(record["turns"])
    assert "own tools are not known to be off" in " ".join(doctor.split())


@pytest.mark.parametrize("name", ["mine", "claude", "qwen"])
async def test_it_is_never_seated_unasked(home, name):
    assert (await roster_of(home, table(home, name)).default_panel())[0] == ["local"]
    assert not (home.user / "received").exists()


async def test_it_gets_both_parts_of_the_prompt_and_no_key_that_it_was_not_passed(home):
    home.env |= {"A_TOKEN": "a", "B_TOKEN": "b", "PLAIN": "c"}
    home.configure(table(home, more='pass_env = ["B_TOKEN"]'))

    await speak(home, "mine")

    assert received(home)[-1]["params"]["prompt"][0]["text"].startswith("You debate.\n\nThe quest")
    assert {"A_TOKEN", "B_TOKEN", "PLAIN"} & {*agent_of(home, "mine").env} == {"B_TOKEN", "PLAIN"}


async def test_its_profile_says_where_it_reports_usage_and_errors(home):
    reports = """[agents.mine.profile.reports]
        usage = "notifications[].update._meta.usage | [-1]"
        error = "notifications[].update._meta.failed | [0]"
    """
    counted = piece("", _meta={"usage": {"inputTokens": 7, "outputTokens": 2, "thoughtTokens": 3}})
    home.configure(table(home, more=reports, updates=[piece("Yes."), counted]))
    reply = await speak(home, "mine")
    home.configure(table(home, more=reports, updates=[piece("Oh", _meta={"failed": "401 No"})]))

    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Yes.", 7, 5)
    with pytest.raises(AgentError, match="is not logged in"):
        await speak(home, "mine")


@pytest.mark.parametrize(
    "update",
    [
        {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "bash", "status": "pending"},
        {"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed"},
        {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "repo_run_command"},
        asking_for("read_file"),
    ],
)
async def test_a_tool_that_it_was_not_given_stops_the_call(home, update):
    home.configure(table(home, http=True, updates=[update, piece("Done.")]))

    with pytest.raises(AgentError, match="reported a tool that it was not given"):
        await speak(home, "mine", toolbox=toolbox_of({"a.txt": "a"}))
    assert "selected" not in json.dumps(received(home))


async def test_it_may_use_our_tools_once_at_a_time_and_no_file_of_the_workers(home):
    read = {"method": "fs/read_text_file", "params": {"path": str(home.path / "config.toml")}}
    home.configure(table(home, http=True, updates=[asking_for("repo/read_file"), read, piece("A")]))

    await speak(home, "mine", toolbox=toolbox_of({"a.txt": "a"}))

    *_, opened, _, permission, file = received(home)
    assert [server["name"] for server in opened["params"]["mcpServers"]] == ["repo"]
    assert permission["result"]["outcome"] == {"outcome": "selected", "optionId": "allow_once"}
    assert file["error"]["code"] == -32601


async def test_one_that_takes_no_server_gets_the_list_of_files(home):
    home.configure(table(home))

    reply = await speak(home, "mine", toolbox=toolbox_of({"a.txt": "a"}))

    assert "saw only the list of files" in reply.notices[0]
    assert "a.txt" in received(home)[-1]["params"]["prompt"][0]["text"]


@pytest.mark.parametrize(
    ("stop", "problem"),
    [
        ("refusal", "refused to answer"),
        ("cancelled", "stopped before the end of its reply"),
        (None, "did not say whether its reply is whole"),
    ],
)
async def test_a_reply_that_did_not_end_is_no_position(home, stop, problem):
    home.configure(table(home, result={"stopReason": stop}))

    with pytest.raises(AgentError, match=problem):
        await speak(home, "mine")


async def test_a_model_that_it_does_not_offer_is_refused(home):
    home.configure(table(home, models=["alpha"]) + table(home, "plain"))

    with pytest.raises(BadInputError, match="alpha"):
        await call_for(agent_of(home, "mine"), model="beta")
    with pytest.raises(BadInputError, match="offers no choice of model"):
        await call_for(agent_of(home, "plain"), model="beta")


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        (["/missing"], "needs the program '/missing', which was not found"),
        (["/bin/sh", "-c", "echo No such flag >&2"], "ended before it had answered: No such flag"),
    ],
)
async def test_a_wrong_command_is_named(home, command, problem):
    home.configure(f'[agents.mine]\nkind = "acp"\ncommand = {json.dumps(command)}\n')

    readiness = await agent_of(home, "mine").check()

    assert (readiness.problem, "Check its command" in readiness.remedy) == (problem, True)


async def test_a_missing_login_gets_the_profiles_remedy(home):
    error = {"code": -32000, "message": "Who are you?"}
    home.configure(table(home, more='profile.login = "Run `mine login`."', error=error))

    readiness = await agent_of(home, "mine").check()

    assert (readiness.problem, readiness.remedy) == ("is not logged in", "Run `mine login`.")


@pytest.mark.parametrize(
    "line", ['profile.arguments = ["{{ a b }}"]', 'profile.reports.usage = "["']
)
async def test_a_wrong_expression_is_named_before_any_call(home, line):
    with pytest.raises(BadInputError, match=r"agents.mine.profile.*is no JMESPath expression"):
        roster_of(home, table(home, more=line))


def test_a_template_leaves_out_what_is_unset_and_never_expands_a_value():
    template = {"a": ["--x={{ no }}", "--y={{ text }}"], "b": {"c": "{{ no }}"}, "d": "{{ zero }}"}

    assert fill(template, {"text": "{{ zero }}", "zero": 0}) == {"a": ["--y={{ zero }}"], "d": 0}


def test_settings_are_found_without_a_home_variable_and_name_their_own_variables(home):
    provider = {"a": {"env": ["A_KEY"], "options": {"apiKey": "{env:b_key}", "baseURL": "$C_URL"}}}
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": provider, "mcp": {"env": "D_KEY"}})}

    values = users_values(shipped_profile("opencode"), env)

    assert variables_named_in(values["user"]) == {"A_KEY", "b_key", "C_URL"}


async def test_a_free_text_title_passes_if_the_calls_id_names_our_tool(home):
    call = {"sessionUpdate": "tool_call", "toolCallId": "mcp_repo_read_file__1", "title": "Read a"}
    home.configure(table(home, http=True, updates=[call, piece("Done.")]))

    assert (await speak(home, "mine", toolbox=toolbox_of({"a": "a"}))).text == "Done."
