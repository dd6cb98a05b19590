// A model on loopback that speaks Anthropic's Messages API from a script.

import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export type Block = { type: string; [field: string]: unknown };
export type Request = {
  model: string;
  stream?: boolean;
  system?: unknown;
  tools?: { name: string }[];
  messages: { role: string; content: string | Block[] }[];
};
/** `tokens` is the size that the model reports for the request, which is what makes an agent compact by itself. */
export type Reply = { content: Block[]; tokens?: number } | { status: number; error: string };

export const say = (text: string): Block => ({ type: "text", text });
export const think = (thinking: string): Block => ({ type: "thinking", thinking, signature: "c2lnbmVk" });
export const call = (name: string, input: object): Block => ({ type: "tool_use", name, input });

/** Starts a server on loopback and gives its address. It does not keep the tests running. */
export async function serve(answer: (path: string, body: string, response: ServerResponse) => void): Promise<string> {
  const server = createServer(async (request, response) => answer(request.url ?? "", await text(request), response));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function stream(response: ServerResponse, events: Block[]): void {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

export function serveMessages(answer: (request: Request) => Reply): Promise<string> {
  let ids = 0;
  return serve((path, body, response) => {
    const json = (status: number, value: object) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (!/^\/v1\/messages(\?|$)/.test(path)) return json(404, {});
    const request: Request = JSON.parse(body);
    const reply = answer(request);
    if ("error" in reply) {
      return json(reply.status, { type: "error", error: { type: "invalid_request_error", message: reply.error } });
    }
    const content = reply.content.map((block) =>
      block.type === "tool_use" ? { ...block, id: `toolu_${++ids}` } : block,
    );
    const stop_reason = content.some((block) => block.type === "tool_use") ? "tool_use" : "end_turn";
    const usage = { input_tokens: reply.tokens ?? Math.ceil(body.length / 4), output_tokens: 10 };
    const message = { type: "message", id: `msg_${++ids}`, role: "assistant", model: request.model, usage };
    if (!request.stream) return json(200, { ...message, content, stop_reason });
    return stream(response, [
      { type: "message_start", message: { ...message, content: [] } },
      ...content.flatMap(blockEvents),
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ]);
  });
}

function blockEvents({ text, thinking, signature, input, ...block }: Block, index: number): Block[] {
  const [empty, ...deltas] =
    block.type === "text"
      ? [{ text: "" }, { type: "text_delta", text }]
      : block.type === "thinking"
        ? [{ thinking: "" }, { type: "thinking_delta", thinking }, { type: "signature_delta", signature }]
        : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(input) }];
  return [
    { type: "content_block_start", index, content_block: { ...block, ...empty } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}
