"""Going on from a debate that has ended."""

from durable_debate.mcp import debates
from durable_debate.mcp.server import server
from support.homes import says
from support.mcp_host import Host

VOTE = {"topic": "Ship on Friday?", "choices": ["yes", "no"], "rounds": 0}


async def held(host, script):
    started = await host.ask("start_debate", **VOTE, agents=[script.agent])
    return (await host.verdict(started["debate_id"]))["debate_id"]


async def test_a_slow_answer_is_paid_for_once_whichever_server_is_asked(shared_home, monkeypatch):
    script = shared_home.script(
        {"*/ask/*": {"text": "QA is done.", "gate": "go"}, "*": says("yes")}
    )
    async with Host(server()) as host, Host(server()) as other:
        question = {"debate_id": await held(host, script), "question": "Why?"}
        with monkeypatch.context() as patch:
            patch.setattr(debates, "WAIT_SECONDS", 0)
            waiting = [await one.ask("ask_debate", **question) for one in (host, host, other)]
        await script.reached(stage="ask")
        script.open_gate("go")
        answers = [await one.ask("ask_debate", **question) for one in (host, other, host)]
        assert len(script.calls(stage="ask")) == 1
        await host.ask("ask_debate", **question | {"question": "Why not?"})
        assert "it is empty" in await host.refusal("ask_debate", **question | {"question": " "})

    assert {(one["status"], "answer" in one) for one in waiting} == {("running", False)}
    assert {(one["answer"], "next" in one) for one in answers} == {("QA is done.", False)}
    assert len(script.calls(stage="ask")) == 2


async def test_a_question_that_got_no_answer_can_be_put_again(shared_home):
    logged_out = {"stderr": "Invalid API key", "exit": 2}
    script = shared_home.script({"*/ask/*": [logged_out, "QA is done."], "*": says("yes")})
    async with Host(server()) as host:
        question = {"debate_id": await held(host, script), "question": "Why?"}
        assert "the moderator did not answer" in await host.refusal("ask_debate", **question)
        answers = [(await host.ask("ask_debate", **question))["answer"] for _ in range(2)]

    assert (answers, len(script.calls(stage="ask"))) == (["QA is done."] * 2, 2)


async def test_the_same_fork_is_paid_for_once_and_reuses_the_turns(shared_home):
    script = shared_home.script({"*/opening/*": says("yes"), "*": says("no")})
    async with Host(server()) as host, Host(server()) as other:
        parent = await held(host, script)
        first = await host.ask("fork_debate", debate_id=parent, rounds=1)
        early = await other.ask("fork_debate", debate_id=parent[:8], rounds=1)
        result = await host.verdict(first["debate_id"])
        assert await host.ask("fork_debate", debate_id=parent, rounds=1) == result
        assert (len(script.calls(round=0)), len(script.calls(round=1))) == (3, 3)

        follow_up = await host.ask("fork_debate", debate_id=parent, topic="Or on Monday?")
        assert (await host.verdict(follow_up["debate_id"]))["topic"] == "Or on Monday?"
        refusal = await host.refusal("fork_debate", debate_id=parent, replace={"x": "scripted"})

    assert (early["debate_id"], result["answer"]) == (first["debate_id"], "no")
    assert "unknown seat or agent 'x'" in refusal


async def test_a_running_debate_can_be_neither_asked_nor_forked(shared_home):
    script = shared_home.script({"*": {"text": says("yes"), "gate": "go"}})
    async with Host(server()) as host:
        debate_id = (await host.ask("start_debate", **VOTE, agents=[script.agent]))["debate_id"]
        asked = await host.refusal("ask_debate", debate_id=debate_id, question="Why?")
        forked = await host.refusal("fork_debate", debate_id=debate_id)
        script.open_gate("go")
        await host.verdict(debate_id)
        late = await host.refusal("say_to_debate", debate_id=debate_id, text="And more.")

    assert "wait_for_debate" in asked
    assert "still running" in forked
    assert "fork_debate continues it" in late
