"""The calls of a debate, made by a bare asyncio loop or by LangGraph with its SQLite checkpointer.

python benchmarks/rivals.py asyncio|langgraph FOLDER COMMAND...

It prints the seconds from the first prompt to the last reply.
"""

import asyncio
import operator
import subprocess
import sys
import time
from typing import Annotated, TypedDict

SEATS, PHASES = "abc", 3


async def call(command, said):
    agent = await asyncio.create_subprocess_exec(
        *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    reply, _ = await agent.communicate("\n".join(["Which one?", *said[-len(SEATS) :]]).encode())
    return reply.decode()


async def with_asyncio(folder, command):
    began, said = time.monotonic(), []
    for _ in range(PHASES):
        said += await asyncio.gather(*(call(command, said) for _ in SEATS))
    return time.monotonic() - began, said


async def with_langgraph(folder, command):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        said: Annotated[list[str], operator.add]

    async def speak(state):
        return {"said": [await call(command, state["said"])]}

    graph = StateGraph(State)
    graph.add_node("count", lambda state: {})
    graph.add_conditional_edges(
        "count", lambda state: END if len(state["said"]) == PHASES * len(SEATS) else list(SEATS)
    )
    for seat in SEATS:
        graph.add_node(seat, speak)
        graph.add_edge(START, seat)
    graph.add_edge(list(SEATS), "count")
    async with AsyncSqliteSaver.from_conn_string(f"{folder}/checkpoints.sqlite") as saver:
        debate, began = graph.compile(checkpointer=saver), time.monotonic()
        state = await debate.ainvoke({"said": []}, {"configurable": {"thread_id": str(began)}})
        return time.monotonic() - began, state["said"]


if __name__ == "__main__":
    rival, folder, *command = sys.argv[1:]
    run = {"asyncio": with_asyncio, "langgraph": with_langgraph}[rival]
    seconds, said = asyncio.run(run(folder, command))
    assert len(said) == PHASES * len(SEATS)
    print(seconds)
