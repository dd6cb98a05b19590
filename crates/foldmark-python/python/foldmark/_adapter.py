"""What the adapters share: one request of an agent, in its framework's own messages."""

import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from . import _json
from ._calls import Call, log
from ._compactor import Compactor
from ._errors import CannotFitError, ConflictError, FoldmarkError, bad_input, is_context_overflow
from ._models import Model
from ._session import Json, Session

M = TypeVar("M")
R = TypeVar("R")
Usage = tuple[int, int]

RECALL_TOOLS = Compactor(None).session("").recall_tools()


def compactor_for(compactor: Compactor | None, window: int | None, summarizer: Model | None) -> Compactor:
    if not isinstance(compactor, Compactor | None):
        raise bad_input("invalid_argument", f"`compactor` must be a foldmark.Compactor, not {type(compactor).__name__}")
    return (compactor or Compactor())._with(window, summarizer)


def new_key() -> str:
    """For a run of no known conversation, whose archive no other may share."""
    return f"run-{uuid.uuid4()}"


@dataclass(frozen=True)
class Framework(Generic[M]):
    """How a framework's messages become JSON of one of foldmark's formats, and back."""

    format: str
    dump: Callable[[list[M]], object]
    load: Callable[[Json, M | None], M]
    """Makes a message, as an edit of another if there is one."""
    overflow_error: type[Exception] | tuple[()] = ()


class Turn(Generic[M]):
    """One request to the agent's model, from before it is sent until its reply."""

    def __init__(
        self,
        session: Session,
        framework: Framework[M],
        messages: Sequence[M],
        *,
        model: str | None,
        model_window: int | None = None,
        system: str | None,
        tools: object,
    ) -> None:
        self._session, self._framework, self._messages = session, framework, list(messages)
        self._body = _json.write_copies(framework.dump(self._messages))
        tools = _json.read(_json.write_copies(tools).decode())
        self._arguments = {"model": model, "model_window": model_window or None, "system": system, "tools": tools}
        self._ticket: Json | None = None

    def send(self, send: Callable[[list[M]], R], usage: Callable[[R], Usage]) -> R:
        """Sends what fits, once more with less if that is refused as too long, and reports the reply's usage."""
        messages = self._prepare("before_request")
        try:
            reply = send(messages)
        except Exception as error:
            if (less := self.less_after(error)) is None:
                raise
            reply = send(less)
        self.report(usage(reply))
        return reply

    async def send_async(self, send: Callable[[list[M]], Awaitable[R]], usage: Callable[[R], Usage]) -> R:
        messages = await self.prepare_async()
        try:
            reply = await send(messages)
        except Exception as error:
            if (less := await self.less_after_async(error)) is None:
                raise
            reply = await send(less)
        await self.report_async(usage(reply))
        return reply

    async def prepare_async(self, method: str = "before_request") -> list[M]:
        try:
            return await self._call(method).run_async()
        except ConflictError:
            return await self._call("before_request").run_async()

    def less_after(self, error: Exception | str) -> list[M] | None:
        """The messages for a retry, if `error` is an overflow that fewer can mend."""
        try:
            return self._prepare("after_overflow") if self._is_overflow(error) else None
        except CannotFitError:
            return None

    async def less_after_async(self, error: Exception | str) -> list[M] | None:
        try:
            return await self.prepare_async("after_overflow") if self._is_overflow(error) else None
        except CannotFitError:
            return None

    def report(self, usage: Usage) -> None:
        """A reply that has been paid for is not lost to a failure here."""
        try:
            self._report(usage).run()
        except FoldmarkError as error:
            log.warning("the reply's usage was not stored: %s", error)

    async def report_async(self, usage: Usage) -> None:
        try:
            await self._report(usage).run_async()
        except FoldmarkError as error:
            log.warning("the reply's usage was not stored: %s", error)

    def _is_overflow(self, error: Exception | str) -> bool:
        return isinstance(error, self._framework.overflow_error) or is_context_overflow(error)

    def _prepare(self, method: str) -> list[M]:
        try:
            return self._call(method).run()
        except ConflictError:
            # A pin was set while the summarizer worked. An overflow's lower ceiling is stored already.
            return self._call("before_request").run()

    def _call(self, method: str) -> Call[list[M]]:
        format = self._framework.format
        return self._session._call(method, self._read, self._body, format=format, pieces=True, **self._arguments)

    def _report(self, usage: Usage) -> Call[Any]:
        return self._session._after_reply({"input_tokens": usage[0], "output_tokens": usage[1]}, self._ticket)

    def _read(self, value: Json) -> list[M]:
        self._ticket = self._session._compacted(value, None).ticket
        return [self._messages[piece] if isinstance(piece, int) else self._load(**piece) for piece in value["pieces"]]

    def _load(self, message: Json, edits: int | None) -> M:
        return self._framework.load(message, None if edits is None else self._messages[edits])
