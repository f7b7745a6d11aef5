"""Scenarios for keep.py: typed results, calibrations, evidence, moderators, asks and the cap."""

import json

from keeper import scenario

from durable_debate import DebateConfig
from support.homes import says

YES_NO = {"choices": ["yes", "no"]}
DEAD = {"exit": 1}  # The message for a permanent failure would name the config's path.
SCHEMA = {
    "type": "object",
    "properties": {
        "severity": {"enum": ["low", "high"]},
        "rollback": {"type": "boolean"},
        "summary": {"type": "string"},
    },
    "required": ["severity", "rollback", "summary"],
}


def gives(severity, rollback):
    value = {"severity": severity, "rollback": rollback, "summary": "The logs show it."}
    return f"It follows.\n{json.dumps(value)}"


def calibration(script):
    who = {"agent": "scripted", "model": script.folder.name, "scale": 1, "nobody_right": 0}
    seats = [{"name": n, "weight": w, **who} for n, w in {"b": 1.2, "c": 1.1, "a": 1}.items()]
    return {"form": "two_choices", "seats": seats, "labels": 200, "digest": "d"}


@scenario
async def typed(keeper):
    steps = {"a/*": gives("low", True), "b/*": gives("high", False), "*": gives("high", True)}
    record = await keeper.hold("typed", keeper.config(steps, output_schema=SCHEMA, rounds=1))
    assert record.output["severity"] == "high"

    config = keeper.config({"*": "I have no object."}, output_schema=SCHEMA, rounds=0)
    assert (await keeper.hold("typed-without-an-object", config)).has_no_valid_object


@scenario
async def calibrated(keeper):
    for name, steps, calls in (("settled", {}, 2), ("disputed", {"c/*": says("no")}, 3)):
        script = keeper.home.script(steps | {"*": says("yes")})
        options = YES_NO | {"calibration": calibration(script), "escalate": True}
        config = DebateConfig(topic="Ship on Friday?", agents=script.seats(), **options)
        assert len((await keeper.hold(f"calibrated-{name}", config)).turns) == calls


@scenario
async def evidence(keeper):
    (repo := keeper.home.user / "evidence").mkdir()
    (repo / "pay.py").write_text("def share(total, people):\n    return total / people\n")
    quoting = says("no", 'See <quote path="pay.py">return total / people</quote>')
    steps = {"a/*": f"{says('yes')}\nAMENDMENT: Guard the division.", "*": quoting}
    config = keeper.config(steps, repo=repo, rounds=1, **YES_NO)
    await keeper.client.run(config, debate_id="evidence")
    await keeper.client.ask("evidence", "Why not?")

    record = await keeper.keep_debate("evidence")
    assert record.citations[0].verified
    await keeper.keep_ask("ask", "evidence")


@scenario
async def moderators(keeper):
    """The moderator's agent fails, in a debate and in an ask, and another seat's takes over."""

    def config(steps):
        first, others = keeper.home.script(steps), keeper.home.script({"*": says("Postgres")})
        return DebateConfig(topic="Which store?", agents=[*first.seats("a"), *others.seats("bc")])

    record = await keeper.hold(
        "moderator-handed-over", config({"a/*": says("Postgres"), "*": DEAD})
    )
    assert record.decided_by == "synthesis"

    await keeper.client.run(config({"*/ask/*": DEAD, "*": says("Postgres")}), debate_id="asked")
    assert (await keeper.client.ask("asked", "Why?")).answer
    await keeper.keep_ask("ask-handed-over", "asked")


@scenario
async def standbys(keeper):
    """A seat's agent fails in a rebuttal, and a standby takes its seat and the moderator's."""
    first = keeper.home.script({"a/opening/*": says("Postgres"), "*": DEAD})
    others, standby = (keeper.home.script({"*": says(each)}) for each in ("SQLite", "Postgres"))
    agents = [*first.seats("a"), *others.seats("bc")]
    config = DebateConfig(topic="Which store?", agents=agents, standby=[standby.agent], rounds=1)

    record = await keeper.hold("standby", config)
    assert any(turn.stands_in_for and turn.success for turn in record.turns)


@scenario
async def errand(keeper):
    config = {"topic": "Ship on Friday?", "agents": ["priced"]}
    job = {"activity": "estimate_debate", "input": {"config": config, "texts": "estimate"}}
    await keeper.temporal.execute_workflow("DebateErrand", job, id="errand", task_queue="debates")
    await keeper.keep_history("errand")


@scenario
async def cap(keeper):
    home = keeper.home
    await keeper.restart("[cap]\nbudget_tokens = 6000\nbatch_budget_tokens = 3000\n")

    config = keeper.config({"*": says("yes")}, rounds=10, consensus="off", **YES_NO)
    record = await keeper.hold("capped", config)
    assert (record.is_capped, record.stop_reason) == (True, "budget")

    flags = ("-a", home.script({"*": says("yes")}).agent, "--choices", "yes,no", "--rounds", "0")
    questions = "".join(f"Ship build {n}?\n" for n in range(12))
    done = home.json("batch", "-", *flags, "--debaters", "2", stdin=questions, code=1)
    assert {row["status"] for row in done["rows"]} == {"completed", "skipped"}
    await keeper.keep_history("batch-capped", done["batch_id"])

    await keeper.restart()
