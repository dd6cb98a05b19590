"""One turn of a conversation in each framework, written as its users would, with its history kept in a file.

`python harnesses.py NAME PROMPT` takes a turn in a process of its own.
"""

import asyncio
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support import SYSTEM, WINDOW, survey

MODES = ["sync", "async", "stream"]
Harness = Callable[..., str]


def langchain(prompt: Any, thread: str | None = "chat", mode: str = "sync", **options: Any) -> str:
    from foldmark.langchain import FoldmarkMiddleware
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    def model(name: str) -> ChatOpenAI:
        return ChatOpenAI(model=name, stream_usage=True, max_retries=0, default_headers={"Connection": "close"})

    def agent(saver: Any) -> Any:
        middleware = [FoldmarkMiddleware(**settings(options, model))]
        checkpointer = saver if thread else None
        return create_agent(
            model("counter"), [survey], system_prompt=SYSTEM, middleware=middleware, checkpointer=checkpointer
        )

    turn = {"messages": [{"role": "user", "content": prompt}]}, {"configurable": {"thread_id": thread}}

    async def run() -> str:
        async with AsyncSqliteSaver.from_conn_string("history.db") as saver:
            if mode == "async":
                return (await agent(saver).ainvoke(*turn))["messages"][-1].text
            stream = agent(saver).astream(*turn, stream_mode="messages")
            return "".join([chunk.text async for chunk, _ in stream if chunk.type != "tool"])

    if mode != "sync":
        return asyncio.run(run())
    with SqliteSaver.from_conn_string("history.db") as saver:
        return agent(saver).invoke(*turn)["messages"][-1].text


def pydantic_ai(prompt: Any, thread: str | None = "chat", mode: str = "sync", **options: Any) -> str:
    from foldmark.pydantic_ai import FoldmarkCapability
    from pydantic_ai import Agent, ModelMessagesTypeAdapter, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel

    capability = FoldmarkCapability(**settings(options, OpenAIChatModel))
    agent = Agent(OpenAIChatModel("counter"), system_prompt=SYSTEM, tools=[survey], capabilities=[capability])
    saved = Path(f"{thread}.json")
    turn: dict[str, Any] = {"conversation_id": thread, "usage_limits": UsageLimits(request_limit=None)}
    if thread and saved.exists():
        turn |= {"conversation_id": None, "message_history": ModelMessagesTypeAdapter.validate_json(saved.read_bytes())}

    def finish(result: Any, output: str) -> str:
        saved.write_bytes(result.all_messages_json())
        return output

    async def run() -> str:
        if mode == "async":
            result = await agent.run(prompt, **turn)
            return finish(result, result.output)
        async with agent.run_stream(prompt, **turn) as streamed:
            return finish(streamed, "".join([text async for text in streamed.stream_text(delta=True)]))

    if mode != "sync":
        return asyncio.run(run())
    result = agent.run_sync(prompt, **turn)
    return finish(result, result.output)


def openai_agents(prompt: Any, thread: str | None = "chat", mode: str = "sync", **options: Any) -> str:
    from agents import Agent, OpenAIChatCompletionsModel, SQLiteSession, function_tool
    from foldmark.openai_agents import FoldmarkRunner
    from openai import AsyncOpenAI

    runner = FoldmarkRunner(**settings(options, lambda name: OpenAIChatCompletionsModel(name, AsyncOpenAI())))
    agent = Agent("counter", instructions=SYSTEM, model="counter", tools=[function_tool(survey)])
    turn = {"session": SQLiteSession(thread, "history.db") if thread else None, "max_turns": 100}

    async def run() -> str:
        if mode == "async":
            return (await runner.run(agent, prompt, **turn)).final_output
        events = runner.run_streamed(agent, prompt, **turn).stream_events()
        return "".join([getattr(getattr(event, "data", None), "delta", "") async for event in events])

    return runner.run_sync(agent, prompt, **turn).final_output if mode == "sync" else asyncio.run(run())


def settings(options: dict[str, Any], model: Callable[[str], object]) -> dict[str, Any]:
    """`summarizer=True` stands for one of the framework's own models."""
    return {"window": WINDOW, **options} | ({"summarizer": model("summarizer")} if "summarizer" in options else {})


HARNESSES: list[Harness] = [langchain, pydantic_ai, openai_agents]

if __name__ == "__main__":
    print(globals()[sys.argv[1]](sys.argv[2]))
