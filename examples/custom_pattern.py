"""A pattern of your own: a cheap vote first, and a debate only if the seats do not plainly agree.

It needs a Temporal server: TEMPORAL_ADDRESS, else localhost:7233, where `debate worker` puts one.

    ./uv run python examples/custom_pattern.py
"""

import asyncio
import uuid

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.worker import Worker

from durable_debate import DebatePlugin
from durable_debate.patterns import Pattern, PatternInput, PatternResult, registry


class VoteFirst(Pattern):
    type = "vote_first"
    capabilities = ("thrift", "conflict_resolution")

    def estimate_tokens(self, input: PatternInput) -> int:
        return sum(registry.get(name).estimate_tokens(input) for name in ("ensemble", "debate"))

    async def execute(self, input: PatternInput) -> PatternResult:
        vote_id = input.debate_id and f"{input.debate_id}-vote"  # Each debate needs its own id.
        vote = await registry.get("ensemble").execute(
            input.model_copy(update={"debate_id": vote_id})
        )
        left = input.budget_max - vote.tokens_used if input.budget_max else None
        all_agree = vote.metadata["consensus_reached"] and vote.metadata["settled_answer"]
        if all_agree or (left is not None and left < 3 * vote.tokens_used):
            return vote
        debate = await registry.get("debate").execute(input.model_copy(update={"budget_max": left}))
        return debate.model_copy(update={"tokens_used": vote.tokens_used + debate.tokens_used})


async def main() -> None:
    registry.register(VoteFirst())
    options = {"target_host": "localhost:7233", **ClientConfig.load_client_connect_config()}
    client = await Client.connect(**options, plugins=[DebatePlugin()])
    async with Worker(client, task_queue="thrifty"):
        result = await client.execute_workflow(
            "Pattern",
            {
                "query": "Ship on Friday?",
                "context": {"capabilities": ["thrift"]},
                "config": {"choices": ["yes", "no"]},
            },
            id=f"vote-first-{uuid.uuid4().hex[:8]}",
            task_queue="thrifty",
        )
    facts = result["metadata"]
    answer = facts["settled_answer"] or "not settled"
    print(f"{facts['pattern']}: {answer} after {facts['rounds']} rounds")


if __name__ == "__main__":
    asyncio.run(main())
