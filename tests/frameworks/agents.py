"""Runs the real Claude Code and Codex against a loopback mock, then compacts and imports what they sent and logged.

`.ci/frameworks` runs it, in a network that has only loopback.
"""

import json
import os
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from support import RULE, compact, foldmark

ROUNDS = 8
Json = dict[str, Any]
requests: list[Json] = []


def command(number: int) -> str:
    return f"seq -f 'shelf {number} holds crate %g' 300"


def anthropic_events(number: int) -> list[Json]:
    usage = {"input_tokens": 100, "output_tokens": 5}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": []}
    block: Json = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command(number)})}
    if number > ROUNDS:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Surveyed."}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn" if number > ROUNDS else "tool_use"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses_events(number: int) -> list[Json]:
    script = f"text((await tools.exec_command({json.dumps({'cmd': command(number)})})).output)"
    item: Json = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec", "input": script}
    if number > ROUNDS:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Surveyed."}]}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}"}},
    ]


class Mock(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_turn = "input" in request or bool(request.get("tools"))
        if is_turn:
            requests.append(request)
        events = (responses_events if "input" in request else anthropic_events)(len(requests) if is_turn else 99)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def run_agent(name: str, home: Path, url: str) -> None:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "MOCK_KEY": "mock", "ANTHROPIC_API_KEY": "mock"}
    quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"]
    environment |= dict.fromkeys(quiet, "1") | {"ANTHROPIC_BASE_URL": url}
    provider = f'model_providers.mock={{name="mock",base_url="{url}/v1",env_key="MOCK_KEY"}}'
    arguments = {
        "claude": ["--allowedTools", "Bash(seq:*)", "--print", RULE],
        "codex": ["exec", "--skip-git-repo-check", "-c", provider, "-c", "model_provider=mock", RULE],
    }[name]
    done = subprocess.run(
        [name, *arguments], env=environment, cwd=home, input="", capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def check(name: str, format: str, key: str, home: Path) -> None:
    def is_system(message: Json) -> bool:
        return message.get("role") in ("system", "developer")

    request = requests[-1]
    small = compact(format, request, lambda small: small, budget=20_000)
    assert list(filter(is_system, small[key])) == list(filter(is_system, request[key]))
    [log] = map(str, home.glob(f".{name}/*/**/*-*-*.jsonl"))
    assert f"| {RULE}" in foldmark(home, "compact", log, "--budget", "20000" if name == "codex" else "4000")
    foldmark(home, "import", log, "--session", "imported")
    assert "crate 299" in foldmark(home, "search", "--session", "imported", "shelf 8 holds crate 299")
    print(f"ok: the log of {name}")


server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
threading.Thread(target=server.serve_forever, daemon=True).start()
for name, format, key in [("claude", "anthropic", "messages"), ("codex", "openai-responses", "input")]:
    with tempfile.TemporaryDirectory() as home:
        requests.clear()
        run_agent(name, Path(home), f"http://127.0.0.1:{server.server_port}")
        check(name, format, key, Path(home))
