// Has each JavaScript framework write messages, and load them again once they are compacted.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { transformMessages } from "@earendil-works/pi-ai/api/transform-messages";
import { fauxAssistantMessage, fauxThinking, fauxToolCall } from "@earendil-works/pi-ai/providers/faux";
import * as agents from "@openai/agents-core";
import * as ai from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";

const RULE = "Never touch ledger.txt.";
const SHELVES = 8;
const survey = (shelf) => Array.from({ length: 300 }, (_, crate) => `shelf ${shelf} holds crate ${crate}\n`).join("");

async function compact(format, messages, reload) {
  const cwd = mkdtempSync(join(tmpdir(), "foldmark-"));
  const foldmark = (given, ...words) =>
    execFileSync("foldmark", words, { cwd, input: JSON.stringify(given), encoding: "utf8", stdio: "pipe" });
  const small = foldmark(messages, "compact", "-", "--budget", "1500", "--report", "report.json");
  const report = JSON.parse(readFileSync(join(cwd, "report.json")));
  assert.deepEqual([report.format, report.status, report.unknown_parts], [format, "compacted", 0]);
  assert.ok(small.includes(`| ${RULE}`), small);
  const restored = foldmark(await reload(JSON.parse(small)), "restore", "-");
  assert.deepEqual(JSON.parse(restored), JSON.parse(JSON.stringify(messages)));
  assert.match(foldmark(null, "search", "shelf 1 holds crate 299"), /crate 299\n$/);
  rmSync(cwd, { recursive: true });
  console.log("ok:", format);
}

/** Streams a model that surveys each shelf in turn. */
function stream(messages) {
  let shelf = 0;
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const doStream = async () => {
    const call = { type: "tool-call", toolCallId: `call_${shelf}`, toolName: "survey", input: `{"shelf":${shelf++}}` };
    const chunks = [call, { type: "finish", finishReason: { unified: "tool-calls" }, usage }];
    return { stream: ai.simulateReadableStream({ chunks }) };
  };
  const execute = ({ shelf }) => ({ stdout: survey(shelf), exitCode: 0 });
  const tools = { survey: ai.tool({ inputSchema: z.object({ shelf: z.number() }), execute }) };
  return ai.streamText({
    model: new MockLanguageModelV4({ doStream }),
    messages,
    tools,
    stopWhen: ai.stepCountIs(SHELVES),
  });
}

const request = [{ role: "user", content: RULE }];
await compact("ai-sdk", [...request, ...(await stream(request).responseMessages)], async (small) => {
  // The SDK refuses a call without its result, or a result without its call, before it asks the model.
  assert.equal((await stream(small).steps).length, SHELVES);
  return z.array(ai.modelMessageSchema).parse(small);
});

let reply;
const chunks = stream(request).toUIMessageStream({ generateMessageId: () => "reply" });
for await (reply of ai.readUIMessageStream({ stream: chunks }));
const typed = { id: "request", role: "user", parts: [{ type: "text", text: RULE }] };
await compact("ai-sdk-ui", [typed, reply], async (messages) => {
  assert.equal((await stream(await ai.convertToModelMessages(messages)).steps).length, SHELVES);
  return ai.validateUIMessages({ messages });
});

const turns = [{ role: "user", content: RULE, timestamp: 1 }];
for (let shelf = 0; shelf < SHELVES; shelf++) {
  const call = fauxToolCall("survey", { shelf });
  const content = [{ type: "text", text: survey(shelf) }];
  turns.push(fauxAssistantMessage([fauxThinking("Next shelf."), call], { stopReason: "toolUse" }));
  turns.push({ role: "toolResult", toolCallId: call.id, toolName: call.name, content, isError: false, timestamp: 1 });
}
// pi has no validator, but mends messages before it sends them. It must find nothing to mend.
await compact("pi", turns, (small) => {
  const { api, provider, model: id } = turns[1];
  assert.deepEqual(transformMessages(small, { api, provider, id, input: ["text"] }), small);
  return small;
});

/** Runs an agent of the OpenAI Agents SDK that surveys each shelf in turn, and gives its history. */
async function surveyed(input) {
  let shelf = 0;
  const done = {
    type: "message",
    role: "assistant",
    status: "completed",
    content: [{ type: "output_text", text: "Done." }],
  };
  const getResponse = async () => {
    const call = {
      type: "function_call",
      callId: `call_${input.length}_${shelf}`,
      name: "survey",
      arguments: `{"shelf":${shelf}}`,
    };
    return { usage: new agents.Usage(), output: [shelf++ < SHELVES ? call : done] };
  };
  const parameters = z.object({ shelf: z.number() });
  const tools = [agents.tool({ name: "survey", description: "", parameters, execute: ({ shelf }) => survey(shelf) })];
  const agent = new agents.Agent({ name: "Surveyor", model: { getResponse }, tools });
  return (await new agents.Runner({ tracingDisabled: true }).run(agent, input)).history;
}

await compact("openai-agents", await surveyed(request), async (small) => {
  assert.equal((await surveyed(small)).length, small.length + 2 * SHELVES + 1);
  return z.array(agents.protocol.ModelItem).parse(small);
});
