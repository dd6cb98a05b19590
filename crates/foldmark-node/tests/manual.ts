// Prints the TypeScript of the page on its input as one program, which is then type-checked and run.

import { readFileSync } from "node:fs";

const blocks = [...readFileSync(0, "utf8").matchAll(/^```ts\n(.*?)^```/gms)];
console.log(`
import assert from "node:assert/strict";
import { tools } from "./agent.ts";
import { Provider } from "./provider.ts";
import { chat } from "./support.ts";
const [model, messages] = [new Provider().model("summarizer"), chat(40)];
${blocks.map(([, code]) => code).join("\n")}
assert.ok(small.length < messages.length);
assert.deepEqual(whole, messages);
assert.match(String((await compactor.session("chat-43").compactions())[0]?.record), /may be damp/);`);
