"""A second user of the machine, with Temporal's command and `curl`, gets no word and no call."""

import base64
import json
import re
import subprocess
from contextlib import suppress

from support.homes import says, until

WORDS = "qxquestion", "qxfile", "qxreply", "qxremark", "qxask", "qxerror", "qxlive"
"""No other file may use these: the tests of clusters run without a key on the same server."""


def words_in(output):
    """Returns our words that are in some output, as they are or in base64."""
    texts = [output]
    for run in re.findall(r"[A-Za-z0-9+/]{8,}={0,2}", output):
        with suppress(ValueError):
            texts.append(base64.b64decode(run).decode(errors="replace"))
    everything = "".join(texts)
    return {word for word in WORDS if word in everything}


def own_temporal(temporal_cli, home, *arguments):
    """Runs Temporal's command as the owner, with the flags that `debate status` prints."""
    flags = home.debate("status").out.splitlines()[-1].split()
    done = subprocess.run([temporal_cli, *arguments, *flags], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_they_read_no_word_of_a_debate_while_it_runs_or_after(
    shared_home, other_user, their_temporal, temporal_cli
):
    home = shared_home
    script = home.script(
        {
            "practical/opening/0": {"stderr": "qxerror: not logged in", "exit": 1},
            "*/rebuttal/*": {"early": "qxlive ", "gate": "go", "text": says("qxreply")},
            "skeptical/*": says("no", "qxreply"),
            "*": says("qxreply", "qxreply"),
        }
    )
    (home.user / "qxfile.txt").write_text("qxfile")
    flags = ("-a", script.agent, "-f", "qxfile.txt", "--detach")
    debate_id = home.debate("qxquestion or not?", *flags).out.strip()
    until(lambda: script.calls(round=1), "round 1")
    home.debate("say", debate_id, "qxremark")
    status, one = home.json("status"), ("--workflow-id", debate_id, "--output", "json")
    api = f"{status['ui_url']}/api/v1/namespaces/default/workflows"
    looks = [
        ("workflow", "list", "--output", "json"),
        ("workflow", "describe", *one),
        ("workflow", "show", *one),
        *(("workflow", "query", "--name", name, *one) for name in ("record", "events", "progress")),
        ("workflow", "metadata", *one),
    ]

    def seen():
        pages = [other_user.curl(url) for url in (api, f"{api}/{debate_id}/history")]
        assert [code for code, _ in pages] == [200, 200]
        return [*(their_temporal(home, *look) for look in looks), *(body for _, body in pages)]

    def as_the_owner():
        return words_in("".join(own_temporal(temporal_cli, home, *look) for look in looks))

    until(lambda: "qxlive" in as_the_owner(), "live text")
    outputs = seen()
    script.open_gate("go")
    home.debate("watch", debate_id)
    home.debate("ask", debate_id, "qxask?")
    looks += [("workflow", "result", *one), ("workflow", "show", "-w", f"debate-ask-{debate_id}")]
    outputs += seen()

    assert debate_id in outputs[0]
    assert words_in("".join(outputs)) == set()
    assert as_the_owner() >= set(WORDS) - {"qxlive"}


def test_they_read_no_word_of_a_failure(shared_home, their_temporal, temporal_cli):
    given = json.dumps({"topic": "qxquestion", "agents": ["qxerror"]})
    start = ("--task-queue", "debates", "--type", "Debate", "--workflow-id", "bad-agent")
    own_temporal(temporal_cli, shared_home, "workflow", "execute", *start, "--input", given)
    show = ("workflow", "show", "-w", "bad-agent", "-o", "json")

    shown = their_temporal(shared_home, *show)

    assert "qxerror" in words_in(own_temporal(temporal_cli, shared_home, *show))
    assert "WORKFLOW_EXECUTION_FAILED" in shown
    assert words_in(shown) == set()


def test_the_codec_endpoint_answers_neither_them_nor_a_website(shared_home, temporal, other_user):
    status = shared_home.json("status")
    url, body = status["codec_endpoint"], ("--data", '{"payloads": [{"data": "AAAA"}]}')

    def own_curl(*arguments):
        command = ["/usr/bin/curl", "--silent", "--write-out", "%{http_code}", *body, *arguments]
        return int(subprocess.check_output(command)[-3:])

    assert [other_user.curl(f"{url}/{to}", *body)[0] for to in ("encode", "decode")] == [403, 403]
    assert other_user.curl(f"{url}/{'0' * 32}/encode", *body)[0] == 403
    assert own_curl(f"{url}/encode", "-H", f"Origin: {status['ui_url']}") == 200
    assert own_curl(f"{url}/encode", "-H", "Origin: http://127.0.0.1:1") == 403
    assert own_curl(f"{url}/encode", "-H", "Host: rebound.example:80") == 403
    assert own_curl(f"{url}/decode", "--data", "[") == 400
    secret = re.search(r"--codec-endpoint (\S+)", shared_home.debate("status", "--sign-in").out)[1]
    assert other_user.curl(f"{secret}/encode", *body)[0] == 200


def test_they_start_no_debate_and_the_owner_needs_one_flag(
    shared_home, their_temporal, temporal_cli
):
    script = shared_home.script({"*": says("yes")})
    debate = {"topic": "Q?", "agents": script.seats()}
    pattern = {"query": "Q?", "config": {"agents": script.seats()}}

    def execute(kind, given):
        return "workflow", "execute", "-t", "debates", "--type", kind, "--input", json.dumps(given)

    for command in (execute("Debate", debate), execute("Pattern", pattern)):
        assert "`debate status` prints" in their_temporal(shared_home, *command)
    assert script.calls() == []

    for command in (execute("Debate", debate), execute("Pattern", pattern)):
        assert '"answer":"yes"' in own_temporal(temporal_cli, shared_home, *command)
    assert len(script.calls(stage="opening")) == 6


def test_they_cannot_resume_or_speak_and_the_debate_is_not_blocked(
    shared_home, their_temporal, temporal_cli
):
    home = shared_home
    script = home.script({"*": says("yes")})
    flags = ("-a", script.agent, "--resolution", "moderator", "--review", "--detach")
    debate_id = home.debate("Q?", *flags).out.strip()
    until(lambda: home.json("view", debate_id)["waiting"] == "review", "the review")
    resume = ("-w", debate_id, "--name", "resume")
    proof = ("--input", json.dumps(f"resume {debate_id}"))

    their_temporal(home, "workflow", "signal", *resume)
    their_temporal(home, "workflow", "signal", *resume, *proof)
    their_temporal(home, "workflow", "signal", "-w", debate_id, "--name", "say", "-i", '"qxremark"')
    assert "fail" in their_temporal(home, "workflow", "update", "execute", *resume)

    assert home.json("view", debate_id)["waiting"] == "review"
    assert len(script.calls()) == 3
    own_temporal(temporal_cli, home, "workflow", "signal", *resume, *proof)
    assert home.json("watch", debate_id)["status"] == "completed"
    assert "qxremark" not in script.calls(stage="conclusion")[0].prompt
