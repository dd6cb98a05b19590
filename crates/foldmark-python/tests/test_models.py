"""Summarizers, and calls that are interrupted while they wait for one."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import foldmark
import pytest
from provider import HANDOVER, Provider
from support import chat


def blocking(request: foldmark.Request) -> str:
    assert request.purpose == "fold" and "holds crate" in request.messages[1]["content"]
    return HANDOVER


async def awaiting(request: foldmark.Request) -> foldmark.Reply:
    await asyncio.sleep(0)
    return foldmark.Reply(blocking(request), usage=(900, 12), finish_reason="stop")


def failing(_: foldmark.Request) -> str:
    raise RuntimeError("out of credit")


@pytest.mark.parametrize("summarizer", [blocking, awaiting, lambda request: awaiting(request)])
def test_any_callable_serves_both_kinds_of_call(summarizer: foldmark.Summarizer) -> None:
    compactor = foldmark.Compactor(None, summarizer=summarizer)

    async def in_a_loop() -> list[foldmark.Compaction]:
        return [
            compactor.session("b").compact(chat(), 2_500),
            await compactor.session("c").compact_async(chat(), 2_500),
        ]

    for result in [compactor.session("a").compact(chat(), 2_500), *asyncio.run(in_a_loop())]:
        assert "may be damp" in result.messages[1]["content"]


def test_an_endpoint_of_the_config_summarizes(provider: Provider) -> None:
    config = {
        "compression": {"summarizer": "mock"},
        "endpoints": {"mock": {"url": provider.url, "model": "summarizer"}},
    }
    compactor = foldmark.Compactor(None, config=config)
    assert "may be damp" in str(compactor.session("a").compact(chat(), 2_500).messages)
    assert "may be damp" in str(asyncio.run(compactor.session("b").compact_async(chat(), 2_500)).messages)


@pytest.mark.parametrize(("summarizer", "cause"), [(failing, "out of credit"), (lambda _: None, "not NoneType")])
def test_a_failure_is_logged_and_falls_back_unless_strict(
    summarizer: foldmark.Summarizer, cause: str, caplog: pytest.LogCaptureFixture
) -> None:
    assert (
        foldmark.Compactor(None, summarizer=summarizer).session("s").compact(chat(), 2_500).report.fold == "model_free"
    )
    assert cause in caplog.text
    with pytest.raises(foldmark.RejectedError, match=cause):
        foldmark.Compactor(None, summarizer=summarizer, strict=True).session("s").compact(chat(), 2_500)


def test_cancelling_reaches_the_summarizer_and_commits_nothing() -> None:
    async def run() -> None:
        asked, ended = asyncio.Event(), asyncio.Event()

        async def stuck(_: foldmark.Request) -> str:
            asked.set()
            try:
                return await asyncio.Future()
            finally:
                ended.set()

        task = asyncio.create_task(foldmark.Compactor(summarizer=stuck).session("s").compact_async(chat(), 2_500))
        await asked.wait()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and ended.is_set()

    asyncio.run(run())
    assert_sound()


@pytest.mark.parametrize("call", ["session.compact(chat(), 2500)", "asyncio.run(session.compact_async(chat(), 2500))"])
def test_ctrl_c_does_not_wait_for_an_endpoint(call: str) -> None:
    """The endpoint answers only after the process has gone, which it can do only if the GIL was released."""
    os.mkfifo("asked")
    endpoint = {"api": "command", "command": "cat asked"}
    config = {"compression": {"summarizer": "e"}, "endpoints": {"e": endpoint}}
    program = f"""
import asyncio, foldmark, signal
from support import chat
signal.signal(signal.SIGINT, signal.default_int_handler)
session = foldmark.Compactor(config={config}).session("s")
{call}"""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    with (
        subprocess.Popen([sys.executable, "-c", program], env=environment, stderr=subprocess.PIPE) as process,
        open("asked", "w"),
    ):
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
    assert_sound()


def assert_sound() -> None:
    session = foldmark.Compactor().session("s")
    assert session.compactions() == []
    assert session.restore(session.compact(chat(), 2_500).messages) == chat()
