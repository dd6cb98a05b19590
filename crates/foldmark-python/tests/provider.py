"""A model on loopback that speaks Chat Completions and Responses, streamed or not, and remembers what it was sent."""

import json
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

Json = dict[str, Any]
Calls = list[tuple[str, Json]]
HANDOVER = "# Open\n- ~ The upper shelves may be damp."
TOO_LONG = {"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}


def tokens(value: object) -> int:
    """Unlike foldmark's tokenizer, and dearer, so that a window holds only if usage is fed back."""
    if isinstance(value, dict | list):
        return sum(map(tokens, value.values() if isinstance(value, dict) else value))
    return len(re.findall(r"\w+|\W", value)) if isinstance(value, str) else 0


@dataclass
class Seen:
    body: Json
    refused: bool

    @property
    def messages(self) -> list[Json]:
        return self.body.get("messages") or self.body["input"]

    @property
    def text(self) -> str:
        return json.dumps([self.body.get("instructions"), self.messages])

    @property
    def tokens(self) -> int:
        return tokens([self.body.get("instructions"), self.messages, self.body.get("tools")])

    @property
    def last_result(self) -> str:
        return self.messages[-1].get("content") or self.messages[-1]["output"]


class Provider(ThreadingHTTPServer):
    """Gives the calls or text in `script` one by one, and refuses a request of over `limit` tokens."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script: list[Calls | str] = []
        self.seen: list[Seen] = []
        self.summaries = 0
        self.limit = 1_000_000
        self.ids = count()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Provider

    def do_POST(self) -> None:
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        seen = Seen(body, refused=False)
        if body["model"] == "summarizer":
            server.summaries += 1
            said: Calls | str = HANDOVER
        else:
            server.seen.append(seen)
            seen.refused = seen.tokens > server.limit
            said = "" if seen.refused else server.script.pop(0)
        text, calls = (said, []) if isinstance(said, str) else ("", said)
        calls = [{"id": f"call_{next(server.ids)}", "name": name, "arguments": json.dumps(it)} for name, it in calls]
        is_chat = "messages" in body
        whole, events = (chat if is_chat else responses)(f"reply_{next(server.ids)}", text, calls, seen)
        # The Responses API refuses a streamed request only after it has opened the stream.
        if seen.refused and (is_chat or not body.get("stream")):
            self.reply(400, "application/json", json.dumps({"error": TOO_LONG}))
        elif body.get("stream"):
            self.reply(200, "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events))
        else:
            self.reply(200, "application/json", json.dumps(whole))

    def reply(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def chat(id: str, text: str, calls: list[Json], seen: Seen) -> tuple[Json, Iterator[Json]]:
    message: Json = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"index": index, "id": call.pop("id"), "type": "function", "function": call}
            for index, call in enumerate(calls)
        ]
    usage = {"prompt_tokens": seen.tokens, "completion_tokens": 9, "total_tokens": seen.tokens + 9}
    head = {"id": id, "created": 1, "model": seen.body["model"], "usage": usage}
    choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    chunk = head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return head | {"object": "chat.completion", "choices": [choice | {"message": message}]}, iter([chunk])


def responses(id: str, text: str, calls: list[Json], seen: Seen) -> tuple[Json, Iterator[Json]]:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    said = {"type": "message", "id": f"msg_{id}", "role": "assistant", "status": "completed", "content": content}
    output = [call | {"type": "function_call", "call_id": call["id"]} for call in calls] or [said]
    usage = {
        "input_tokens": seen.tokens,
        "output_tokens": 9,
        "total_tokens": seen.tokens + 9,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    opened = {"id": id, "object": "response", "created_at": 1, "model": seen.body["model"], "output": []}
    whole = opened | {"status": "completed", "output": output, "usage": usage}

    def events() -> Iterator[Json]:
        yield {"type": "response.created", "response": opened}
        if seen.refused:
            yield {"type": "response.failed", "response": opened | {"status": "failed", "error": TOO_LONG}}
        else:
            if text:
                yield {"type": "response.output_text.delta", "delta": text}
            yield {"type": "response.completed", "response": whole}

    return whole, events()
