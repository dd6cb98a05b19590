import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { beforeEach, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import {
  generateText,
  type ModelMessage,
  simulateReadableStream,
  stepCountIs,
  streamText,
  ToolLoopAgent,
  tool,
} from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Compactor, InputError } from "foldmark";
import { foldmark } from "foldmark/ai-sdk";
import { z } from "zod";
import { FORMS, run, search, surveys, tools } from "./agent.ts";
import { Provider, type Said, TOO_LONG } from "./provider.ts";
import { enterEmptyFolder, RULE, range, SYSTEM, survey, WINDOW } from "./support.ts";

beforeEach((test) => enterEmptyFolder(test as never));

const largest = (provider: Provider) => Math.max(...provider.seen.map((seen) => seen.tokens));

function steps(count: number): ModelMessage[] {
  return range(count).flatMap((shelf): ModelMessage[] => {
    const call = { toolCallId: `c${shelf}`, toolName: "survey" };
    return [
      { role: "assistant", content: [{ type: "tool-call", ...call, input: { shelf } }] },
      { role: "tool", content: [{ type: "tool-result", ...call, output: { type: "text", value: survey(shelf) } }] },
    ];
  });
}

/** Refuses its first `refusals` streams only after it has opened them, as the Responses API does. */
function streamingModel(refusals = 0): MockLanguageModelV3 {
  const none = undefined;
  const usage = {
    inputTokens: { total: none, noCache: none, cacheRead: none, cacheWrite: none },
    outputTokens: { total: none, text: none, reasoning: none },
  };
  const answer = [
    { type: "text-start", id: "1" },
    { type: "text-delta", id: "1", delta: "Counted." },
    { type: "text-end", id: "1" },
    { type: "finish", finishReason: { unified: "stop", raw: none }, usage },
  ];
  return new MockLanguageModelV3({
    supportedUrls: { "*/*": [/./] },
    doStream: async () => {
      const rest = refusals-- > 0 ? [{ type: "error", error: { type: "error", error: TOO_LONG } }] : answer;
      return {
        stream: simulateReadableStream({ chunks: [{ type: "stream-start", warnings: [] }, ...rest] as never[] }),
      };
    },
  });
}

for (const form of FORMS) {
  test(`${form}: 60 steps stay in the window, and resume in a new process`, async () => {
    const program = [`${import.meta.dirname}/agent.ts`, form];
    const first = JSON.parse(execFileSync(process.execPath, program, { encoding: "utf8", maxBuffer: 2 ** 26 }));
    assert.deepEqual([first.text, first.history.length], ["Counted.", 122]);
    const provider = new Provider(search("shelf 2 holds crate 41"), "Found.");
    provider.seen = first.seen;
    assert.equal((await run(provider, "What was on shelf 2?", { form, history: first.history })).text, "Found.");

    const { seen } = provider;
    assert.equal(seen.length, 63);
    assert.ok(WINDOW * 0.8 < largest(provider) && largest(provider) <= WINDOW, `${largest(provider)} tokens`);
    assert.ok(seen.every(({ text }) => text.includes(RULE) && text.includes(SYSTEM)));
    assert.doesNotMatch(String(seen.at(-2)?.text), /shelf 2 holds crate 41/);
    assert.match(provider.lastResult(), /:42\]\|? shelf 2 holds crate 41/);
    const breaks = seen
      .slice(0, -1)
      .filter(({ messages }, at) => !isDeepStrictEqual(seen[at + 1]?.messages.slice(0, messages.length), messages));
    assert.equal(breaks.length, (await new Compactor().session("chat").compactions()).length);
    assert.ok(breaks.length > 5 && breaks.length < 20, `${breaks.length} compactions`);
  });

  test(`${form}: an overflow is retried, and the SDK's model summarizes`, async () => {
    const provider = new Provider(...surveys(16), search("shelf 1 holds crate 41"), "Counted.");
    provider.limit = 9_000;
    const { text } = await run(provider, RULE, { form, window: 50_000, summarizer: provider.model("summarizer") });

    assert.equal(text, "Counted.");
    const retries = provider.seen.filter((_, at) => provider.seen[at - 1]?.refused);
    assert.deepEqual([retries.length, provider.summaries], [1, 1]);
    assert.match(String(retries[0]?.text), /may be damp/);
    assert.match(provider.lastResult(), /shelf 1 holds crate 41/);
    const spent = Object.values(await new Compactor().session("chat").spend());
    assert.deepEqual(
      spent.map((tally) => [tally.calls, tally.output_tokens]),
      [[1, 9]],
    );
  });
}

test("a second refusal is the provider's error, and so is one that compacting cannot mend", async () => {
  for (const [history, requests] of [
    [steps(12), 2],
    [[], 1],
  ] as [ModelMessage[], number][]) {
    const provider = new Provider("Hello.");
    provider.limit = 10;
    await assert.rejects(run(provider, RULE, { history, window: 50_000 }), { message: TOO_LONG.message });
    assert.equal(provider.seen.length, requests);
    provider.limit = 50_000;
    assert.equal((await run(provider, RULE, { history, window: 50_000 })).text, "Hello.");
  }
});

test("a refusal inside a stream is retried once", async () => {
  for (const refusals of [1, 2]) {
    const [model, errors] = [streamingModel(refusals), [] as unknown[]];
    const messages: ModelMessage[] = [{ role: "user", content: RULE }, ...steps(12)];
    const settings = foldmark(`chat-${refusals}`, { window: 50_000 });
    const result = streamText({ model, messages, ...settings, onError: (error) => void errors.push(error) });
    let text = "";
    for await (const delta of result.textStream) text += delta;
    assert.deepEqual([text, errors.length], refusals === 1 ? ["Counted.", 0] : ["", 1]);
    assert.deepEqual(
      model.doStreamCalls.map(({ prompt }) => prompt.length < messages.length),
      [false, true],
    );
  }
});

test("one agent serves conversations at once, and they share no archive", async () => {
  const script = (own: number, other: number): Said[] => [
    ...surveys(8, own),
    ...[own, other].map((shelf) => search(`shelf ${shelf} holds crate 41`)),
  ];
  const providers = { alice: new Provider(...script(100, 200)), bob: new Provider(...script(200, 100)) };
  const agent = new ToolLoopAgent({
    model: providers.alice.model("counter"),
    tools,
    callOptionsSchema: z.object({ key: z.enum(["alice", "bob"]) }),
    prepareCall: ({ options: { key }, ...call }) => ({
      ...call,
      model: providers[key].model("counter"),
      ...foldmark(key, { tools, window: WINDOW }),
    }),
  });
  await Promise.all((["alice", "bob"] as const).map((key) => agent.generate({ prompt: RULE, options: { key } })));
  for (const provider of Object.values(providers)) {
    assert.match(provider.lastResult(2), /:42\]/);
    assert.doesNotMatch(provider.lastResult(), /:42\]/);
  }
});

test("parallel calls, a huge result and a mistaken recall", async () => {
  const rounds = [50, 50, 3000, 50].map((crates): Said => range(3).map((shelf) => ["survey", { shelf, crates }]));
  const provider = new Provider(...rounds, [["history_read", { handel: "abcdef" }]], "Counted.");
  assert.equal((await run(provider, RULE)).text, "Counted.");

  assert.match(provider.lastResult(), /handle/);
  assert.ok(largest(provider) <= WINDOW);
  for (const { messages } of provider.seen) {
    const calls = messages.flatMap((message) => message.tool_calls ?? []).map((call) => call.id);
    assert.deepEqual(
      calls,
      messages.flatMap((message) => message.tool_call_id ?? []),
    );
  }
  assert.equal((await new Compactor().session("chat").search("shelf 2 holds crate 2999")).length, 1);
});

test("the first request counts the system text and the tools", async () => {
  const provider = new Provider("Counted.");
  const described = { survey: tool({ inputSchema: z.object({}), description: survey(0, 200) }) };
  const messages: ModelMessage[] = [{ role: "user", content: RULE }, ...steps(5)];
  const settings = foldmark("chat", { tools: described, window: WINDOW });
  await generateText({ model: provider.model("counter"), system: survey(0, 150), messages, ...settings });
  assert.equal((await new Compactor().session("chat").compactions()).length, 1);
});

test("binary parts, URLs and lone surrogates reach the model, and come back from the archive", async () => {
  const media: ModelMessage = {
    role: "user",
    content: [
      { type: "text", text: `${RULE} \ud83d` },
      { type: "file", data: new Uint8Array(range(200_000)), mediaType: "image/png" },
      { type: "file", data: new URL("http://127.0.0.1/plan.png"), mediaType: "image/png" },
    ],
  };
  const send = async (settings: object) => {
    const model = streamingModel();
    await streamText({ model, messages: [media, ...steps(40), media], ...settings }).text;
    return model.doStreamCalls[0]?.prompt ?? [];
  };
  const [whole, small] = [await send({}), await send(foldmark("chat", { window: 16_000 }))];
  assert.ok(small.length < 20);
  assert.deepEqual(small.at(-1), whole.at(-1));

  const session = new Compactor().session("own");
  const messages = [media, ...steps(40)];
  const compacted = (await session.compact(messages, { budget: 4_000 })).messages;
  assert.deepEqual(await session.restore(compacted), messages);
  // What was compacted beforehand is gone on from.
  const provider = new Provider(...surveys(8, 100), search("shelf 1 holds crate 41"), "Found.");
  await run(provider, "Go on.", { key: "own", history: compacted });
  assert.match(provider.lastResult(), /:42\]/);
  assert.ok((await session.compactions()).length > 1);
});

test("a host's own prepareStep chooses the model, and its signal stops the summarizer", async () => {
  const [provider, controller] = [new Provider(...surveys(20)), new AbortController()];
  const summarizer = () => new Promise<string>(() => controller.abort(new Error("Enough.")));
  const { prepareStep, ...settings } = foldmark("chat", { tools, window: WINDOW, summarizer });
  const running = generateText({
    ...settings,
    model: streamingModel(),
    prompt: RULE,
    stopWhen: stepCountIs(20),
    abortSignal: controller.signal,
    prepareStep: () => prepareStep({ model: provider.model("counter") }),
  });
  await assert.rejects(running, { message: "Enough." });
  assert.ok(provider.seen.length > 3);
  assert.deepEqual(await new Compactor().session("chat").compactions(), []);
});

test("a bad option is refused at once", () => {
  const bad = [{ window: "16k" }, { windw: 1 }, { summarizer: 7 }, { tools: { history_read: tools.survey } }, 16_000];
  for (const options of bad) assert.throws(() => foldmark("chat", options as never), InputError);
  for (const session of [undefined, { window: 1 }]) assert.throws(() => foldmark(session as never), InputError);
});
