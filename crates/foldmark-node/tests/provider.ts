// A scripted Chat Completions server, behind the SDK's real OpenAI client.

import { createOpenAI } from "@ai-sdk/openai";
import { HANDOVER } from "./support.ts";

export type Said = string | [tool: string, input: object][];

export interface Seen {
  messages: { role: string; content: unknown; tool_calls?: { id: string }[]; tool_call_id?: string }[];
  text: string;
  tokens: number;
  refused: boolean;
}

export const TOO_LONG = { code: "context_length_exceeded", message: "Your input exceeds the context window." };

/** Unlike foldmark's tokenizer, and dearer, so that a window holds only if usage is fed back. */
function tokens(value: unknown): number {
  if (typeof value === "string") return value.match(/\w+|\W/g)?.length ?? 0;
  return Object.values(value ?? {}).reduce((sum: number, inner) => sum + tokens(inner), 0);
}

export class Provider {
  script: Said[];
  seen: Seen[] = [];
  summaries = 0;
  /** A request of more tokens is refused. */
  limit = Number.POSITIVE_INFINITY;
  readonly model = createOpenAI({
    apiKey: "none",
    baseURL: "http://127.0.0.1/v1",
    fetch: async (_, request) => this.#reply(JSON.parse(String(request?.body))),
  }).chat;

  constructor(...script: Said[]) {
    this.script = script;
  }

  /** The newest message of a request, counted from the last. */
  lastResult(back = 1): string {
    return String(this.seen.at(-back)?.messages.at(-1)?.content);
  }

  #reply(body: { model: string; messages: Seen["messages"]; tools?: object; stream?: boolean }): Response {
    const { model, messages, tools, stream } = body;
    const size = tokens([messages, tools]);
    let said: Said = HANDOVER;
    if (model === "summarizer") {
      this.summaries++;
    } else {
      this.seen.push({ messages, text: JSON.stringify(messages), tokens: size, refused: size > this.limit });
      if (size > this.limit) return Response.json({ error: TOO_LONG }, { status: 400 });
      said = this.script.shift() ?? "The script has ended.";
    }
    const call = ([name, input]: [string, object], index: number) => {
      const id = `call_${process.pid}_${this.seen.length}_${index}`;
      return { index, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
    };
    const isText = typeof said === "string";
    const message = {
      role: "assistant",
      ...(typeof said === "string" ? { content: said } : { tool_calls: said.map(call) }),
    };
    const choice = { index: 0, finish_reason: isText ? "stop" : "tool_calls", [stream ? "delta" : "message"]: message };
    const reply = { id: "reply", model, choices: [choice], usage: { prompt_tokens: size, completion_tokens: 9 } };
    return stream ? new Response(`data: ${JSON.stringify(reply)}\n\ndata: [DONE]\n\n`) : Response.json(reply);
  }
}
