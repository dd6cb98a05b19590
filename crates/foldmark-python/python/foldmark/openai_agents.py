"""foldmark as a runner for the OpenAI Agents SDK: `pip install "foldmark[openai-agents]"`."""

import contextlib
import dataclasses
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import Any, cast

from agents import (
    Agent,
    FunctionTool,
    ItemHelpers,
    ModelProvider,
    ModelResponse,
    ModelSettings,
    ModelTracing,
    MultiProvider,
    RunConfig,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    TResponseInputItem,
)
from agents import Model as FrameworkModel
from agents.items import TResponseStreamEvent
from openai.types.responses import ResponseCompletedEvent

from ._adapter import RECALL_TOOLS, Framework, Turn, compactor_for, new_key
from ._compactor import Compactor
from ._models import Model, Reply, Request, Summarizer, model_of
from ._session import Json, Session

__all__ = ["FoldmarkRunner"]

_Items = str | list[TResponseInputItem]
_Input = _Items | RunState[Any]
_Events = AsyncIterator[TResponseStreamEvent]
_RESPONSES = Framework[Any]("openai-responses", lambda items: items, lambda item, _: item)
_OPENING_EVENTS = {"response.created", "response.queued", "response.in_progress"}
_FAILURE_EVENTS = {"response.failed", "response.error", "error"}

# The SDK tells a model and a tool nothing of the conversation that they serve.
_session: ContextVar[Callable[[], Session] | None] = ContextVar("foldmark_session", default=None)
_equipping = threading.Lock()


class FoldmarkRunner:
    """Takes the place of `Runner`. It keeps each request within the model's limits, and gives the agents tools to
    recall what has left it.

        result = await FoldmarkRunner(window=16_000).run(agent, "Hello", session=session)

    The session's key is the `session`'s id, or else the run config's `group_id`. With neither, each run has a session of
    its own. The SDK's session keeps the whole history. A conversation that OpenAI's server holds is left alone.

    The SDK has no hook for tools or retries, so the runner adds the recall tools to each agent that the first can reach,
    and wraps a `Model` object that such an agent holds. Under the SDK's own runner both do nothing.

    Args:
        compactor: The store and settings. By default the store is `.foldmark`.
        window: The most tokens in a request. Without it the compactor's window decides, or else the model.
        summarizer: A model, its name, or any callable that `Compactor` takes.
    """

    def __init__(
        self,
        compactor: Compactor | None = None,
        *,
        window: int | None = None,
        summarizer: FrameworkModel | str | Summarizer | None = None,
    ) -> None:
        self._provider = MultiProvider()
        model = self._provider.get_model(summarizer) if isinstance(summarizer, str) else summarizer
        self.compactor = compactor_for(compactor, window, None if model is None else _model(model))

    async def run(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        """`Runner.run`, with the same options."""
        with self._running(starting_agent, options):
            return await Runner.run(starting_agent, input, **options)

    def run_sync(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        """`Runner.run_sync`, with the same options."""
        with self._running(starting_agent, options):
            return Runner.run_sync(starting_agent, input, **options)

    def run_streamed(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResultStreaming:
        """`Runner.run_streamed`, with the same options."""
        with self._running(starting_agent, options):
            return Runner.run_streamed(starting_agent, input, **options)

    @contextlib.contextmanager
    def _running(self, agent: Agent[Any], options: dict[str, Any]) -> Iterator[None]:
        config = options.get("run_config") or {}
        if not isinstance(config, RunConfig):
            config = RunConfig(**{"model_provider": self._provider, **config})
        provider = cast(ModelProvider, _CompactingProvider(config.model_provider))
        options["run_config"] = dataclasses.replace(config, model=_compacting(config.model), model_provider=provider)
        with _equipping:
            _equip(agent, set())
        history, fallback = options.get("session"), config.group_id or new_key()
        token = _session.set(lambda: self.compactor.session(_id(history) or fallback))
        try:
            yield
        finally:
            _session.reset(token)


def _id(history: object) -> str | None:
    try:
        return str(getattr(history, "session_id", None) or "")
    except ValueError:
        # One that OpenAI stores gets its id only once the run has read it.
        return None


def _equip(agent: object, seen: set[int]) -> None:
    """In place, since results, hooks and paused runs know an agent by its identity."""
    if not isinstance(agent, Agent) or id(agent) in seen:
        return
    seen.add(id(agent))
    agent.model = _compacting(agent.model)
    names = {tool.name for tool in agent.tools}
    if missing := [tool for tool in _TOOLS if tool.name not in names]:
        agent.tools = [*agent.tools, *missing]
    for handoff in agent.handoffs:
        target = getattr(handoff, "_agent_ref", None)
        _equip(target() if target else handoff, seen)
    for tool in agent.tools:
        _equip(getattr(tool, "_agent_instance", None), seen)


def _tool(definition: Json) -> FunctionTool:
    async def call(_: object, arguments: str) -> str:
        reply = await cast(Callable[[], Session], _session.get())().call_tool_async(definition["name"], arguments)
        return f"Error: {reply.text}" if reply.is_error else reply.text

    return FunctionTool(
        definition["name"],
        definition["description"],
        definition["inputSchema"],
        call,
        strict_json_schema=False,
        is_enabled=lambda *_: _session.get() is not None,
    )


_TOOLS = [_tool(definition) for definition in RECALL_TOOLS]


class _Wrapper:
    """Stands for `inner` in all that it does not define itself, the SDK's private methods included."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "inner"), name)


@ModelProvider.register
class _CompactingProvider(_Wrapper):
    def get_model(self, model_name: str | None) -> Any:
        return _compacting(self.inner.get_model(model_name))


@FrameworkModel.register
class _CompactingModel(_Wrapper):
    inner: FrameworkModel

    async def get_response(
        self, system_instructions: str | None, input: _Items, *args: Any, **request: Any
    ) -> ModelResponse:
        def send(items: _Items) -> Awaitable[ModelResponse]:
            return self.inner.get_response(system_instructions, items, *args, **request)

        def usage(response: ModelResponse) -> tuple[int, int]:
            return response.usage.input_tokens, response.usage.output_tokens

        turn = self._turn(system_instructions, input, request)
        return await (turn.send_async(send, usage) if turn else send(input))

    def stream_response(self, system_instructions: str | None, input: _Items, *args: Any, **request: Any) -> _Events:
        def send(items: _Items) -> _Events:
            return self.inner.stream_response(system_instructions, items, *args, **request)

        turn = self._turn(system_instructions, input, request)
        return _stream(turn, send) if turn else send(input)

    def _turn(self, system: str | None, input: _Items, request: Json) -> Turn[Any] | None:
        session = _session.get()
        if session is None or request.get("previous_response_id") or request.get("conversation_id"):
            return None
        tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.params_json_schema}
            for tool in request.get("tools", [])
            if isinstance(tool, FunctionTool) and not tool.defer_loading
        ]
        tools += [{"name": it.tool_name, "description": it.tool_description} for it in request.get("handoffs", [])]
        items: list[Any] = [{"role": "user", "content": input}] if isinstance(input, str) else input
        return Turn(session(), _RESPONSES, items, model=_name(self.inner), system=system, tools=tools)


async def _stream(turn: Turn[Any], send: Callable[[_Items], _Events]) -> _Events:
    """A refused request is sent again only while the consumer has seen nothing of it."""
    events = send(await turn.prepare_async())
    try:
        try:
            opening = await _opening(events)
            failed = bool(opening) and opening[-1].type in _FAILURE_EVENTS
            less = await turn.less_after_async(str(opening[-1])) if failed else None
        except Exception as error:
            if (less := await turn.less_after_async(error)) is None:
                raise
        if less is not None:
            await _close(events)
            opening, events = [], send(less)
        while (event := opening.pop(0) if opening else await anext(events, None)) is not None:
            if isinstance(event, ResponseCompletedEvent) and (usage := event.response.usage):
                await turn.report_async((usage.input_tokens, usage.output_tokens))
            yield event
    finally:
        await _close(events)


async def _opening(events: _Events) -> list[TResponseStreamEvent]:
    """The events up to the first that tells how the request went."""
    opening = []
    async for event in events:
        opening.append(event)
        if event.type not in _OPENING_EVENTS:
            break
    return opening


async def _close(events: object) -> None:
    if isinstance(events, AsyncGenerator):
        await events.aclose()


def _compacting(model: Any) -> Any:
    return model if isinstance(model, str | _CompactingModel | None) else _CompactingModel(model)


def _name(model: object) -> str | None:
    name = getattr(model, "model", None)
    return name if isinstance(name, str) else None


def _model(summarizer: FrameworkModel | Summarizer) -> Model:
    if not isinstance(summarizer, FrameworkModel):
        return model_of("summarizer", summarizer)
    model: FrameworkModel = summarizer.inner if isinstance(summarizer, _Wrapper) else summarizer

    async def ask(request: Request) -> Reply:
        response = await model.get_response(
            request.instructions,
            [{"role": "user", "content": request.data}],
            ModelSettings(max_tokens=request.max_tokens),
            [],
            None,
            [],
            ModelTracing.DISABLED,
            previous_response_id=None,
            conversation_id=None,
            prompt=None,
        )
        text = "".join(filter(None, map(ItemHelpers.extract_text, response.output)))
        usage = response.usage
        is_cut_off = usage.output_tokens >= request.max_tokens
        return Reply(
            text, finish_reason="length" if is_cut_off else None, usage=(usage.input_tokens, usage.output_tokens)
        )

    return Model(_name(model) or type(model).__name__, ask)
