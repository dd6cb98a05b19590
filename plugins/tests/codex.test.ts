import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { type Block, serve, stream } from "./model.ts";
import { REPOSITORY, World } from "./world.ts";

const shell = (cmd: string): Block => ({
  type: "function_call",
  name: "exec_command",
  arguments: JSON.stringify({ cmd }),
});
const done: Block = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };

test("Codex, set up as the manual says, finds what it compacted away", async (context) => {
  const world = await World.create(context);
  const search = { namespace: "mcp__foldmark", name: "history_search", arguments: '{"query": "berth"}' };
  const script: [item: Block, tokens: number][] = [
    [shell("echo berth $((6 * 7))"), 90_000],
    [done, 100],
    [{ type: "function_call", ...search }, 100],
  ];
  const requests: { input: Block[] }[] = [];
  const url = await serve((path, body, response) => {
    if (!path.endsWith("/responses")) return void response.writeHead(404).end();
    const id = `${requests.push(JSON.parse(body))}`;
    const [item, tokens] = script.shift() ?? [done, 100];
    const usage = { input_tokens: tokens, output_tokens: 1, total_tokens: tokens + 1 };
    stream(response, [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item: { ...item, call_id: `call_${id}` } },
      { type: "response.completed", response: { id, usage } },
    ]);
  });
  const settings = `
    model = "mock"
    model_provider = "mock"
    model_auto_compact_token_limit = 50000
    sandbox_mode = "danger-full-access"
    model_providers.mock = { name = "mock", base_url = "${url}/v1" }`;
  world.write(".codex/config.toml", settings);

  const manual = readFileSync(join(REPOSITORY, "docs/plugins.md"), "utf8");
  await world.run("sh", ["-c", /`(codex mcp add .*?)`/.exec(manual)?.[1] ?? assert.fail("no command")]);
  world.write(".codex/hooks.json", /^\{"hooks".*/m.exec(manual)?.[0] ?? assert.fail("no hook"));
  // The flag stands for the user's approval in /hooks.
  await world.run("codex", ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "Find the ship."]);

  const [compacted, last] = requests.slice(-2).map(({ input }) => JSON.stringify(input));
  assert.equal(requests.length, 4);
  assert.ok(!compacted?.includes("berth 42"));
  assert.ok(last?.includes("berth 42"), last);
});
