"""Has each Python framework write messages, and load them again once they are compacted."""

import json
import tempfile
from typing import Any

from google.adk.events import Event
from google.adk.sessions import Session
from google.genai import interactions, types
from langchain_core import load
from langchain_core import messages as lc
from pydantic import TypeAdapter
from pydantic_ai import Agent
from pydantic_ai import messages as pai
from pydantic_ai.models.function import AgentInfo, FunctionModel
from support import RULE, compact, foldmark, survey

SHELVES = range(8)


def langchain() -> None:
    whole: list[lc.BaseMessage] = [lc.SystemMessage("You count crates."), lc.HumanMessage(RULE)]
    for shelf in SHELVES:
        thinking = {"type": "thinking", "thinking": "Next shelf.", "signature": "c2lnbmVk"}
        call = lc.ToolCall(name="survey", args={"shelf": shelf}, id=f"call_{shelf}")
        whole.append(lc.AIMessage([thinking], tool_calls=[call], response_metadata={"model_provider": "anthropic"}))
        whole.append(lc.ToolMessage(survey(shelf), tool_call_id=call["id"], artifact={"shelf": shelf}))

    adapter = TypeAdapter(list[lc.AnyMessage])
    compact("langchain", [it.model_dump() for it in whole], lambda it: adapter.dump_python(adapter.validate_python(it)))
    compact("langchain-dict", lc.messages_to_dict(whole), lambda it: lc.messages_to_dict(lc.messages_from_dict(it)))
    compact("langchain-dumpd", load.dumpd(whole), lambda it: load.dumpd(load.load(it, allowed_objects="messages")))


def pydantic_ai() -> None:
    seen: list[pai.ModelMessage] = []
    shelves = iter(SHELVES)

    def model(messages: list[pai.ModelMessage], _: AgentInfo) -> pai.ModelResponse:
        seen[:] = messages
        shelf = next(shelves, None)
        return pai.ModelResponse(
            [pai.TextPart("Done.") if shelf is None else pai.ToolCallPart("survey", {"shelf": shelf})]
        )

    agent = Agent(FunctionModel(model), system_prompt="You count crates.", instructions="Be brief.", tools=[survey])
    adapter = pai.ModelMessagesTypeAdapter
    whole = json.loads(agent.run_sync(RULE).all_messages_json())
    small = compact("pydantic-ai", whole, lambda it: adapter.dump_python(adapter.validate_python(it), mode="json"))
    agent.run_sync("Go on.", message_history=adapter.validate_python(small))
    system = [part.content for it in seen for part in it.parts if isinstance(part, pai.SystemPromptPart)]
    assert system == ["You count crates."], system


def gemini_interactions() -> None:
    steps: list[Any] = [interactions.UserInputStep(content=[interactions.TextContent(text=RULE)])]
    for shelf in SHELVES:
        steps.append(interactions.ThoughtStep(signature="c2lnbmVk"))
        steps.append(interactions.FunctionCallStep(id=f"call_{shelf}", name="survey", arguments={"shelf": shelf}))
        steps.append(interactions.FunctionResultStep(call_id=f"call_{shelf}", result=survey(shelf)))

    def reload(small: object) -> list[object]:
        loaded: list[Any] = TypeAdapter(list[interactions.Step]).validate_python(small)
        assert all(step.type != "UNKNOWN" for step in loaded)
        return [step.model_dump(mode="json") for step in loaded]

    compact("gemini-interactions", [step.model_dump(mode="json") for step in steps], reload)


def adk() -> None:
    def event(author: str, role: str, part: types.Part) -> Event:
        return Event(author=author, invocation_id="run", content=types.Content(role=role, parts=[part]))

    events = [event("user", "user", types.Part(text=RULE))]
    for shelf in SHELVES:
        response = types.Part.from_function_response(name="survey", response={"crates": survey(shelf), "ok": True})
        events.append(event("counter", "model", types.Part.from_function_call(name="survey", args={"shelf": shelf})))
        events.append(event("counter", "user", response))
    session = Session(id="s", app_name="crates", user_id="u", events=events)
    for by_alias in [False, True]:
        with tempfile.TemporaryDirectory() as folder:
            whole = session.model_dump(mode="json", by_alias=by_alias)
            small = json.loads(foldmark(folder, "compact", "-", "--budget", "1500", given=whole))
            contents = [types.Content.model_validate(content) for content in small]
            assert len(contents) < len(events) and f"| {RULE}" in str(contents[0].parts)
            assert foldmark(folder, "search", "shelf 1 holds crate 299").rstrip().endswith("crate 299")
    print("ok: ADK")


for check in [langchain, pydantic_ai, gemini_interactions, adk]:
    check()
