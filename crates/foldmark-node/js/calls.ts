// Drives a call of the addon to its end, asking the host's models on the way.

import { InputError, rethrow } from "./errors.js";
import { read, writeArguments } from "./json.js";
import type { NativeCall, NativeCompactor } from "./native.js";
import type { CompactorOptions, Reply, Summarizer } from "./types.js";

export type Models = Partial<Record<"summarizer" | "verifier" | "selector", Summarizer | undefined>>;

/** A compactor's native half, and the options that Rust cannot hold. */
export interface Host {
  native: NativeCompactor;
  models: Models;
  onCompaction: CompactorOptions["onCompaction"];
  onWarning: (warning: string) => unknown;
}

/** What the addon knows each model by. A result that was made under another name is not reused. */
export function namesOf(models: Models): Record<string, string | undefined> {
  requireFunctions(models);
  return Object.fromEntries(Object.entries(models).map(([role, model]) => [role, model && (model.name || role)]));
}

export function requireFunctions(options: object): void {
  for (const [name, value] of Object.entries(options)) {
    if (typeof (value ?? Function) !== "function") {
      throw new InputError("invalid_argument", `\`${name}\` must be a function, and a ${typeof value} was given`);
    }
  }
}

/** An abort drops the paused call, which has committed nothing. */
export async function drive<T>(host: Host, start: () => Promise<NativeCall>, signal?: AbortSignal): Promise<T> {
  const step = (work: () => Promise<NativeCall>) => unlessAborted(() => work().catch(rethrow), signal);
  let call = await step(start);
  while (call.result === null) {
    const { request } = call;
    const answer = request === null ? undefined : await unlessAborted(() => ask(host.models, request, signal), signal);
    call = await step(() => call.resume(answer));
  }
  const { value, warnings } = read<{ value: T; warnings: string[] }>(call.result);
  for (const warning of warnings) host.onWarning(warning);
  return value;
}

async function ask(models: Models, request: string, signal: AbortSignal | undefined): Promise<string> {
  const { role, max_tokens: maxTokens, ...asked } = JSON.parse(request);
  const messages = [
    { role: "system", content: asked.instructions },
    { role: "user", content: asked.data },
  ];
  try {
    const answer = await models[role as keyof Models]?.({ ...asked, maxTokens, messages, signal });
    const { text, finishReason, usage, cost } = replyOf(answer);
    return writeArguments({
      text,
      finishReason,
      cost,
      usage: usage && [usage.inputTokens ?? 0, usage.outputTokens ?? 0],
    });
  } catch (error) {
    return writeArguments({ error: String(error) });
  }
}

function replyOf(answer: unknown): Reply {
  if (typeof answer === "string") return { text: answer };
  if (typeof answer === "object" && answer !== null) {
    if (!("text" in answer)) return { text: JSON.stringify(answer) };
    if (typeof answer.text === "string") return answer as Reply;
  }
  throw new TypeError("the answer must be text, a reply with text, or the object that was asked for");
}

function unlessAborted<T>(work: () => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}
