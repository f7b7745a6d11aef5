"""The set-up lines of the docs, in the real claude, gemini and codex, against a loopback API."""

import re
import shlex
import sysconfig
from pathlib import Path

from support import real_clis
from support.homes import CACHE, ROOT, says, until

# For each host: how to let it call the tool unattended, and what its model calls the tool.
HOSTS = {
    "claude": ("--print --allowedTools mcp__debate", "mcp__debate__start_debate"),
    "gemini": (
        "--model flash --allowed-tools mcp_debate_start_debate",
        "mcp_debate_start_debate",
    ),
    "codex": (
        "exec --skip-git-repo-check -c mcp_servers.debate.required=true "
        "-c mcp_servers.debate.default_tools_approval_mode=approve --model gpt-5.5",
        "start_debate",
    ),
}


def test_each_host_starts_a_debate_on_its_project_after_its_line_from_the_docs(home, api):
    real_clis.install(home, api)
    real_clis.set_up_plainly(home, api)
    (home.bin / "debate").symlink_to(Path(sysconfig.get_path("scripts"), "debate"))
    (home.path / ".env").write_text(f"DEBATE_CACHE={CACHE}")
    script = home.script({"*": says("yes")})
    (project := home.user / "shop").mkdir()
    (project / "app.py").write_text("pass\n")
    lines = re.findall(r"^(\w+) (mcp add .*)", (ROOT / "docs" / "mcp.md").read_text(), re.M)

    for host, line in lines:
        unattended, tool = HOSTS[host]
        arguments = {"topic": f"Is {host} set up?", "agents": [script.agent], "rounds": 0}
        steps = [{"tool": (tool, arguments | {"repo": "."}), "namespace": "mcp__debate"}]
        api.answer = lambda request, steps=steps: steps.pop() if steps else "Done."
        line = line.replace(" debate ", f" debate --env DEBATE_HOME={home.path} ", 1)
        home.debate(*shlex.split(line), program=[host])
        home.debate(*unattended.split(), program=[host], stdin="Hold a debate.", cwd=project)
        (started,) = until(lambda host=host: home.json("list", "--search", host), "its debate")
        assert started["debate_id"] in api.requests[-1].text
        assert home.json("view", started["debate_id"])["config"]["repo"]["files"] == 1

    until(lambda: [one["status"] for one in home.json("list")] == ["completed"] * 3, "their ends")
