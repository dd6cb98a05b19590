"""The package without a framework."""

import asyncio
import base64
import copy
import json
import os
import pickle
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any

import foldmark
import pytest
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionMessage
from support import ROOT, RULE, chat, survey


@pytest.fixture
def session() -> foldmark.Session:
    return foldmark.Compactor(Path("store")).session("chat")


def test_kept_messages_are_the_callers_own_and_the_rest_come_back(session: foldmark.Session) -> None:
    messages = chat()
    result = session.compact(messages, budget=2_000)
    assert messages == chat()
    assert result.messages[0] is messages[0] and result.messages[-1] is messages[-1]
    assert result.report.status == result.report["status"] == "compacted"
    assert str(result.report.tokens_after) in str(result.report) and result.report.tokens_after <= 2_000
    assert pickle.loads(pickle.dumps(result)) == copy.deepcopy(result) == result

    small = json.loads(json.dumps(result.messages))
    assert session.restore(small) == session.undo(small) == messages
    [hit] = session.search("shelf 2 holds crate 41")
    assert session.recall(f"{hit.handle}:{hit.line}-{hit.line}").strip() == hit.text
    assert session.recall(hit.handle) == survey(2)
    assert hit.text in session.call_tool("history_read", json.dumps({"handle": hit.handle})).text
    assert session.call_tool("history_read", {"handle": "abcdef"}).is_error
    assert messages[3] in session.export()


def test_a_whole_request_keeps_its_shape_and_odd_values(session: foldmark.Session) -> None:
    messages = chat()
    messages[3] |= {"content": 'café 🦀 \ud83d \\ud83d "\x00', "extra": [2**70, 0.1, None]}
    request = {"model": "m", "messages": messages, "tools": session.recall_tools("openai-chat")}
    small = session.compact(request, 2_000).messages
    assert small["tools"] == request["tools"] and len(small["messages"]) < len(messages)
    assert session.restore(small) == request


@pytest.mark.parametrize("name", ["ai-sdk-ui", "anthropic", "bedrock", "gemini", "pi", "pydantic-ai"])
def test_other_formats_are_compacted_as_the_command_does_it(name: str, session: foldmark.Session) -> None:
    path = ROOT / f"fixtures/reading-1/{name}.json"
    whole = json.loads(path.read_bytes())
    budget = session.preview(whole, 1_000_000).report.tokens_before // 2
    small = session.compact(whole, budget).messages
    command = [sys.executable, "-m", "foldmark", "compact", path, f"--budget={budget}", "--session=chat"]
    assert small == json.loads(subprocess.check_output(command)) != whole
    assert session.restore(small) == whole


def test_bytes_come_back_as_bytes_and_base64_as_text(session: foldmark.Session) -> None:
    def message(role: str, text: str, *media: object) -> dict[str, Any]:
        images = [{"image": {"format": "png", "source": {"bytes": data}}} for data in media]
        return {"role": role, "content": [{"text": text}, *images]}

    data = bytes(range(256))
    messages = [message("user", RULE, data, base64.b64encode(data).decode())]
    for shelf in range(8):
        messages += [message("assistant", survey(shelf)), message("user", "Go on.")]
    result = session.compact(messages, 2_000)
    assert (result.report.format, result.report.status) == ("bedrock", "compacted")
    assert session.restore(result.messages) == messages


def test_the_loop_takes_an_sdks_objects_and_a_ticket_from_elsewhere() -> None:
    def session() -> foldmark.Session:
        return foldmark.Compactor(window=5_000).session("chat")

    messages = [*chat(6), ChatCompletionMessage(role="assistant", content="Counted.")]
    first = session().before_request(messages)
    assert first.messages == messages
    usage = CompletionUsage(prompt_tokens=4_999, completion_tokens=1, total_tokens=5_000)
    assert session().after_reply(usage) == "unknown"
    assert session().after_reply(usage, first.ticket) == "accepted"
    assert session().before_request([*messages, {"role": "user", "content": "On."}]).report.status == "compacted"


def test_an_overflow_is_recognised_and_mended(session: foldmark.Session) -> None:
    assert foldmark.is_context_overflow(RuntimeError("prompt is too long: 9 tokens > 8 maximum"))
    assert not foldmark.is_context_overflow("Rate limit reached \ud800")
    assert session.before_request(chat(), "gpt-5").report.status == "unchanged"
    assert session.after_overflow(chat(), "gpt-5").report.status == "compacted"


def test_pins_plans_and_forks(session: foldmark.Session) -> None:
    session.pin("unit", "Count in dozens.")
    session.pin("gone", "Count aloud.")
    session.set_plan("Top shelf last.")
    assert (session.revoke("gone"), session.revoke("gone")) == (True, False)
    session.open_call("c1")
    record = session.preview(chat(), 2_000).record or ""
    assert [text in record for text in ["dozens", "Top shelf last", "aloud"]] == [True, True, False]
    assert session.compactions() == []

    small = session.compact(chat(), 2_000).messages
    assert chat()[5] in small and "Count in dozens." in session.snapshot()["rules"]
    fork = session.fork("helper")
    session.delete()
    assert fork.restore(small) == chat()
    assert foldmark.Compactor("store").sessions() == ["helper"]


def test_condensing_keeps_the_failure_and_archives_the_rest(session: foldmark.Session) -> None:
    log = survey(1, 2_000) + "error: the ladder is missing\n" + survey(2, 2_000)
    for output in [log, log.encode()]:
        condensed = session.condense(output, 300)
        assert "the ladder is missing" in condensed.text and len(condensed.text) < 2_000
        assert session.recall(condensed.handle) == log
    messages = chat(2)
    messages[-1]["content"] = log
    *same, last = session.condense_results(messages)
    assert same == messages[:-1] and "the ladder is missing" in last["content"] and len(last["content"]) < len(log) / 2


def test_a_config_is_a_file_or_a_dict_and_its_warnings_are_logged(caplog: pytest.LogCaptureFixture) -> None:
    Path("settings.toml").write_text("version = 3\ncompression.max_byts = 1\n[models.tiny]\nwindow = 8000\n")
    for config in [Path("settings.toml"), {"models": {"tiny": {"window": 8_000}}}]:
        result = foldmark.Compactor(None, config=config).session("s").before_request(chat(), "tiny")
        assert result.report.status == "compacted"
    assert "max_bytes" in caplog.text


def test_errors_have_a_class_and_a_code(session: foldmark.Session) -> None:
    Path("file").touch()
    foreign = foldmark.Compactor(None).session("other").compact(chat(), 2_000).messages
    for call, kind, code in [
        (lambda: session.compact(chat(), 5), foldmark.CannotFitError, "cannot_fit"),
        (lambda: session.compact(chat(), -1), foldmark.InputError, "invalid_argument"),
        (lambda: session.compact([{"role": "user", "content": {1}}], 5), foldmark.InputError, "invalid_transcript"),
        (lambda: session.compact([7], 5), foldmark.InputError, "invalid_transcript"),
        (lambda: session.restore(foreign), foldmark.InputError, "unknown_record"),
        (lambda: session.search("(", mode="regex"), foldmark.InputError, "invalid_argument"),
        (lambda: foldmark.Compactor(summarizer="gpt-5"), foldmark.InputError, "invalid_argument"),
        (lambda: foldmark.Compactor(config="absent.toml"), foldmark.ConfigError, "invalid_config"),
        (lambda: foldmark.Compactor("file").session("s").pin("k", "v"), foldmark.StoreError, "io"),
    ]:
        with pytest.raises(kind) as caught:
            call()
        assert pickle.loads(pickle.dumps(caught.value)).code == code
    with pytest.raises(foldmark.CannotFitError) as too_small:
        session.compact(chat(), 5)
    assert session.compact(chat(), too_small.value.irreducible).report.status == "compacted"


def test_sessions_run_side_by_side_and_tell_the_hook() -> None:
    told = []
    compactor = foldmark.Compactor(on_compaction=lambda key, report: told.append((key, report.status)))

    async def round_trip(key: str) -> object:
        session = compactor.session(key)
        return await session.restore_async((await session.compact_async(chat(), 2_000)).messages)

    async def run() -> list[object]:
        return [*await asyncio.gather(*map(round_trip, "abc")), sorted(await compactor.sessions_async())]

    assert asyncio.run(run()) == [chat(), chat(), chat(), ["a", "b", "c"]]
    assert sorted(told) == [(key, "compacted") for key in "abc"]


def test_the_installed_command_reads_the_same_store(session: foldmark.Session) -> None:
    def command(*arguments: str) -> subprocess.CompletedProcess[str]:
        line = [Path(sys.executable).with_name("foldmark"), *arguments, "--store", "store", "--session", "chat"]
        return subprocess.run(line, input=small, capture_output=True, text=True, check=False)

    small = json.dumps(session.compact(chat(), 2_000).messages)
    assert json.loads(command("restore", "-").stdout) == chat()
    assert command("compact", "-", "--budget", "5").returncode == 3
    assert command("shrink").returncode == 2


@pytest.mark.skipif("FOLDMARK_TEST_POSTGRES" not in os.environ, reason="run under .ci/postgres")
def test_postgres_by_url() -> None:
    url, key = os.environ["FOLDMARK_TEST_POSTGRES"], str(uuid.uuid4())
    compactor = asyncio.run(foldmark.Compactor.open_async(url))
    small = asyncio.run(compactor.session(key).compact_async(chat(), 2_000)).messages
    assert foldmark.Compactor(url).session(key).restore(small) == chat() != small
    assert not os.listdir()
