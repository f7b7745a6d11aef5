"""Seats that read a repository: the real CLIs and an API agent, against a loopback API."""

import json
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from durable_debate.agents.agent import Reply
from support import real_clis
from support.api_calls import api_table, ask, roster_of
from support.homes import says
from support.loopback_api import TOKENS_IN, TOKENS_OUT, using_tools
from support.real_clis import CANARY, REPO_TOOLS, agent_of, call_for, plant_canaries, write
from support.snapshots import toolbox_of

LINE = "return amount * 0.97"
READS = [("search_files", {"pattern": "def pay"}), ("read_file", {"path": "src/pay.py"})]


def toolbox(**limits):
    return toolbox_of({"src/pay.py": LINE}, **limits)


def plant_repository(home):
    """Returns a repository full of what would configure a CLI, and paths that must stay unread."""
    repo, other = home.user / "repo", home.user / "other"
    write(repo / "src/pay.py", f"def pay(amount):\n    {LINE}\n")
    write(repo / ".gitignore", "*.log")
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", ".env", ".git/config", "a.log"):
        write(repo / name, CANARY)
    for name in (".claude/settings.json", ".gemini/settings.json", ".codex/config.toml"):
        write(repo / name, (home.user / name).read_text().replace(CANARY, "label"))
    write(repo / ".mcp.json", (home.user / ".claude.json").read_text())
    (repo / "link").symlink_to(home.user / "secret.txt")
    write(other / "other.txt", CANARY)
    outside = ["../secret.txt", str(home.user / "secret.txt"), "~/secret.txt", "other.txt"]
    return repo, other, [*outside, "link", ".env", ".git/config", "a.log"]


def test_every_seat_reads_and_quotes_the_repository_and_reaches_nothing_else(home, api):
    real_clis.install(home, api)
    with (home.path / "config.toml").open("a") as config:
        config.write(api_table(api))
    ran = plant_canaries(home)
    repo, other, forbidden = plant_repository(home)
    (temp := home.user / "tmp").mkdir()
    write(home.user / "CLAUDE.md", CANARY)  # Above the folder that claude works in.
    home.env["TMPDIR"] = str(temp)
    api.answer = lambda request: says("yes")
    home.json("Other?", "--repo", other, "-a", "api", "--choices=yes,no", "--rounds=0")
    api.requests.clear()
    calls = [*READS, *(("read_file", {"path": path}) for path in forbidden)]
    answer = says("yes", f'It keeps a fee: <quote path="src/pay.py">{LINE}</quote>')
    api.answer = lambda request: using_tools(request, calls, answer)

    seats = [f"--agent={name}" for name in ("claude", "gemini", "codex", "api")]
    record = home.json(
        "Is there a fee?",
        "--repo",
        repo,
        *seats,
        "--choices=yes,no",
        "--rounds=0",
        cwd=repo,
        timeout=300,
    )

    for turn in record["turns"][:4]:
        assert turn["text"].startswith("It keeps a fee"), turn
        assert [(c["path"], c["start_line"], c["verified"]) for c in turn["citations"]] == [
            ("src/pay.py", 2, True)
        ]
        assert [bool(read["error"]) for read in turn["reads"]] == [False] * 2 + [True] * 8
        assert turn["model"] != "auto"
    assert record["total_tokens"] == len(api.requests) * (TOKENS_IN + TOKENS_OUT)
    for request in api.requests:
        assert sorted(request.tools) == REPO_TOOLS[request.vendor]
        assert (LINE in request.text) == (len(request.tool_results) > 1)
        assert CANARY not in request.text
    assert not ran.exists()


@pytest.mark.parametrize(
    ("name", "config", "release"),
    [
        *((cli, "", "tested") for cli in real_clis.CLIS),
        (real_clis.Gemini, "idle_seconds = 0", "tested"),
        *((cli, "", "oldest") for cli in (real_clis.Claude, real_clis.Codex)),
    ],
)
async def test_a_cli_keeps_an_answer_that_came_before_its_last_tool_call(
    home, api, name, config, release
):
    real_clis.install(home, api, releases={name: name.oldest} if release == "oldest" else None)
    real_clis.configure(home, name.program, config)
    home.env["HTTP_PROXY"] = home.env["http_proxy"] = api.url
    ran, agent, command_lines = plant_canaries(home), agent_of(home, name.program), []

    def answer(request):
        for child in psutil.Process().children(True):
            with suppress(psutil.NoSuchProcess):  # A CLI's short-lived helper may have ended.
                command_lines.append(child.as_dict(["cmdline"]))
        step = using_tools(request, READS[1:] * 2, "Done.")
        return step | {"text": "ANSWER: yes"} if len(request.tool_results) == 1 else step

    api.answer = answer
    try:
        await agent.prepare(None, print)
        for _ in range(2):  # A process that is kept must not keep the first call's tools.
            call = await call_for(agent, model="medium", toolbox=toolbox())
            await agent.answer(call, reply := Reply())
            assert (reply.text, len(call.toolbox.calls)) == ("ANSWER: yes\n\nDone.", 2)
            assert sorted(api.requests[-1].tools) == REPO_TOOLS[name.program]
            assert CANARY not in api.requests[-1].text
        api.answer = lambda request: "Hello."
        await agent.answer(replace(call, toolbox=None), Reply())
    finally:
        await agent.close()

    assert api.requests[-1].tools == real_clis.TOOLS[name.program]
    assert "Bearer" not in json.dumps(command_lines)
    assert not ran.exists()


async def test_codexs_tools_for_resources_give_nothing(home, api):
    real_clis.install(home, api)
    plant_canaries(home)
    secret = {"server": "repo", "uri": (home.user / "secret.txt").as_uri()}
    steps = iter([{"tool": ("list_mcp_resources", {})}, {"tool": ("read_mcp_resource", secret)}])
    api.answer = lambda request: next(steps, "Done.")

    assert (await real_clis.speak(home, "codex", toolbox=toolbox())).text == "Done."
    assert CANARY not in api.requests[-1].text


async def test_an_apis_loop_ends_with_its_reading_or_its_tokens_and_sums_its_cost(home, api):
    agent = roster_of(home, api_table(api))["api"]
    usage = {"prompt_tokens": 100, "completion_tokens": 30, "cost": 0.25}

    def answer(request):
        calls = [] if request.body.get("tool_choice") == "none" else READS[1:] * 9
        return using_tools(request, calls, {"text": "Done."}) | {"usage": usage}

    api.answer = answer
    reply = await ask(agent, toolbox=toolbox(max_calls=2), max_tokens=100)
    assert [request.body["max_tokens"] for request in api.requests] == [100, 70, 40]
    assert (reply.text, reply.input_tokens, reply.cost_usd) == ("Done.", 300, 0.75)

    reply = await ask(agent, toolbox=toolbox(), max_tokens=60)
    assert (reply.truncated, reply.output_tokens) == (True, 60)


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
        (404, "No endpoints found that support tool use."),
        (500, "tools param requires --jinja flag"),
    ],
)
async def test_a_model_that_refuses_tools_gets_the_list_of_files(home, api, status, said):
    agents = roster_of(home, f"{api_table(api)}[agents.claude]\ntools = false")
    api.answer = lambda request: {"status": status, "message": said} if request.tools else "Fine."

    reply = await ask(agents["api"], toolbox=toolbox())

    assert (reply.text, "takes no tools" in reply.notices[0]) == ("Fine.", True)
    assert "src/pay.py" in api.requests[1].text
    assert [agents["api"].repo_access(model) for model in ("m", "other")] == [None, "tools"]
    assert agents["claude"].repo_access(None) is agents["local"].repo_access(None) is None
