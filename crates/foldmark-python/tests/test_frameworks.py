"""What is particular to each framework."""

import asyncio
import base64
import dataclasses
import struct
from pathlib import Path
from typing import Any
from unittest import mock

import agents
import foldmark
import pydantic_ai
import pytest
from foldmark.langchain import FoldmarkMiddleware
from foldmark.openai_agents import FoldmarkRunner
from foldmark.pydantic_ai import FoldmarkCapability
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from openai import AsyncOpenAI
from provider import Provider
from pydantic_ai.models.function import FunctionModel
from support import RULE, WINDOW, survey
from test_adapters import search, surveys

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 64, 64) + bytes(range(256)) * 4


@dataclasses.dataclass
class Count:
    crates: int


def test_langchain_keeps_its_own_objects_and_edits_copies() -> None:
    image = {"type": "image", "base64": base64.b64encode(PNG).decode(), "mime_type": "image/png"}
    history: list[Any] = [HumanMessage([{"type": "text", "text": RULE}, image])]
    for shelf in range(12):
        call = {"name": "survey", "args": {"shelf": shelf, "depth": float("nan")}, "id": f"c{shelf}"}
        extras = {"__gemini_function_call_thought_signatures__": {call["id"]: "c2ln"}, "parsed": object()}
        history.append(AIMessage("", tool_calls=[call], additional_kwargs=extras))
        text = survey(shelf, 3_000 if shelf == 11 else 60) + "\ud83d"
        history.append(ToolMessage(text, tool_call_id=call["id"], artifact=object(), status="error"))
    sent: list[list[Any]] = []

    @wrap_model_call
    def answer(request: Any, _: Any) -> AIMessage:
        sent.append(request.messages)
        return AIMessage("Counted.")

    agent = create_agent("openai:counter", middleware=[FoldmarkMiddleware(window=WINDOW), answer])
    agent.invoke({"messages": history[:5]})
    result = agent.invoke({"messages": history})

    assert [id(it) for it in sent[0]] == [id(it) for it in history[:5]]
    record, *_, call, condensed = sent[1]
    assert isinstance(record, HumanMessage) and RULE in record.text
    assert call is history[-2]
    assert len(condensed.text) < 10_000 and condensed.model_copy(update={"content": text}) == history[-1]
    assert list(result) == ["messages"] and result["messages"][:-1] == history and history[-1].text == text


def test_langchain_gives_structured_output_and_plain_updates(provider: Provider) -> None:
    provider.script = [*surveys(*range(9)), [("Count", {"crates": 540})]]
    middleware = [FoldmarkMiddleware(window=WINDOW)]
    agent = create_agent("openai:counter", [survey], response_format=ToolStrategy(Count), middleware=middleware)
    updates = [update for step in agent.stream({"messages": RULE}) for update in step.values()]
    assert all(update["messages"] for update in updates)
    assert updates[-1]["structured_response"] == Count(540)
    assert max(seen.tokens for seen in provider.seen) <= WINDOW


def test_langchain_runs_subagents_of_one_thread_at_once() -> None:
    @wrap_model_call
    def count(request: Any, _: Any) -> AIMessage:
        last = request.messages[-1]
        shelf = int(last.tool_call_id if last.type == "tool" else last.text.split()[1]) + 1
        call = {"name": "survey", "args": {"shelf": shelf}, "id": str(shelf)}
        assert f"From {shelf // 100}00" in request.messages[0].text
        return AIMessage("Counted.") if shelf % 100 == 25 else AIMessage("", tool_calls=[call])

    subagent = create_agent("openai:counter", [survey], middleware=[FoldmarkMiddleware(window=WINDOW), count])
    starts = [{"messages": f"From {first}"} for first in (100, 200, 300, 400)]
    results = subagent.batch(starts, {"configurable": {"thread_id": "chat"}, "recursion_limit": 100})
    assert [result["messages"][-1].text for result in results] == ["Counted."] * 4
    session = foldmark.Compactor().session("chat")
    assert all(session.search(f"shelf {shelf} holds crate 41") for shelf in (101, 201, 301, 401))


def test_pydantic_ai_keeps_its_own_objects_and_its_whole_history() -> None:
    sent: list[list[Any]] = []
    token = object()

    def model(messages: list[Any], info: Any) -> pydantic_ai.ModelResponse:
        sent.append(messages)
        assert info.instructions == "Be brief."
        call = ("look", {"shelf": len(sent)}) if len(sent) < 12 else (info.output_tools[0].name, {"crates": 7})
        return pydantic_ai.ModelResponse([pydantic_ai.ToolCallPart(*call)])

    def look(shelf: int) -> pydantic_ai.ToolReturn:
        return pydantic_ai.ToolReturn(survey(shelf, 3_000 if shelf == 11 else 60), metadata=token)

    agent = pydantic_ai.Agent(
        FunctionModel(model),
        instructions="Be brief.",
        tools=[look],
        output_type=Count,
        capabilities=[FoldmarkCapability(window=WINDOW)],
    )
    result = asyncio.run(agent.run([RULE, pydantic_ai.BinaryImage(PNG, media_type="image/png")]))

    whole = result.all_messages()
    assert result.output == Count(7) and len(whole) == 25 and whole[22].parts[0].content == survey(11, 3_000)
    assert sent[1][0].parts[0].content[1].data == PNG
    *_, call, condensed = sent[-1]
    assert call.parts[0] is whole[21].parts[0]
    assert len(condensed.parts[0].content) < 10_000 and condensed.parts[0].metadata is token
    assert foldmark.Compactor().sessions() == [result.conversation_id]


def test_pydantic_ai_runs_conversations_at_once() -> None:
    def model(messages: list[Any], _: Any) -> pydantic_ai.ModelResponse:
        last = messages[-1].parts[-1]
        shelf = int(last.tool_call_id if last.part_kind == "tool-return" else last.content.split()[1]) + 1
        call = pydantic_ai.ToolCallPart("survey", {"shelf": shelf}, tool_call_id=str(shelf))
        return pydantic_ai.ModelResponse([pydantic_ai.TextPart("Done.") if shelf % 100 == 15 else call])

    async def run() -> None:
        capabilities = [FoldmarkCapability(window=WINDOW)]
        agent = pydantic_ai.Agent(FunctionModel(model), tools=[survey], capabilities=capabilities)
        await asyncio.gather(*(agent.run(f"From {first}", conversation_id=first) for first in ["100", "200"]))

    asyncio.run(run())
    found = [len(foldmark.Compactor().session(key).search("shelf 101 holds crate 41")) for key in ["100", "200"]]
    assert found == [1, 0]


def test_the_agents_sdk_hands_off_pauses_and_is_left_as_it_was(provider: Provider) -> None:
    @agents.function_tool(needs_approval=True)
    def seal() -> str:
        return "Sealed."

    async def run() -> None:
        model = agents.OpenAIChatCompletionsModel("counter", AsyncOpenAI())
        counter = agents.Agent("counter", model=model, tools=[agents.function_tool(survey), seal], output_type=Count)
        desk = agents.Agent("desk", model="desk", handoffs=[agents.handoff(counter)])
        runner, options = FoldmarkRunner(window=WINDOW), {"max_turns": 50, "run_config": {"group_id": "chat"}}
        provider.script = [[("transfer_to_counter", {})], *surveys(*range(9)), [("seal", {})]]
        paused = await runner.run(desk, RULE, **options)

        state = await agents.RunState.from_json(desk, paused.to_state().to_json())
        state.approve(state.get_interruptions()[0])
        provider.script = [search("shelf 1 holds crate 41"), '{"response": {"crates": 540}}']
        result = await runner.run(desk, state, **options)
        assert result.final_output == Count(540) and result.last_agent is counter
        assert "shelf 1 holds crate 41" in provider.seen[-1].last_result
        assert max(seen.tokens for seen in provider.seen) <= WINDOW

        provider.script = ['{"response": {"crates": 0}}']
        await agents.Runner.run(counter, result.to_input_list())
        assert provider.seen[-1].tokens > WINDOW and "history_read" not in str(provider.seen[-1].body["tools"])

    asyncio.run(run())
    assert foldmark.Compactor().sessions() == ["chat"]


def test_the_agents_sdk_leaves_a_conversation_on_the_server_alone(provider: Provider) -> None:
    provider.script = ["Read."]
    agent, text = agents.Agent("counter", model="counter"), survey(1, 3_000)
    asyncio.run(FoldmarkRunner(window=WINDOW).run(agent, text, conversation_id="conv_1"))
    assert provider.seen[0].messages == [{"role": "user", "content": text}]
    assert not Path(".foldmark").exists()


def test_the_agents_sdk_takes_a_session_that_gets_its_id_late(provider: Provider) -> None:
    conversations = mock.AsyncMock()
    conversations.create.return_value.id = "conv_1"
    conversations.items.list = mock.MagicMock()
    history = agents.OpenAIConversationsSession(openai_client=mock.Mock(conversations=conversations))
    provider.script = [*surveys(*range(9)), "Counted."]
    agent = agents.Agent("counter", model="counter", tools=[agents.function_tool(survey)])
    asyncio.run(FoldmarkRunner(window=WINDOW).run(agent, RULE, session=history))
    assert max(seen.tokens for seen in provider.seen) <= WINDOW
    assert foldmark.Compactor().sessions() == ["conv_1"]


@pytest.mark.parametrize("adapter", [FoldmarkMiddleware, FoldmarkCapability, FoldmarkRunner])
def test_a_bad_option_is_refused_at_once(adapter: type) -> None:
    for arguments, options in [([16_000], {}), ([], {"window": "16k"}), ([], {"summarizer": 7})]:
        with pytest.raises(foldmark.InputError):
            adapter(*arguments, **options)
