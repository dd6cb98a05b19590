"""Drives a call of the native module to its end, blocking or awaiting."""

import asyncio
import functools
import json
import logging
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from . import _json
from ._models import Model, Request
from ._threads import in_background, result_of, result_of_async

if TYPE_CHECKING:
    from ._native import _Step

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

log = logging.getLogger("foldmark")


@dataclass(frozen=True)
class Call(Generic[T]):
    """A call that has not started. Whatever interrupts it drops its paused half, which has committed nothing."""

    start: "Callable[[], _Step]"
    models: Mapping[str, Model]
    read: Callable[[Any], T]

    def run(self) -> T:
        step = self.start()
        while step[1] is not None:
            asked, paused = step
            if asked is None:
                step = result_of(in_background(functools.partial(paused.resume, None)))
            else:
                model, request = self._route(asked)
                step = paused.resume(model.ask(request))
        return self._finish(step[0])

    async def run_async(self) -> T:
        step = await asyncio.to_thread(self.start)
        while step[1] is not None:
            asked, paused = step
            if asked is None:
                step = await result_of_async(in_background(functools.partial(paused.resume, None)))
            else:
                model, request = self._route(asked)
                step = await asyncio.to_thread(paused.resume, await model.ask_async(request))
        return self._finish(step[0])

    def _route(self, asked: str) -> tuple[Model, Request]:
        fields = json.loads(asked)
        return self.models[fields.pop("role")], Request(**fields)

    def _finish(self, text: str) -> T:
        result = _json.read(text)
        for warning in result["warnings"]:
            log.warning("%s", warning)
        return self.read(result["value"])


def twins(
    method: Callable[Concatenate[S, P], Call[T]],
) -> tuple[Callable[Concatenate[S, P], T], Callable[Concatenate[S, P], Coroutine[Any, Any, T]]]:
    """The blocking and the async form of a private method that describes a call."""

    def blocking(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return method(self, *args, **kwargs).run()

    async def awaiting(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await method(self, *args, **kwargs).run_async()

    # So that help() and errors of usage give the public name.
    method.__qualname__ = method.__qualname__.replace("._", ".")
    for twin, suffix in [(blocking, ""), (awaiting, "_async")]:
        functools.update_wrapper(twin, method)
        twin.__name__, twin.__qualname__ = method.__name__[1:] + suffix, method.__qualname__ + suffix
    return blocking, awaiting
