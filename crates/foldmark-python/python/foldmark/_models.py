"""How a summarizer, verifier or selector is asked."""

import dataclasses
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _json
from ._errors import bad_input, describe
from ._threads import in_background, result_of_async, wait_for


@dataclass(frozen=True, kw_only=True)
class Request:
    """One question for a model: trusted `instructions`, and untrusted `data`."""

    purpose: str
    """`fold`, `prose`, `verify` or `condense`."""
    instructions: str
    data: str
    schema: dict[str, Any] | None
    """The JSON Schema of the reply, unless that is plain text. The instructions describe it too."""
    max_tokens: int

    @property
    def messages(self) -> list[Any]:
        """The instructions as a system message, and the data as the user's."""
        return [{"role": "system", "content": self.instructions}, {"role": "user", "content": self.data}]


@dataclass(frozen=True)
class Reply:
    """A model's answer, where there is more to tell than its text."""

    text: str
    _: dataclasses.KW_ONLY
    finish_reason: str | None = None
    """As the provider spells it. It tells an answer that was cut off or refused."""
    usage: tuple[int, int] | None = None
    """Input and output tokens."""
    cost: float | None = None


_Answer: TypeAlias = str | Reply | Mapping[str, Any]
Summarizer: TypeAlias = Callable[[Request], _Answer | Awaitable[_Answer]]
"""Any callable, sync or async. An exception counts as the model's failure, and foldmark goes on without it."""


@dataclass(frozen=True)
class Model:
    """A summarizer under a name, and its async form if it has one of its own."""

    name: str
    call: Summarizer
    call_async: Summarizer | None = None

    def ask(self, request: Request) -> str:
        try:
            answer = self.call(request)
            return _write(wait_for(answer) if inspect.isawaitable(answer) else answer)
        except Exception as error:  # noqa: BLE001 (any failure is the model's)
            return _json.write_arguments({"error": describe(error)})

    async def ask_async(self, request: Request) -> str:
        call = self.call_async or self.call
        try:
            answer = await result_of_async(in_background(lambda: call(request)))
            return _write(await answer if inspect.isawaitable(answer) else answer)
        except Exception as error:  # noqa: BLE001 (any failure is the model's)
            return _json.write_arguments({"error": describe(error)})


def model_of(role: str, summarizer: Summarizer) -> Model:
    if not callable(summarizer):
        raise bad_input(
            "invalid_argument",
            f"`{role}` must be callable, and a {type(summarizer).__name__} is not; "
            "name an endpoint in the config, or give a framework's model to its adapter",
        )
    return Model(getattr(summarizer, "__qualname__", type(summarizer).__qualname__), summarizer)


def _write(answer: object) -> str:
    if isinstance(answer, Mapping):
        answer = json.dumps(dict(answer))
    if isinstance(answer, str):
        answer = Reply(answer)
    if not isinstance(answer, Reply) or not isinstance(answer.text, str):
        raise TypeError(f"the answer must be text, a dict or a Reply with text, not {type(answer).__name__}")
    return _json.write_arguments(vars(answer))
