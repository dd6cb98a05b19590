"""Work that the caller can walk away from. Its threads are daemons, so Ctrl-C does not wait for a slow model."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

# A Ctrl-C that comes just as a wait begins is noticed only when that wait ends.
_LONGEST_WAIT = 0.1

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 (the future raises it)
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="foldmark", daemon=True).start()
    return future


def result_of(future: Future[T]) -> T:
    try:
        while not future.done():
            wait([future], _LONGEST_WAIT)
        return future.result()
    finally:
        future.cancel()


async def result_of_async(work: Future[T]) -> T:
    future = asyncio.wrap_future(work)
    try:
        while not future.done():
            await asyncio.wait([future], timeout=_LONGEST_WAIT)
        return future.result()
    finally:
        future.cancel()


def wait_for(awaitable: Awaitable[T]) -> T:
    """Works whether or not this thread is running an event loop."""

    async def awaiting() -> T:
        return await awaitable

    return result_of(asyncio.run_coroutine_threadsafe(awaiting(), _loop()))


def _loop() -> asyncio.AbstractEventLoop:
    """One for the life of a process, since an async client's connections belong to the loop that opened them."""
    with _starting:
        if os.getpid() not in _loops:
            _loops[os.getpid()] = asyncio.new_event_loop()
            in_background(_loops[os.getpid()].run_forever)
        return _loops[os.getpid()]
