"""A debate as one tool of an agent, through Temporal's integration of the OpenAI Agents SDK.

The agent's own model is a stand-in here. Leave out `model_provider` to use OpenAI's.
It needs `debate worker`, and finds Temporal at TEMPORAL_ADDRESS, else localhost:7233.

    ./uv run python examples/agent_tool.py    # elsewhere: pip install temporalio-openai-agents
"""

import asyncio
import json
import uuid
from datetime import timedelta

from temporalio import workflow
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from temporalio.openai_agents import ModelActivityParameters, OpenAIAgentsPlugin, testing

    from agents import Agent, Runner, function_tool
    from durable_debate import EncryptionPlugin
    from durable_debate.patterns import PatternInput, registry


@function_tool
async def ask_the_panel(question: str) -> str:
    """Has several models debate a hard question that can be answered with yes or no."""
    verdict = await registry.get("debate").execute(
        PatternInput(query=question, config={"choices": ["yes", "no"]}, task_queue="debates")
    )
    return verdict.metadata["settled_answer"] or f"not settled ({verdict.metadata['headline']})"


@workflow.defn
class Assistant:
    @workflow.run
    async def run(self, request: str) -> str:
        agent = Agent("Assistant", instructions="Ask the panel when unsure.", tools=[ask_the_panel])
        message = {"role": "user", "content": [{"type": "input_text", "text": request}]}
        return (await Runner.run(agent, [message])).final_output


class StandInModel(testing.TestModel):
    """Puts the user's question to the panel, and passes on what the tool returns."""

    def __init__(self) -> None:
        pass

    async def get_response(self, system_instructions, input, *args, **options):
        if answer := input[-1].get("output"):
            return testing.ResponseBuilders.output_message(f"The panel's answer: {answer}")
        arguments = json.dumps({"question": input[-1]["content"][0]["text"]})
        return testing.ResponseBuilders.tool_call(arguments, "ask_the_panel")


async def main() -> None:
    agents = OpenAIAgentsPlugin(
        ModelActivityParameters(start_to_close_timeout=timedelta(seconds=60)),
        model_provider=testing.TestModelProvider(StandInModel()),
    )
    options = {"target_host": "localhost:7233", **ClientConfig.load_client_connect_config()}
    # EncryptionPlugin comes last, to wrap the converter that the other plugin sets.
    client = await Client.connect(**options, plugins=[agents, EncryptionPlugin()])
    async with Worker(client, task_queue="assistants", workflows=[Assistant]):
        reply = await client.execute_workflow(
            Assistant.run,
            "Should we move the database this week?",
            id=f"assistant-{uuid.uuid4().hex[:8]}",
            task_queue="assistants",
        )
    print(reply)


if __name__ == "__main__":
    asyncio.run(main())
