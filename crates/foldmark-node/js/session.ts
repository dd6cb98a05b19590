import { isUint8Array } from "node:util/types";
import { drive, type Host, namesOf } from "./calls.js";
import { checked, InputError } from "./errors.js";
import { optionsOf, writeArguments, writeMessages } from "./json.js";
import type { NativeSession } from "./native.js";
import type * as types from "./types.js";

/** The index of a message that stays as it is, or a new message. */
type Piece = number | { message: unknown };
type Shown = { messages: unknown; pieces: Piece[] };
type Reported = { report: object; summary: string };

/** One conversation: the unit of privacy and deletion. `Compactor.session` gives it. */
export class Session {
  readonly key: string;
  readonly #host: Host;
  readonly #native: NativeSession;

  /** @internal */
  constructor(host: Host, key: string) {
    this.key = checkedKey(key);
    this.#host = host;
    this.#native = host.native.session(key);
  }

  /** Fits `messages` into a budget, archiving whatever leaves them. If they fit, nothing changes. */
  compact<M extends types.Messages>(
    messages: M,
    options: types.Budgeted & types.Counting & types.Asking,
  ): Promise<types.Compaction<M>> {
    return this.#compact("compact", messages, options);
  }

  /**
   * Gives what to send to a model: the messages as they are, until its limits or the window call for less.
   *
   * Keep the result in place of your history, or go on passing all of it. Both give the same request.
   */
  beforeRequest<M extends types.Messages>(messages: M, options?: types.RequestOptions): Promise<types.Compaction<M>> {
    return this.#compact("before_request", messages, options);
  }

  /**
   * Takes the provider's counts, from which later sizes are reckoned.
   *
   * `usage` is a whole reply, its usage, or the events of its stream. It is about the request that has this `ticket`,
   * or else the last one that this object prepared.
   */
  afterReply(usage: unknown, ticket?: types.Ticket | null): Promise<types.UsageCheck> {
    return this.#call("after_reply", { usage, ticket });
  }

  /** For when a model has refused `messages` as too long: lowers its ceiling, and compacts for a retry. */
  afterOverflow<M extends types.Messages>(messages: M, options?: types.RequestOptions): Promise<types.Compaction<M>> {
    return this.#compact("after_overflow", messages, options);
  }

  /** What `compact` would do without a model. Nothing is written. */
  async preview(messages: types.Messages, options: types.Budgeted & types.Counting): Promise<types.Preview> {
    const value = await this.#call<Reported & types.Preview>("preview", options, writeMessages(messages));
    return { record: value.record, report: reportOf(value) };
  }

  /** The original of compacted messages, after any number of compactions, with whatever was appended since. */
  async restore<M extends types.Messages>(messages: M, options?: types.Reading): Promise<M> {
    return (await this.#edit("restore", messages, options)).messages;
  }

  /** Takes back the latest compaction of `messages`, and gives what would be sent had it not happened. */
  async undo<M extends types.Messages>(messages: M, options?: types.Reading): Promise<M> {
    return (await this.#edit("undo", messages, options)).messages;
  }

  /** Every message that the newest compaction has archived. */
  async export(): Promise<Record<string, unknown>[]> {
    return (await this.#call<{ messages: Record<string, unknown>[] }>("export")).messages;
  }

  /** Archives `output`, and gives the lines of it that matter, within a budget. */
  async condense(output: string | Uint8Array, options: types.Budgeted & types.Asking): Promise<types.Condensed> {
    const body = typeof output === "string" ? Buffer.from(output) : output;
    if (!isUint8Array(body)) throw new InputError("invalid_argument", "`output` must be a string or a Uint8Array");
    const { text, handle } = await this.#call<types.Condensed>("condense", options, body);
    return { text, handle };
  }

  /** Narrows the oversized results of the last step. Call it before they are sent, and keep what it gives. */
  async condenseResults<M extends types.Messages>(messages: M, options?: types.Reading & types.Abortable): Promise<M> {
    return (await this.#edit("condense_results", messages, options)).messages;
  }

  /** The archived lines that match: the oldest first, or by `words` the best first. */
  async search(query: string, options?: types.SearchOptions): Promise<types.Hit[]> {
    return this.#call("search", { ...optionsOf(options), query });
  }

  /** The archived text of a handle, such as `e81b07`, or of some of its lines, such as `e81b07:200-240`. */
  recall(reference: string): Promise<string> {
    return this.#call("recall", { reference });
  }

  /** The tools with which an agent reads the archive: for a request in `format`, or else as MCP lists them. */
  recallTools(): types.ToolDefinition[];
  recallTools<Definition = Record<string, unknown>>(format: string): Definition[];
  recallTools(format?: string): unknown[] {
    const args = writeArguments({ format });
    return JSON.parse(checked(() => this.#native.callNow("recall_tools", args)).result).value;
  }

  /** Runs a call of one of the `recallTools`. A mistake in it gives a reply that the model can act on. */
  async callTool(name: string, args?: unknown): Promise<types.ToolReply> {
    const reply = await this.#call<{ text: string; is_error: boolean }>("call_tool", { name, arguments: args });
    return { text: reply.text, isError: reply.is_error };
  }

  /** Keeps `text` in every later record. Pinning the same `key` again replaces its text. */
  async pin(key: string, text: string): Promise<void> {
    await this.#call("pin", { key, text });
  }

  /** Removes a pin, and says whether there was one. */
  revoke(key: string): Promise<boolean> {
    return this.#call("revoke", { key });
  }

  /** Sets or clears the live plan, which every later record shows in full. */
  async setPlan(plan: string | null): Promise<void> {
    await this.#call("set_plan", { plan });
  }

  /** Passes on what the agent says that it is working on, and wants to keep. It is never evidence. */
  async hint(focus: string, carry?: readonly string[]): Promise<void> {
    await this.#call("hint", { focus, carry });
  }

  /** Keeps a call that is still running, with its results so far, until `closeCall`. */
  async openCall(id: string): Promise<void> {
    await this.#call("open_call", { id });
  }

  /** Lets a call that was marked as open be drained again. */
  async closeCall(id: string): Promise<void> {
    await this.#call("close_call", { id });
  }

  /** Says that the task has changed, so that the next compaction clears a summarizer's findings. */
  async startNewTask(): Promise<void> {
    await this.#call("start_new_task");
  }

  /** Copies the session under a new key, for a subagent that can then recall what it inherited. */
  async fork(key: string): Promise<Session> {
    const fork = new Session(this.#host, key);
    await this.#call("fork", { key });
    return fork;
  }

  /** Removes the session and everything archived in it. */
  async delete(): Promise<void> {
    await this.#call("delete");
  }

  /** The session's compactions, oldest first. */
  compactions(): Promise<types.PastCompaction[]> {
    return this.#call("compactions");
  }

  /** Where the task stood at the newest compaction. */
  snapshot(): Promise<types.Snapshot> {
    return this.#call("snapshot");
  }

  /** The tokens and cost of the session's summarizer, verifier and selector. */
  spend(): Promise<types.Spend> {
    return this.#call("spend");
  }

  /** @internal The same session, with whichever of these is given in place of the compactor's. */
  with({ summarizer, ...plain }: Pick<types.CompactorOptions, "window" | "summarizer">): Session {
    const models = summarizer == null ? {} : { summarizer };
    const options = writeArguments({ ...plain, ...namesOf(models) });
    // A new compactor would give its warnings again.
    if (options === "{}") return this;
    const native = checked(() => this.#host.native.with(options));
    return new Session({ ...this.#host, native, models: { ...this.#host.models, ...models } }, this.key);
  }

  /** @internal */
  warn(warning: string): void {
    this.#host.onWarning(warning);
  }

  async #call<T>(method: string, options?: object, body: Uint8Array = new Uint8Array()): Promise<T> {
    const { signal, ...named } = optionsOf<types.Abortable>(options);
    const args = writeArguments(named);
    return drive(this.#host, () => this.#native.call(method, args, body), signal);
  }

  /** A call that gives messages, and perhaps `More`. */
  async #edit<M, More>(method: string, given: M, options?: object): Promise<{ messages: M } & More> {
    // The caller's list may change while the call runs.
    const own = Array.isArray(given) ? [...given] : undefined;
    const named = { ...optionsOf(options), pieces: own !== undefined };
    const value = await this.#call<Shown & More>(method, named, writeMessages(given));
    const messages = own ? value.pieces.map((it) => (typeof it === "number" ? own[it] : it.message)) : value.messages;
    return { ...value, messages: messages as M };
  }

  async #compact<M>(method: string, given: M, options?: object): Promise<types.Compaction<M>> {
    const value = await this.#edit<M, Reported & { ticket: types.Ticket | null }>(method, given, options);
    const report = reportOf(value);
    if (report.status === "compacted") await this.#host.onCompaction?.(this.key, report);
    return { messages: value.messages, report, ticket: value.ticket };
  }
}

function reportOf({ report, summary }: Reported): types.Report {
  return Object.defineProperty(report, "toString", { value: () => summary }) as types.Report;
}

/** Keys that differed only in a lone surrogate would share an archive. */
function checkedKey(key: unknown): string {
  if (typeof key === "string" && key.isWellFormed()) return key;
  const given = typeof key === "string" ? "has a lone surrogate" : `is of the type ${typeof key}`;
  throw new InputError("invalid_argument", `a session's key must be text, and this one ${given}`);
}
