"""What the Temporal UI reads: summaries, details, inputs, results and the progress query."""

import asyncio
import json

from durable_debate import DebateClient, DebateConfig
from support.histories import opened_history
from support.homes import says, until


async def test_a_running_debate_can_be_followed(shared_home, temporal):
    steps = {
        "*/rebuttal/*": {"gate": "go", "text": says("P1")},
        "skeptical/*": says("![x](y) <b>Wait", "Too risky."),
        "*": says("Ship"),
    }
    script, client = shared_home.script(steps), DebateClient()
    debate_id = await client.start(DebateConfig(topic="Ship on Friday?", agents=[script.agent]))
    await asyncio.to_thread(until, lambda: script.calls(round=1), "round 1")
    handle = temporal.get_workflow_handle(debate_id)

    progress = await handle.query("progress")
    details = (await handle.query("__temporal_workflow_metadata")).current_details
    script.open_gate("go")
    await handle.result()

    assert (progress["status"], progress["stage"], progress["round"]) == ("running", "rebuttal", 1)
    assert progress["standings"]["backers"]["Ship"] == ["optimistic", "practical"]
    assert "Now: round 1." in details
    assert "- Ship: optimistic, practical\n- \\!\\[x\\](y) \\<b\\>Wait: skeptical" in details
    events = (await opened_history(temporal, debate_id)).events
    scheduled = [e for e in events if e.HasField("activity_task_scheduled_event_attributes")]
    summaries = [json.loads(event.user_metadata.summary.data) for event in scheduled]
    assert "round 1 · skeptical · scripted" in summaries
    asked = scheduled[summaries.index("round 1 · skeptical · scripted")]
    assert b"Too risky." in asked.activity_task_scheduled_event_attributes.input.payloads[0].data
