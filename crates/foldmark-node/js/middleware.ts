// One request to an AI SDK model. Only here are the system text, the tools, the usage and a refusal all in view.

import type { LanguageModelMiddleware } from "ai";
import { CannotFitError, isContextOverflow } from "./errors.js";
import type { Session } from "./session.js";
import type { Ticket } from "./types.js";

type Call = Parameters<NonNullable<LanguageModelMiddleware["wrapStream"]>>[0];
type Params = Call["params"];
type Message = Params["prompt"][number];
type Part = Awaited<ReturnType<Call["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;
type Usage = Extract<Part, { type: "finish" }>["usage"];

/** What a stream may open with before it is refused. */
const PREAMBLE: Part["type"][] = ["stream-start", "response-metadata", "raw"];

export function middlewareOf(session: Session): LanguageModelMiddleware {
  return {
    async wrapGenerate(call) {
      const turn = new Turn(session, call);
      const reply = await turn.send((params) => call.model.doGenerate(params));
      await turn.report(reply.usage);
      return reply;
    },

    async wrapStream(call) {
      const turn = new Turn(session, call);
      let reply = await turn.send((params) => call.model.doStream(params));
      const [first, stream] = await peek(reply.stream);
      const less = first?.type === "error" && (await turn.lessAfter(first.error));
      if (less) stream.cancel().catch(() => {});
      reply = less ? await call.model.doStream(less) : { ...reply, stream };

      const reporting = new TransformStream<Part, Part>({
        async transform(part, controller) {
          if (part.type === "finish") await turn.report(part.usage);
          controller.enqueue(part);
        },
      });
      return { ...reply, stream: reply.stream.pipeThrough(reporting) };
    },
  };
}

class Turn {
  readonly #session: Session;
  readonly #call: Call;
  #ticket: Ticket | null = null;
  #isRetry = false;

  constructor(session: Session, call: Call) {
    this.#session = session;
    this.#call = call;
  }

  /** Sends what fits, and once more with less if that is refused as too long. */
  async send<Reply>(send: (params: Params) => PromiseLike<Reply>): Promise<Reply> {
    const params = await this.#prepare("beforeRequest");
    try {
      return await send(params);
    } catch (error) {
      const less = await this.lessAfter(error);
      if (less) return send(less);
      throw error;
    }
  }

  /** The request for a retry, if `error` is a first overflow that fewer messages can mend. */
  async lessAfter(error: unknown): Promise<Params | undefined> {
    if (this.#isRetry || !isContextOverflow(error)) return undefined;
    this.#isRetry = true;
    return this.#prepare("afterOverflow").catch((failure) => {
      if (failure instanceof CannotFitError) return undefined;
      throw failure;
    });
  }

  /** A reply that has been paid for is not lost to a failure here. */
  async report(usage: Usage): Promise<void> {
    try {
      const counts = { inputTokens: usage.inputTokens.total, outputTokens: usage.outputTokens.total };
      await this.#session.afterReply(counts, this.#ticket);
    } catch (error) {
      this.#session.warn(`the reply's usage was not stored: ${error}`);
    }
  }

  async #prepare(method: "beforeRequest" | "afterOverflow"): Promise<Params> {
    const { params, model } = this.#call;
    const options = { format: "ai-sdk", model: model.modelId, tools: params.tools, signal: params.abortSignal };
    const { messages, ticket } = await this.#session[method](params.prompt, options);
    this.#ticket = ticket;
    return { ...params, prompt: messages.map(inParts) };
  }
}

/** The record is written as the SDK takes a message, and a model takes text only in parts. */
function inParts(message: Message): Message {
  if (message.role === "system" || typeof message.content !== "string") return message;
  return { ...message, content: [{ type: "text", text: message.content }] } as Message;
}

/** The first part after the preamble, and the whole stream. */
async function peek(stream: ReadableStream<Part>): Promise<[Part | undefined, ReadableStream<Part>]> {
  const [ahead, whole] = stream.tee();
  const reader = ahead.getReader();
  // A failure is met again by whoever reads the whole.
  const next = () =>
    reader.read().then(
      ({ value }) => value,
      (error): Part => ({ type: "error", error }),
    );
  let part = await next();
  while (part && PREAMBLE.includes(part.type)) part = await next();
  // This settles only when the other branch ends.
  reader.cancel().catch(() => {});
  return [part, whole];
}
