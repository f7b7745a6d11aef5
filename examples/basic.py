"""A debate from Python. Like the command, it starts the local service if it has to.

./uv run python examples/basic.py
"""

import asyncio

from durable_debate import DebateClient, DebateConfig


async def main() -> None:
    client = DebateClient()
    debate_id = await client.start(DebateConfig(topic="Ship on Friday?", choices=["yes", "no"]))

    async for event in client.watch(debate_id):
        if event.type == "turn.finished":
            print(f"{event.turn.seat}, round {event.turn.round}: {event.turn.answer}")

    record = await client.get(debate_id)
    print(record.headline)
    print(f"Verdict: {record.answer} ({record.outcome})")
    for position in record.dissent:
        print(f"Dissent from {position.seat}: {position.text}")
    print("Ship." if record.settled_answer == "yes" else "Hold.")


if __name__ == "__main__":
    asyncio.run(main())
