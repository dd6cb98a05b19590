"""foldmark as a capability of pydantic-ai's agents: `pip install "foldmark[pydantic-ai]"`."""

import copy
import dataclasses
from typing import Any

from pydantic_ai import RetryModelRequest, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelContextWindowExceededError, ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
)
from pydantic_ai.models import Model as FrameworkModel
from pydantic_ai.models import ModelRequestContext, infer_model
from pydantic_ai.toolsets import FunctionToolset

from ._adapter import RECALL_TOOLS, Framework, Turn, compactor_for
from ._compactor import Compactor
from ._models import Model, Reply, Request, Summarizer, model_of
from ._session import Json, Session

__all__ = ["FoldmarkCapability"]


class FoldmarkCapability(AbstractCapability[Any]):
    """Keeps each request within the model's limits, and gives the agent tools to recall what has left it.

        agent = Agent(model, capabilities=[FoldmarkCapability(window=16_000)])

    The session's key is the run's `conversation_id`, which `message_history` carries from run to run. Only requests are
    compacted: `all_messages()` has the whole history.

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
        self.compactor = compactor_for(compactor, window, None if summarizer is None else _model(summarizer))
        self._turn: Turn[ModelMessage] | None = None
        self._retried_step: int | None = None

    async def for_run(self, ctx: RunContext[Any]) -> "FoldmarkCapability":
        return copy.copy(self)

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset([self._tool(definition) for definition in RECALL_TOOLS], id="foldmark")

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parameters = request_context.model_request_parameters
        tools = [tool for name, tool in parameters.tool_defs.items() if parameters.visibility_of(name) == "visible"]
        self._turn = Turn(
            self._session(ctx),
            _PYDANTIC_AI,
            request_context.messages,
            model=request_context.model.model_name,
            model_window=request_context.model.context_window,
            system="\n\n".join(part.content for part in parameters.instruction_parts or []),
            tools=[
                {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}
                for tool in tools
            ],
        )
        return dataclasses.replace(request_context, messages=await self._turn.prepare_async())

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if self._turn:
            await self._turn.report_async((response.usage.input_tokens, response.usage.output_tokens))
        return response

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        if self._turn and self._retried_step != ctx.run_step and await self._turn.less_after_async(error):
            self._retried_step = ctx.run_step
            # The next attempt is prepared from the compaction that has just been made.
            raise RetryModelRequest
        raise error

    def _session(self, ctx: RunContext[Any]) -> Session:
        return self.compactor.session(ctx.conversation_id or f"run-{ctx.run_id}")

    def _tool(self, definition: Json) -> Tool[Any]:
        async def call(ctx: RunContext[Any], /, **arguments: Any) -> str:
            reply = await self._session(ctx).call_tool_async(definition["name"], arguments)
            if reply.is_error:
                raise ToolFailed(reply.text)
            return reply.text

        schema = copy.deepcopy(definition["inputSchema"])
        return Tool.from_schema(call, definition["name"], definition["description"], schema, takes_ctx=True)


def _dump(messages: list[ModelMessage]) -> Any:
    return ModelMessagesTypeAdapter.dump_python(messages, mode="json", fallback=str)


def _load(fields: Json, original: ModelMessage | None) -> ModelMessage:
    [message] = ModelMessagesTypeAdapter.validate_python([fields])
    if original is None:
        return message
    [before] = _dump([original])
    own = list(zip(before["parts"], original.parts, strict=True))
    parts: list[Any] = [_own_part(own, *pair) for pair in zip(fields["parts"], message.parts, strict=True)]
    edited = copy.copy(original)
    edited.parts = parts
    return edited


def _own_part(own: list[tuple[Json, Any]], written: Json, loaded: Any) -> Any:
    """The original part, or a copy of it with new content, since its metadata can be any object."""
    for fields, part in own:
        if fields == written:
            return part
    for fields, part in own:
        if fields | {"content": None} == written | {"content": None}:
            return dataclasses.replace(part, content=loaded.content)
    return loaded


_PYDANTIC_AI = Framework[ModelMessage]("pydantic-ai", _dump, _load, ModelContextWindowExceededError)


def _model(summarizer: FrameworkModel | str | Summarizer) -> Model:
    if not isinstance(summarizer, FrameworkModel | str):
        return model_of("summarizer", summarizer)
    model = infer_model(summarizer)

    async def ask(request: Request) -> Reply:
        prompt = ModelRequest.user_text_prompt(request.data, instructions=request.instructions)
        response = await model_request(model, [prompt], model_settings={"max_tokens": request.max_tokens})
        usage = (response.usage.input_tokens, response.usage.output_tokens)
        return Reply(response.text or "", finish_reason=response.finish_reason, usage=usage)

    return Model(model.model_name, ask)
