// foldmark for the AI SDK, in versions 6 and 7.

import {
  gateway,
  generateText,
  jsonSchema,
  type LanguageModel,
  type Tool,
  type ToolSet,
  tool,
  wrapLanguageModel,
} from "ai";
import { Compactor } from "./compactor.js";
import { InputError } from "./errors.js";
import { optionsOf } from "./json.js";
import { middlewareOf } from "./middleware.js";
import { Session } from "./session.js";
import type { Summarizer } from "./types.js";

export interface FoldmarkOptions<Tools extends ToolSet> {
  /** The agent's own tools, to which the recall tools are added. */
  tools?: Tools;
  /** The most tokens in a request. Without it the compactor's window decides, or else the model. */
  window?: number;
  /** One of the SDK's language models, its name, or any function that `Compactor` takes. */
  summarizer?: LanguageModel | Summarizer;
}

export type RecallTools = Record<"history_read" | "history_search" | "history_steps", Tool<unknown, string>>;

/** Settings for `generateText`, `streamText` or an agent. */
export interface FoldmarkSettings<Tools extends ToolSet> {
  tools: Tools & RecallTools;
  /** Gives the step's model, wrapped so that its request is compacted and its usage is fed back. */
  prepareStep: (step: { model: LanguageModel }) => { model: LanguageModel };
}

/**
 * Keeps each request of one conversation within the model's limits, and gives the agent tools to recall what has left.
 *
 *     await generateText({ model, messages, ...foldmark("chat-42", { tools, window: 16_000 }) });
 *
 * @param session The conversation's session, or its key in the store `.foldmark`.
 */
export function foldmark<Tools extends ToolSet = Record<never, never>>(
  session: Session | string,
  options?: FoldmarkOptions<Tools>,
): FoldmarkSettings<Tools> {
  const { tools = {}, summarizer, ...plain } = optionsOf(options);
  const own = (session instanceof Session ? session : new Compactor().session(session)).with({
    ...plain,
    summarizer: summarizer == null || typeof summarizer === "function" ? summarizer : summarizerOf(summarizer),
  });
  const middleware = middlewareOf(own);
  return {
    tools: { ...tools, ...recallTools(own, tools) } as Tools & RecallTools,
    prepareStep: ({ model }) => ({ model: wrapLanguageModel({ model: resolved(model), middleware }) }),
  };
}

/** One of the SDK's language models as a `Compactor`'s summarizer, verifier or selector. */
export function summarizerOf(model: LanguageModel): Summarizer {
  const name = typeof model === "string" ? model : model?.modelId;
  if (typeof name !== "string") {
    throw new InputError("invalid_argument", "`summarizer` must be a language model, its name or a function");
  }
  const ask: Summarizer = ({ instructions, data, maxTokens, signal }) =>
    generateText({ model, system: instructions, prompt: data, maxOutputTokens: maxTokens, abortSignal: signal });
  return Object.defineProperty(ask, "name", { value: name });
}

function recallTools(session: Session, others: ToolSet): ToolSet {
  const entries = session.recallTools().map(({ name, description, inputSchema }) => {
    if (name in others) throw new InputError("invalid_argument", `\`tools\` has a tool named ${name} already`);
    const execute = async (input: unknown) => {
      const { text, isError } = await session.callTool(name, input);
      if (isError) throw new Error(text);
      return text;
    };
    return [name, tool({ description, inputSchema: jsonSchema(inputSchema), execute })];
  });
  return Object.fromEntries(entries);
}

/** The SDK hands `prepareStep` an object, but a host that chooses each step's model may pass a name. */
function resolved(model: LanguageModel): Exclude<LanguageModel, string> {
  return typeof model === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model) : model;
}
