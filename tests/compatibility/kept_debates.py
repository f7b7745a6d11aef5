"""Scenarios for keep.py: each protocol, each way in which a debate ends, forks and batches."""

import json
import re

from keeper import scenario

from durable_debate import DebateConfig, ForkOptions
from durable_debate.protocols import catalog
from support.homes import says
from support.records import event_of

PARTS = """
STAKES: The release and its users.
ASSUMPTIONS: That it is ready.
TERMS: Shipping means for all.
CLAIM: This is what I hold.
GROUNDS: The tests have passed.
RISK: A fault on Saturday.
STEELMAN: They want to be safe.
REPLY: Waiting has a cost too.
BLIND SPOT: Those who are on call.
AGREEMENTS: The tests do matter.
DISAGREEMENTS: The day to ship.
RECOMMENDATION: Ship it on Monday.
""".strip()
STEPS = {
    "*/ballot/*": {"rank": "shown"},
    "*/judging/*": {"rate": {"optimistic": 8, ">": 6}},
    "*/grouping/*": "none",
    "practical/opening/0": [{"exit": 1}, "I cannot decide."],
    "utilitarian/exchange/1": f"{PARTS}\n\nCHALLENGE: Who is on call then?",
    "skeptical/*": says("Wait until Monday", f"{{seat}} here.\n{PARTS}"),
    "*": says("Ship it", f"{{seat}} here.\n{PARTS}"),
}
CASES = {
    **{name: {"protocol": name} for name in catalog.built_in_files()},
    "rounds": {"vote_rule": "borda"},
    "reflection": {"protocol": "reflection", "files": [{"name": "plan.md", "text": "Ship it."}]},
    "steering": {
        "review": True,
        "files": [{"name": "plan.md", "text": "Déployer vendredi."}],
        "budget_tokens": 99_000,
    },
}


def answering(*answers):
    """Steps in which the seats a, b, c... each keep to one answer."""
    seats = {f"{seat}/*": says(answer) for seat, answer in zip("abcd", answers, strict=False)}
    return {"*/grouping/*": "none", "*/ballot/*": {"rank": "shown"}, **seats, "*": says(answers[0])}


YES_NO = {"choices": ["yes", "no"]}
SPLIT = answering("yes", "no", "yes")
AGREED = {"stop_reason": "consensus", "rounds": 0}
LONG = "The release notes go on at length. " * 600
ENDINGS = {
    "consensus-at-once": (answering("Ship it"), {}, AGREED),
    "consensus-in-round-1": (
        {"b/opening/*": says("no"), "*": says("yes")},
        YES_NO | {"rounds": 3},
        {"stop_reason": "consensus", "rounds": 1},
    ),
    "consensus-of-a-majority": (SPLIT, YES_NO | {"consensus": "majority"}, AGREED),
    "normalised-spelling": (answering("Ship it", "**ship  IT**.", "Ship it!"), {}, AGREED),
    "normalised-fractions": (answering("1/2", "0.5", r"\frac{1}{2}"), {}, AGREED),
    "normalised-currencies": (answering("$20", "£20", "20"), {}, {"status": "completed"}),
    "normalised-choices": (answering("YES.", "Yes, because it works", "(yes)"), YES_NO, AGREED),
    "budget-tokens": (
        SPLIT,
        {"rounds": 20, "budget_tokens": 7_000},
        {"status": "completed", "stop_reason": "budget"},
    ),
    "budget-dollars": (
        SPLIT,
        {"rounds": 20, "budget_usd": 0.15},
        {"status": "completed", "stop_reason": "budget"},
    ),
    "deadline-in-a-call": (
        {"b/rebuttal/*": {"gate": "never"}, **SPLIT},
        YES_NO | {"deadline": 8},
        {"status": "completed", "stop_reason": "deadline"},
    ),
    "deadline-before-a-round": (
        {"b/opening/*": {"sleep": 5, "text": says("no")}, **SPLIT},
        {"deadline": 14},
        {"status": "completed", "stop_reason": "deadline", "rounds": 0},
    ),
    "escalation-spared": (answering("yes", "yes", "no"), YES_NO | {"escalate": True}, AGREED),
    "escalation-needed": (
        SPLIT,
        YES_NO | {"escalate": True, "rounds": 1},
        {"stop_reason": "rounds", "votes": {"yes": 2, "no": 1}},
    ),
    "no-quorum": (
        {"a/*": says("yes"), "*": {"exit": 1}},
        YES_NO,
        {"status": "failed", "stop_reason": "error"},
    ),
    "texts-by-reference": (
        {"a/*": {"pad": 20_000, "text": says("no")}, **SPLIT},
        {
            "topic": {"title": "Ship on Friday?", "description": LONG},
            "files": [{"name": "notes.md", "text": LONG * 13}],
            "rounds": 1,
        },
        {"status": "completed", "rounds": 1},
    ),
    "amendment-uses-a-round": (
        {"a/*": f"{says('yes')}\nAMENDMENT: Back up first.", "*": says("yes")},
        YES_NO | {"rounds": 3},
        {"stop_reason": "consensus", "rounds": 1},
    ),
}
"""For each way in which a debate can go: its steps, its options, and what its record must say."""


@scenario
async def protocols(keeper):
    client = keeper.client
    for name, options in CASES.items():
        agents = [keeper.home.script(STEPS).agent]
        config = DebateConfig(topic="Ship on Friday?", agents=agents, rounds=1, **options)
        await client.start(config, debate_id=name)
        if config.review:
            await event_of(name, "debate.waiting")
            await client.say(name, "Nobody is on call.", to="skeptical")
            await client.pause(name)
            await client.resume(name)
        assert (await keeper.keep_debate(name)).status == "completed", name
    await client.fork("steering", ForkOptions(rounds=1), debate_id="fork")
    await keeper.keep_debate("fork")


@scenario
async def endings(keeper):
    for name, (steps, options, expected) in ENDINGS.items():
        agent = "priced" if "budget_usd" in options else "scripted"
        record = await keeper.hold(name, keeper.config(steps, agent, **options))
        found = record.model_dump(include=set(expected))
        assert found == expected, f"{name}: {found}, {record.error_message}"


@scenario
async def cancelled(keeper):
    """A rate limit's wait, and then a cancellation."""
    limit = "You've hit your usage limit. Try again in 1s."
    script = keeper.home.script({"a/*": [limit, {"gate": "never"}], "*": says("yes")})
    config = DebateConfig(topic="Q?", agents=script.seats())
    await keeper.client.start(config, debate_id="cancelled")
    await script.reached(2, seat="a")
    await keeper.client.cancel("cancelled")
    assert (await keeper.keep_debate("cancelled")).status == "cancelled"


@scenario
async def ballots(keeper):
    """Ballots, and a fork that counts them by another rule. It knows them by their digests."""
    steps, name = answering("Friday", "Monday", "Never"), "fork-reusing-ballots"
    await keeper.hold("ballots", keeper.config(steps, vote_rule="borda", rounds=0))
    await keeper.client.fork("ballots", ForkOptions(vote_rule="condorcet"), debate_id=name)
    turns = (await keeper.keep_debate(name)).turns
    assert [turn.reused for turn in turns if turn.stage == "ballot"] == [True] * 3


@scenario
async def batches(keeper):
    home = keeper.home

    def batch(questions, *flags, code=0):
        (file := home.user / "questions.jsonl").write_text("\n".join(map(json.dumps, questions)))
        agent = home.script({"*": says("yes")}).agent
        flags = ("-a", agent, "--debaters", "2", "--choices", "yes,no", "--rounds", "0", *flags)
        return home.json("batch", file, *flags, code=code)

    def numbered(count, **more):
        return [{"question": f"Ship build {n}?", **more} for n in range(count)]

    said = home.debate("batch", "-", "-a", home.script(STEPS).agent, stdin="Ship?\nWait?\n").err
    await keeper.keep_history("batch", re.search(r"batch-\w+", said)[0])

    done = batch(numbered(12), "--budget-tokens", "3000", code=1)
    assert {row["status"] for row in done["rows"]} == {"completed", "skipped"}
    await keeper.keep_history("batch-budget", done["batch_id"])

    await keeper.keep_history("batch-storing-results", batch(numbered(26))["batch_id"])

    # Long rows fill a history soonest, and their repetition takes no room once gzipped.
    batch_id = batch(numbered(4, description="ab " * 130_000), "--concurrency", "1")["batch_id"]
    last = await keeper.keep_history("batch-continued", batch_id)
    started = last["events"][0]["workflowExecutionStartedEventAttributes"]
    await keeper.keep_history("batch-continuing", batch_id, started["continuedExecutionRunId"])
