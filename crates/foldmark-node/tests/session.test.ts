import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { beforeEach, test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import * as foldmark from "foldmark";
import { chat, enterEmptyFolder, HANDOVER, RULE, range, survey, WINDOW } from "./support.ts";

const { Compactor, InputError } = foldmark;
const BUDGET = { budget: 2_000 };

beforeEach((test) => enterEmptyFolder(test as never));

const open = (options?: foldmark.CompactorOptions) => new Compactor(null, options).session("chat");
const text = (value: unknown) => JSON.stringify(value);

test("a list keeps its own objects, and another compactor restores it", async () => {
  const [whole, reports] = [chat(), [] as string[]];
  const onCompaction = (key: string, report: foldmark.Report) => reports.push(`${key}: ${report}`);
  const session = new Compactor(undefined, { onCompaction }).session("chat");
  assert.match(String((await session.preview(whole, BUDGET)).record), /ledger/);
  assert.ok(!existsSync(".foldmark"));

  const { messages, report } = await session.compact(whole, BUDGET);
  assert.ok(report.status === "compacted" && report.tokens_after <= 2_000);
  assert.ok(messages[0] === whole[0] && messages.at(-1) === whole.at(-1) && messages.length < whole.length);
  assert.deepEqual(reports, [`chat: ${report}`]);
  assert.match(`${report}`, /tokens/);

  const other = await Compactor.open(".foldmark");
  assert.deepEqual(await other.sessions(), ["chat"]);
  assert.deepEqual(await other.session("chat").restore(messages), chat());
  assert.deepEqual((await session.export()).at(-1), whole.at(-1 - report.messages_kept));
  assert.deepEqual(await session.undo(messages), chat());
});

test("a whole request comes back as a request, and a list that changes meanwhile does no harm", async () => {
  const request = { model: "gpt-5", temperature: 0.5, messages: chat() };
  const session = open();
  const { messages: small } = await session.compact(request, BUDGET);
  assert.deepEqual([small.temperature, await session.restore(small)], [0.5, request]);

  const list = chat();
  const compacting = open().compact(list, BUDGET);
  list.length = 0;
  assert.deepEqual((await compacting).messages.at(-1), chat().at(-1));
});

test("bytes, URLs, lone surrogates and text that looks like bytes are restored as they were", async () => {
  const bytes = new Uint8Array(range(999));
  const mark = "\t\r\t\r\r\t\n";
  const data = [bytes, bytes.subarray(5, 9), Buffer.from(bytes), bytes.buffer, new Uint8Array(), "AAAA"];
  const urls = [new URL("http://127.0.0.1/a b.png?c=é#d"), new URL("data:image/png;base64,AAAA")];
  const words = ["\ud83d", "a\udc00\ud83d\ude00\0", mark, `AAAA${mark}`, `AAAA ${mark}${mark}`];
  const content = [
    ...[...data, ...urls].map((data) => ({ type: "file", data, mediaType: "image/png" })),
    ...words.map((text) => ({ type: "text", text })),
  ];
  const turn = (shelf: number) => [
    { role: "assistant", content: survey(shelf) },
    { role: "user", content: "On." },
  ];
  const whole = [{ role: "user", content }, ...range(12).flatMap(turn)];

  const session = open();
  const { messages } = await session.compact(whole, { ...BUDGET, format: "ai-sdk", system: "\ud83d" });
  assert.doesNotMatch(text(messages), /mediaType/);
  assert.deepEqual(await session.restore(messages), whole);
});

test("the loop: usage brings compaction on, and an overflow lowers the ceiling", async () => {
  const session = open({ window: WINDOW });
  const { report, ticket } = await session.beforeRequest(chat(7), { model: "counter" });
  assert.equal(report.status, "unchanged");
  assert.equal(await session.afterReply({ usage: { prompt_tokens: 9 } }), "looks_truncated");
  assert.equal(await session.afterReply({ inputTokens: 4_900 }, JSON.parse(text(ticket))), "accepted");
  assert.equal((await session.beforeRequest(chat(8), { model: "counter" })).report.status, "compacted");
  assert.equal((await open({ window: WINDOW }).afterOverflow(chat(7))).report.status, "compacted");

  const refusal = { error: { code: "context_length_exceeded" } };
  const cyclic = Object.assign(new Error("Failed."), { requestBody: "prompt is too long" });
  const errors = [
    "prompt is too long",
    new Error("Failed.", { cause: refusal }),
    Object.assign(cyclic, { cause: cyclic }),
    null,
  ];
  assert.deepEqual(errors.map(foldmark.isContextOverflow), [true, true, false, false]);
});

test("search, recall, the tools and condensing", async () => {
  const session = open();
  await session.compact(chat(), BUDGET);
  const [hit, ...others] = await session.search("SHELF 3 .* 4\\d", { mode: "regex", ignoreCase: true, limit: 2 });
  assert.deepEqual([hit?.line, hit?.text, others.length], [41, "shelf 3 holds crate 40", 1]);
  assert.equal(await session.recall(String(hit?.handle)), survey(3));

  assert.deepEqual(
    session
      .recallTools()
      .map(({ name }) => name)
      .sort(),
    ["history_read", "history_search", "history_steps"],
  );
  assert.equal(session.recallTools("openai-chat")[0]?.type, "function");
  assert.match((await session.callTool("history_read", text({ handle: hit?.handle }))).text, /crate 59/);
  assert.equal((await session.callTool("history_read", { handel: "x" })).isError, true);

  const log = `${survey(1, 2_000)}error: the ladder broke\n${survey(2, 2_000)}`;
  const condensed = await session.condense(Buffer.from(log), { budget: 300 });
  assert.ok(condensed.text.includes("the ladder broke") && condensed.text.length < 2_000);
  assert.equal(await session.recall(condensed.handle), log);
  const round = [...chat(1).slice(0, -1), { role: "tool", tool_call_id: "c0", content: log }];
  const narrowed = await session.condenseResults(round);
  assert.ok(narrowed[2] === round[2] && text(narrowed).length < log.length / 4);
});

test("what the host says is kept, and a fork inherits the archive", async () => {
  const session = open();
  await session.pin("old", "Wear a hat.");
  await session.pin("rule", "Wear gloves.");
  assert.deepEqual([await session.revoke("old"), await session.revoke("old")], [true, false]);
  await session.setPlan("Count, then rest.");
  await session.hint("the count", ["shelf 3"]);
  await session.startNewTask();
  await session.openCall("c2");
  await session.openCall("c3");
  await session.closeCall("c3");
  const { messages } = await session.compact(chat(), { budget: 3_000 });
  const shown = ["Wear gloves.", "Count, then rest.", '"c2"', "Wear a hat.", '"c3"'].map((it) =>
    text(messages).includes(it),
  );
  assert.deepEqual(shown, [true, true, true, false, false]);
  assert.equal((await session.snapshot()).plan, "Count, then rest.");

  const fork = await session.fork("subagent");
  await session.delete();
  assert.deepEqual([await fork.restore(messages), await session.compactions()], [chat(), []]);
});

test("a summarizer is asked, and its failure is a warning", async () => {
  const requests: foldmark.Request[] = [];
  const summarizer = async (request: foldmark.Request) => {
    requests.push(request);
    return { text: HANDOVER, usage: { inputTokens: 70, outputTokens: 7 } };
  };
  const session = open({ summarizer });
  assert.match(text((await session.compact(chat(), { ...BUDGET, focus: "the damp" })).messages), /may be damp/);
  assert.ok(requests[0]?.maxTokens && requests[0].messages[1].content.includes(RULE));
  assert.match(text(requests[0].messages), /the damp/);
  assert.match(text(await session.spend()), /"input_tokens":70/);

  const failing = [
    () => Promise.reject(new Error("No credit.")),
    () => 7,
    () => ({ text: "", finishReason: "content-filter" }),
  ];
  for (const summarizer of failing as foldmark.Summarizer[]) {
    const warnings: string[] = [];
    const { report } = await open({ summarizer, onWarning: (it) => warnings.push(it) }).compact(chat(), BUDGET);
    assert.deepEqual([report.fold, warnings.length], ["model_free", 1]);
    await assert.rejects(open({ summarizer, strict: true }).compact(chat(), BUDGET), foldmark.RejectedError);
  }
});

test("an endpoint that is slow holds up neither the event loop nor Node's pool, and an abort commits nothing", async (test) => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const config = { compression: { summarizer: "slow" }, endpoints: { slow: { url, model: "slow" } } };
  const [compactor, controller] = [new Compactor(".foldmark", { config }), new AbortController()];

  const calls = [];
  for (const key of range(6)) {
    calls.push(compactor.session(`${key}`).compact(chat(), { ...BUDGET, signal: controller.signal }));
    await once(server, "request");
  }
  await readFile(import.meta.filename);
  controller.abort();
  await Promise.all(calls.map((call) => assert.rejects(call, { name: "AbortError" })));
  await assert.rejects(open().compact(chat(), { ...BUDGET, signal: controller.signal }), { name: "AbortError" });
  assert.deepEqual(await compactor.session("0").compactions(), []);
});

test("the event loop turns while a compaction runs", async () => {
  let isDone = false;
  void open()
    .compact(chat(200), BUDGET)
    .finally(() => {
      isDone = true;
    });
  let turns = 0;
  for (; !isDone; turns++) await setImmediate();
  assert.ok(turns > 2);
});

test("a worker can use it, and can be ended in a call", async () => {
  const program = `import(${text(import.meta.resolve("foldmark"))}).then(async ({ Compactor }) => {
    const { parentPort, workerData } = require("node:worker_threads");
    for (;;) parentPort.postMessage((await new Compactor(null).session("").compact(workerData, { budget: 2000 })).report);
  })`;
  const worker = new Worker(program, { eval: true, workerData: chat(100) });
  assert.equal((await once(worker, "message"))[0].status, "compacted");
  await worker.terminate();
  assert.equal((await open().compact(chat(200), BUDGET)).report.status, "compacted");
});

test("an error has the class of its family, and Rust's code", async () => {
  const session = open();
  const cyclic: unknown[] = [];
  cyclic.push(cyclic);
  writeFileSync("file", "");
  const cases: [() => unknown, typeof foldmark.FoldmarkError, string, RegExp][] = [
    [() => session.compact([7], BUDGET), InputError, "invalid_transcript", /message/],
    [() => session.compact(cyclic, BUDGET), InputError, "invalid_transcript", /circular/],
    [() => session.compact(undefined as never, BUDGET), InputError, "invalid_transcript", /list of messages/],
    [() => session.compact(chat(), 2_000 as never), InputError, "invalid_argument", /object/],
    [() => session.compact(chat(), { budget: -1 }), InputError, "invalid_argument", /`budget`/],
    [() => session.compact(chat(), { ...BUDGET, focs: "" } as never), InputError, "invalid_argument", /`focs`/],
    [() => session.condense(7 as never, BUDGET), InputError, "invalid_argument", /`output`/],
    [() => session.recall("abcdef"), InputError, "unknown_handle", /abcdef/],
    [() => new Compactor(null).session("\ud83d"), InputError, "invalid_argument", /surrogate/],
    [() => open({ window: Number.NaN }), InputError, "invalid_argument", /`window`/],
    [() => open({ summarizer: "gpt-5" as never }), InputError, "invalid_argument", /`summarizer`/],
    [() => open({ config: "absent.toml" }), foldmark.ConfigError, "invalid_config", /absent.toml/],
    [() => Compactor.open("redis://127.0.0.1"), foldmark.ConfigError, "unsupported_store", /redis/],
    [() => new Compactor("file").session("").pin("a", "b"), foldmark.StoreError, "io", /file/],
  ];
  for (const [call, family, code, message] of cases) {
    await assert.rejects(async () => call(), { constructor: family, name: family.name, code, message });
  }
  const error = await session.compact(chat(), { budget: 5 }).catch((error) => error);
  assert.ok(error instanceof foldmark.CannotFitError);
  assert.equal((await session.compact(chat(), { budget: error.irreducible })).report.status, "compacted");
});

test("the package has the command, which reads the same store", async () => {
  const { messages } = await new Compactor().session("default").compact(chat(), BUDGET);
  writeFileSync("small.json", text(messages));
  const command = `${import.meta.dirname}/../node_modules/.bin/foldmark`;
  const restored = execFileSync(command, ["restore", "-"], { input: readFileSync("small.json"), encoding: "utf8" });
  assert.deepEqual(JSON.parse(restored), chat());
  assert.throws(() => execFileSync(command, ["restore", "absent.json"], { stdio: "pipe" }), { status: 2 });
});

test("PostgreSQL by URL", { skip: !process.env.FOLDMARK_TEST_POSTGRES }, async () => {
  const session = async () => (await Compactor.open(process.env.FOLDMARK_TEST_POSTGRES)).session(`node-${process.pid}`);
  const { messages } = await (await session()).compact(chat(), BUDGET);
  assert.deepEqual(await (await session()).restore(messages), chat());
  assert.ok(!existsSync(".foldmark"));
});
