// An agent in each of the SDK's forms. As a program, it runs 60 steps and prints what was sent and said.

import { generateText, type ModelMessage, stepCountIs, streamText, ToolLoopAgent, tool } from "ai";
import { type FoldmarkOptions, foldmark } from "foldmark/ai-sdk";
import { z } from "zod";
import { Provider, type Said } from "./provider.ts";
import { RULE, range, SYSTEM, survey, WINDOW } from "./support.ts";

export const FORMS = ["generateText", "streamText", "agent.generate", "agent.stream"] as const;
export type Form = (typeof FORMS)[number];

export const tools = {
  survey: tool({
    inputSchema: z.object({ shelf: z.number(), crates: z.number().optional() }),
    execute: ({ shelf, crates }) => survey(shelf, crates),
  }),
};

export const surveys = (count: number, first = 0): Said[] =>
  range(count, first).map((shelf) => [["survey", { shelf }]]);
export const search = (query: string): Said => [["history_search", { query }]];

type Run = FoldmarkOptions<typeof tools> & { form?: Form; key?: string; history?: ModelMessage[] };

/** Says `words` to the agent, and gives its answer and the whole history. */
export async function run(
  provider: Provider,
  words: string,
  { form = "generateText", key = "chat", history = [], ...options }: Run = {},
): Promise<{ text: string; history: ModelMessage[] }> {
  const messages: ModelMessage[] = [...history, { role: "user", content: words }];
  const settings = {
    model: provider.model("counter"),
    stopWhen: stepCountIs(100),
    ...foldmark(key, { tools, window: WINDOW, ...options }),
  };
  const agent = new ToolLoopAgent({ ...settings, instructions: SYSTEM });
  const result = await {
    generateText: () => generateText({ ...settings, system: SYSTEM, messages }),
    streamText: () => streamText({ ...settings, system: SYSTEM, messages }),
    "agent.generate": () => agent.generate({ messages }),
    "agent.stream": () => agent.stream({ messages }),
  }[form]();
  // Version 7 has only the last step's messages in `response`.
  const added = (await Reflect.get(result, "responseMessages")) ?? (await result.response).messages;
  return { text: await result.text, history: [...messages, ...added] };
}

if (process.argv[1] === import.meta.filename) {
  const provider = new Provider(...surveys(60), "Counted.");
  const result = await run(provider, RULE, { form: process.argv[2] as Form });
  console.log(JSON.stringify({ ...result, seen: provider.seen }));
}
