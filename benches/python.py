"""The Python package against LangChain's trimming and against Rust, as ratios of CPU time in one run. For Linux.

With a release build of the package installed, and langchain-openai:

    python benches/python.py
"""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE
from typing import Any
from unittest import mock

import foldmark
import tiktoken
from foldmark.langchain import FoldmarkMiddleware
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, convert_to_messages, trim_messages
from langchain_core.messages.ai import UsageMetadata
from langchain_openai import ChatOpenAI
from langgraph.runtime import ExecutionInfo, Runtime
from pydantic import SecretStr
from tiktoken.load import load_tiktoken_bpe

ROUNDS = 30
TOKENS = 100_000
BUDGET = 25_000


class Rust:
    """benches/examples/python_peer.rs"""

    def __init__(self, store: str) -> None:
        build = ["cargo", "build", "--release", "--package", "foldmark-benches", "--example", "python_peer"]
        subprocess.run(build, check=True)
        program = Path(METADATA["target_directory"], "release/examples/python_peer")
        arguments = [str(program), store, str(TOKENS), str(BUDGET)]
        self.process: subprocess.Popen[str] = subprocess.Popen(arguments, stdin=PIPE, stdout=PIPE, text=True)

    def ask(self, command: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(command, file=self.process.stdin, flush=True)
        return str(self.process.stdout.readline())

    def cpu_time(self) -> float:
        # The count is brought up to date once the process sleeps.
        time.sleep(0.02)
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9


def o200k() -> tiktoken.Encoding:
    """From the vocabulary in the tiktoken-rs crate, so that nothing is downloaded."""
    [crate] = [Path(it["manifest_path"]).parent for it in METADATA["packages"] if it["name"] == "tiktoken-rs"]
    ranks = load_tiktoken_bpe(str(crate / "assets/o200k_base.tiktoken"))
    with mock.patch("tiktoken_ext.openai_public.load_tiktoken_bpe", return_value=ranks):
        return tiktoken.get_encoding("o200k_base")


def timed(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    work()
    return clock() - start


def compaction(rust: Rust, compactor: foldmark.Compactor, key: str) -> dict[str, float]:
    """Each side compacts text that it has not seen, into a new session."""
    messages = json.loads(rust.ask("generate"))
    left: list[int] = []
    times = {
        "Rust": timed(lambda: left.append(int(rust.ask("compact"))), rust.cpu_time),
        "compact": timed(lambda: left.append(len(compactor.session(key).compact(messages, BUDGET).messages))),
    }
    assert left[0] == left[1] < len(messages)
    return times


def idle_turn(rust: Rust, middleware: FoldmarkMiddleware, key: str) -> dict[str, float]:
    """All that the middleware does around a model that takes no time, storing the reply's usage included."""
    messages: list[Any] = convert_to_messages(json.loads(rust.ask("generate")))
    runtime: Runtime[None] = Runtime(execution_info=ExecutionInfo("", "", "", thread_id=key))

    def count(messages: list[BaseMessage]) -> int:
        return sum(len(ENCODING.encode_ordinary(message.text)) for message in messages)

    def turn(history: list[AnyMessage], tokens: int) -> Callable[[], object]:
        usage = UsageMetadata(input_tokens=tokens, output_tokens=9, total_tokens=tokens + 9)

        def model(request: ModelRequest[Any]) -> ModelResponse[Any]:
            assert len(request.messages) == len(history)
            return ModelResponse([AIMessage("Done.", usage_metadata=usage)])

        request = ModelRequest(model=MODEL, messages=history, tools=[*middleware.tools], runtime=runtime)
        return lambda: middleware.wrap_model_call(request, model)

    return {
        "first turn": timed(turn(messages[:-2], TOKENS)),
        "later turn": timed(turn(messages, TOKENS + 500)),
        "trim_messages": timed(lambda: trim_messages(messages, max_tokens=2 * TOKENS, token_counter=count)),
    }


def show(rounds: list[dict[str, float]], name: str, other: str) -> None:
    ours, theirs = (statistics.median(times[it] for times in rounds) for it in (name, other))
    print(f"ratio: {name} = {ours / theirs:.2f} × {other} ({ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms)")


METADATA = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version", "1"]))
ENCODING = o200k()
MODEL = ChatOpenAI(model="gpt-5", api_key=SecretStr("never asked"), base_url="http://127.0.0.1:9")

with tempfile.TemporaryDirectory() as folder:
    rust, compactor = Rust(f"{folder}/rust"), foldmark.Compactor(f"{folder}/python")
    with rust.process:
        show([compaction(rust, compactor, f"compact {n}") for n in range(ROUNDS)], "compact", "Rust")
        middleware = FoldmarkMiddleware(compactor, window=2 * TOKENS)
        turns = [idle_turn(rust, middleware, f"turn {n}") for n in range(ROUNDS)]
        show(turns, "first turn", "trim_messages")
        show(turns, "later turn", "trim_messages")
