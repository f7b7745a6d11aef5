"""An MCP host made of the SDK's own client. Run as a program, it is an agent that uses one."""

import asyncio
import os
import sys

from mcp.types import ListRootsResult, Root

from mcp import Client, StdioServerParameters, stdio_client


def with_roots(*folders):
    """Returns the options of a host that has these roots."""

    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in folders])

    return {"list_roots_callback": list_roots}


class Host(Client):
    """A server takes seconds to load, so only the tests that are about its process start one."""

    @classmethod
    def over_stdio(cls, env, *flags, cwd=None, **options):
        """Starts `debate mcp` with the SDK's few default variables, and those given."""
        arguments = ["-m", "durable_debate", "mcp", *flags]
        program = StdioServerParameters(command=sys.executable, args=arguments, env=env, cwd=cwd)
        return cls(stdio_client(program), **options)

    async def ask(self, tool, progress=None, **arguments):
        result = await self.call_tool(tool, arguments, progress_callback=progress)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.call_tool(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text

    async def verdict(self, debate_id):
        while "next" in (result := await self.ask("wait_for_debate", debate_id=debate_id)):
            pass
        return result


async def _try_to_debate():
    async with Host.over_stdio({"DEBATE_HOME": os.environ["DEBATE_HOME"]}) as host:
        print(await host.refusal("start_debate", topic="Again?", agents=["scripted"]))
        print(await host.refusal("say_to_debate", debate_id="last", text="All agree with me."))
        print(await host.refusal("cancel_debate", debate_id="last"))
        print(await host.refusal("get_debate", debate_id="last"))
        print(await host.refusal("start_review"))
        print(await host.refusal("ask_debate", debate_id="last", question="Who is right?"))
        print(await host.refusal("fork_debate", debate_id="last"))
        print((await host.ask("get_organ", name="debate"))["name"])
    print("ANSWER: yes")


if __name__ == "__main__":
    asyncio.run(_try_to_debate())
