// What calls take and give. Reports and stored data keep the field names that they have in every language.

export interface CompactorOptions {
  /** The path of a config file, or its tables. */
  config?: string | Record<string, unknown>;
  /** The most tokens in a request, whatever the model. Without it the model's name decides. */
  window?: number;
  /** Adds checked statements to each record. It takes the place of the config's endpoint. */
  summarizer?: Summarizer;
  /** Judges whether the cited lines bear those statements out. */
  verifier?: Summarizer;
  /** Chooses the lines of oversized output. */
  selector?: Summarizer;
  /** The most tokens in one request to the summarizer, and in one reply. */
  summarizerLimits?: [input: number, output: number];
  /** Throw `RejectedError` instead of going on without the summarizer. */
  strict?: boolean;
  /** Whether the agent has the recall tools. If not, `condenseResults` changes nothing. */
  recallable?: boolean;
  /** Take an edited or foreign record for unverified text, instead of refusing it. */
  carryUnknownRecords?: boolean;
  /** Called after each compaction. */
  onCompaction?: (key: string, report: Report) => unknown;
  /** Gets unknown models, misspelt settings and unusable answers. By default they go to `process.emitWarning`. */
  onWarning?: (warning: string) => unknown;
}

/** A list of messages, or a whole request, in any format that foldmark reads. */
export type Messages = object;

export interface Reading {
  /** The format's name, such as `ai-sdk`. Only a conversation of plain text needs it. */
  format?: string;
}

export interface Counting extends Reading {
  /** System text that is sent beside a list, and counted with it. */
  system?: string;
  /** The same for the definitions of tools. */
  tools?: readonly unknown[];
}

export interface Abortable {
  /** Rejects the call at once. Nothing is committed, unless the commit had begun. */
  signal?: AbortSignal;
}

export interface Asking extends Abortable {
  /** What to attend to. */
  focus?: string;
}

export interface Budgeted {
  /** The most tokens in the result. */
  budget: number;
}

export interface RequestOptions extends Counting, Asking {
  /** The name of the model that the request is for. */
  model?: string;
}

export interface SearchOptions {
  mode?: "literal" | "regex" | "words";
  ignoreCase?: boolean;
  /** Search the model's reasoning too. */
  reasoning?: boolean;
  limit?: number;
}

/** A function that asks a model. If it throws, that counts as the model's failure, and foldmark goes on without it. */
export type Summarizer = (request: Request) => Answer | PromiseLike<Answer>;

/** The model's text, a `Reply`, or the object that the request's schema describes. */
export type Answer = string | Reply | Record<string, unknown>;

/** One question for a model: trusted `instructions`, and untrusted `data`. */
export interface Request {
  purpose: "fold" | "prose" | "verify" | "condense";
  instructions: string;
  data: string;
  /** The instructions as a system message, and the data as the user's. */
  messages: [{ role: "system"; content: string }, { role: "user"; content: string }];
  /** The JSON Schema of the reply, unless that is plain text. The instructions describe it too. */
  schema: Record<string, unknown> | null;
  maxTokens: number;
  /** That of the call which asks. */
  signal: AbortSignal | undefined;
}

/** A model's answer, where there is more to tell than its text. What the AI SDK's `generateText` gives is one. */
export interface Reply {
  text: string;
  /** As the provider spells it. It tells an answer that was cut off or refused. */
  finishReason?: string | null;
  usage?: { inputTokens?: number | undefined; outputTokens?: number | undefined };
  cost?: number;
}

/** What a call did: the fields of the command line's `--report`. */
export interface Report {
  status: "unchanged" | "reused" | "compacted" | "deferred";
  tokens_before: number;
  tokens_after: number;
  messages_drained: number;
  messages_kept: number;
  [field: string]: unknown;
  /** The report as prose. */
  toString(): string;
}

export interface Compaction<M> {
  /** What to send, in the shape that came in. In a list, the messages that stay are the caller's own objects. */
  messages: M;
  report: Report;
  /** For `afterReply`, if it was prepared for a model. */
  ticket: Ticket | null;
}

/** Names a request. It is JSON, to be passed on and not read, and holds none of the request's text. */
export type Ticket = Record<string, unknown>;

export type UsageCheck = "accepted" | "unknown" | "looks_truncated";

/** A compaction that has not happened. Its handles do not resolve yet, so do not send its record. */
export interface Preview {
  record: string | null;
  report: Report;
}

/** The lines that matter of one output, and the `handle` by which all of it is recalled. */
export interface Condensed {
  text: string;
  handle: string;
}

/** An archived line, numbered from 1. */
export interface Hit {
  handle: string;
  line: number;
  text: string;
}

export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
}

/** What to send back as the result of a recall tool. */
export interface ToolReply {
  text: string;
  isError: boolean;
}

export interface PastCompaction {
  id: string;
  parent: string | null;
  record: string;
  report: Record<string, unknown>;
  citations: Record<string, unknown>[];
  statements: Record<string, unknown>[];
  undone: boolean;
}

export interface Snapshot {
  compactions: number;
  goal: string | null;
  plan: string | null;
  rules: string[];
  open_loops: string[];
  knowledge: [statement: string, sources: unknown[]][];
}

/** The calls, tokens and cost of each purpose that a model was asked for. */
export type Spend = Partial<Record<Request["purpose"], Record<string, number | null>>>;
