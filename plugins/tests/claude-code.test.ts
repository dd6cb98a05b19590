// What only Claude Code does.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { claude } from "./agents.ts";
import { call, say } from "./model.ts";
import { assertPaired, chores, finds, needle, RULE, work } from "./work.ts";
import { World } from "./world.ts";

describe("Claude Code", () => {
  test("a subagent compacts with its own model, into its own archive", async (context) => {
    const world = await World.create(context);
    await claude.install(world);
    const running = await claude.start(world);
    const search = call("mcp__foldmark-compact__history_search", { query: "apples 1 row 217 " });
    const task = { description: "Apples", prompt: RULE, model: "sonnet", run_in_background: false };
    world.script.push(
      { content: [call("Agent", task)] },
      ...chores(claude, "apples", claude.full),
      { content: [search] },
      { content: [say("The subagent has finished.")] },
    );
    await running.prompt("Delegate the apples.");

    const subagent = world.asked.agent.at(-2);
    assert.match(world.notices.join("\n"), /^Subagent: .* tokens/);
    assert.ok([RULE, "</archive>"].every((text) => JSON.stringify(subagent).includes(text)));
    assert.ok(JSON.stringify(subagent?.messages.slice(-2)).includes(needle("apples")));
    assert.equal(world.asked.summarizer[0]?.model, subagent?.model);
    assert.notEqual(world.asked.agent[0]?.model, subagent?.model);
    assert.ok(world.latest.includes("The subagent has finished.") && !(await finds(world, claude, running, "apples")));
  });

  test("a prompt that is too long is compacted and sent again, with CLAUDE.md once", async (context) => {
    const world = await World.create(context);
    world.write("my project/CLAUDE.md", "Indent with three spaces.");
    await claude.install(world, { summarizer: false });
    const running = await claude.start(world, undefined, "--model=claude-sonnet-4-5");
    await running.prompt(RULE);
    world.script.push(...chores(claude, "apples"), {
      status: 400,
      error: "prompt is too long: 200310 tokens > 200000 maximum",
    });
    assert.equal((await running.prompt("Go through the apples.")).result, "Done.");
    assert.deepEqual([world.notices.length, world.asked.own.length], [1, 0]);
    assert.ok(world.latest.includes(RULE) && world.latest.includes("</archive>"));
    assert.equal(world.latest.split("Indent with three spaces.").length, 2);
    assertPaired(world);
  });

  test("a rewound conversation inherits nothing from the turns that it left", async (context) => {
    const world = await World.create(context);
    await claude.install(world, { summarizer: false });
    const running = await claude.start(world);
    await running.prompt(RULE);
    const { reply, session_id } = await work(world, claude, running, "apples", claude.full);
    await running.prompt("Always answer in Latin.");
    await running.close();

    const rewound = await claude.start(world, undefined, `--resume=${session_id}`, `--resume-session-at=${reply}`);
    await work(world, claude, rewound, "pears", claude.full);
    assert.ok(world.latest.includes(RULE) && !world.latest.includes("in Latin"));
    assert.ok(await finds(world, claude, rewound, "apples"));
  });

  test("the tools read this conversation beside foldmark's MCP server", async (context) => {
    const world = await World.create(context);
    await claude.install(world, { summarizer: false });
    await world.run("claude", ["mcp", "add", "foldmark", "--", "foldmark", "mcp"]);
    const running = await claude.start(world, undefined, "--allowedTools=mcp__foldmark__memory_list");
    await work(world, claude, running, "apples", claude.full);
    assert.ok(await finds(world, claude, running, "apples"));
    world.script.push({ content: [call("mcp__foldmark__memory_list", {})] });
    await running.prompt("List the notes.");
    assert.ok(!world.result.is_error, JSON.stringify(world.result));
  });

  test("a short conversation is left as it is", async (context) => {
    const world = await World.create(context);
    await claude.install(world);
    const running = await claude.start(world);
    await running.prompt(RULE);
    await running.compact();
    await running.prompt("Go on.");
    assert.ok(world.latest.includes(RULE) && !world.latest.includes("</archive>"));
    assert.deepEqual([world.asked.own, world.asked.summarizer], [[], []]);
  });
});
