"""foldmark as middleware for LangChain's agents: `pip install "foldmark[langchain]"`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, cast

from langchain.agents.middleware import (
    AgentMiddleware,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.chat_models import init_chat_model
from langchain.tools import ToolRuntime
from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, messages_from_dict
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.constants import TAG_NOSTREAM
from langgraph.runtime import ExecutionInfo
from langgraph.types import Command
from typing_extensions import NotRequired, TypedDict

from ._adapter import RECALL_TOOLS, Framework, Turn, Usage, compactor_for, new_key
from ._compactor import Compactor
from ._models import Model, Reply, Request, Summarizer, model_of
from ._results import ToolReply
from ._session import Json, Session

__all__ = ["FoldmarkMiddleware"]

_RUN_KEY = "foldmark_session"
# Not a class statement, since stubtest trips over the attributes that typing_extensions gives a TypedDict.
_STATE = cast(Any, TypedDict)("FoldmarkState", {_RUN_KEY: NotRequired[Annotated[str, PrivateStateAttr]]})


class FoldmarkMiddleware(AgentMiddleware[Any, Any, Any]):
    """Keeps each request within the model's limits, and gives the agent tools to recall what has left it.

        agent = create_agent(model, tools, middleware=[FoldmarkMiddleware(window=16_000)])

    The session's key is the `thread_id`. Without one, each run has a session of its own. The agent's state keeps the
    whole history.

    Args:
        compactor: The store and settings. By default the store is `.foldmark`.
        window: The most tokens in a request. Without it the compactor's window decides, or else the model.
        summarizer: A chat model, its name, or any callable that `Compactor` takes.
    """

    state_schema = _STATE

    def __init__(
        self,
        compactor: Compactor | None = None,
        *,
        window: int | None = None,
        summarizer: Runnable[LanguageModelInput, AIMessage] | str | Summarizer | None = None,
    ) -> None:
        self.compactor = compactor_for(compactor, window, None if summarizer is None else _model(summarizer))
        self.tools = [self._tool(definition) for definition in RECALL_TOOLS]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any] | ExtendedModelResponse[Any]:
        session = self._session(request.runtime.execution_info, request.state)
        response = _turn(session, request).send(lambda it: handler(request.override(messages=it)), _usage)
        return _remembering(session, request, response)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any] | ExtendedModelResponse[Any]:
        session = self._session(request.runtime.execution_info, request.state)
        response = await _turn(session, request).send_async(lambda it: handler(request.override(messages=it)), _usage)
        return _remembering(session, request, response)

    def _session(self, run: ExecutionInfo | None, state: Mapping[str, Any]) -> Session:
        return self.compactor.session(_known_key(run, state) or new_key())

    def _tool(self, definition: Json) -> BaseTool:
        def call(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
            return _text(self._session(runtime.execution_info, runtime.state).call_tool(name, arguments))

        async def call_async(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
            return _text(await self._session(runtime.execution_info, runtime.state).call_tool_async(name, arguments))

        name = definition["name"]
        return StructuredTool(
            name=name,
            description=definition["description"],
            args_schema=definition["inputSchema"],
            func=call,
            coroutine=call_async,
            handle_tool_error=True,
        )


def _known_key(run: ExecutionInfo | None, state: Mapping[str, Any]) -> str | None:
    return state.get(_RUN_KEY) if run is None or run.thread_id in (None, "") else str(run.thread_id)


def _remembering(
    session: Session, request: ModelRequest[Any], response: ModelResponse[Any]
) -> ModelResponse[Any] | ExtendedModelResponse[Any]:
    """A run with no thread keeps its session's key in its state."""
    if _known_key(request.runtime.execution_info, request.state):
        return response
    return ExtendedModelResponse(response, Command(update={_RUN_KEY: session.key}))


def _turn(session: Session, request: ModelRequest[Any]) -> Turn[Any]:
    return Turn(
        session,
        _LANGCHAIN,
        request.messages,
        model=_name(request.model),
        model_window=(getattr(request.model, "profile", None) or {}).get("max_input_tokens"),
        system=request.system_prompt,
        tools=[convert_to_openai_tool(tool) if isinstance(tool, BaseTool) else tool for tool in request.tools],
    )


def _dump(message: BaseMessage) -> Json:
    # The model never sees an artifact, which can be any object.
    return {name: value for name, value in vars(message).items() if name != "artifact"}


def _load(fields: Json, original: BaseMessage | None) -> BaseMessage:
    if original is None:
        return messages_from_dict([{"type": fields["type"], "data": fields}])[0]
    return original.model_copy(update={name: it for name, it in fields.items() if it != getattr(original, name, None)})


_LANGCHAIN = Framework[BaseMessage]("langchain", lambda them: list(map(_dump, them)), _load, ContextOverflowError)


def _name(model: object) -> str | None:
    names = (getattr(model, field, None) for field in ["model_name", "model", "model_id"])
    return next((name for name in names if isinstance(name, str)), None)


def _usage(response: ModelResponse[Any]) -> Usage:
    return next((_counts(message) for message in response.result if isinstance(message, AIMessage)), None) or (0, 0)


def _counts(message: AIMessage) -> Usage | None:
    usage = message.usage_metadata
    return (usage["input_tokens"], usage["output_tokens"]) if usage else None


def _text(reply: ToolReply) -> str:
    if reply.is_error:
        raise ToolException(reply.text)
    return reply.text


def _model(summarizer: Runnable[LanguageModelInput, AIMessage] | str | Summarizer) -> Model:
    model = init_chat_model(summarizer) if isinstance(summarizer, str) else summarizer
    if not isinstance(model, Runnable):
        return model_of("summarizer", model)
    # Its tokens are no part of the agent's answer.
    config = RunnableConfig(tags=[TAG_NOSTREAM], metadata={"lc_source": "summarization"})

    def ask(request: Request) -> Reply:
        return _reply(model.invoke(request.messages, config))

    async def ask_async(request: Request) -> Reply:
        return _reply(await model.ainvoke(request.messages, config))

    return Model(_name(model) or type(model).__name__, ask, ask_async)


def _reply(message: AIMessage) -> Reply:
    reasons = map(
        message.response_metadata.get, ["finish_reason", "stop_reason", "stopReason", "done_reason", "status"]
    )
    return Reply(message.text, finish_reason=next(map(str, filter(None, reasons)), None), usage=_counts(message))
