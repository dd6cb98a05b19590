// What only pi does.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { pi } from "./agents.ts";
import { assertPaired, chores, finds, RULE, work } from "./work.ts";
import { World } from "./world.ts";

/** `/tree` needs a terminal, so a command makes the same move. */
const BACK = `export default (pi) => pi.registerCommand("back", {
  handler: (text, context) => context.navigateTree(
    context.sessionManager.getBranch().find((entry) => JSON.stringify(entry.message ?? "").includes(text)).id),
});`;

describe("pi", () => {
  test("a move in the tree inherits nothing from the branch that it left", async (context) => {
    const world = await World.create(context);
    await pi.install(world, { summarizer: false });
    const running = await pi.start(world, undefined, "--extension", world.write("back.ts", BACK));
    await running.prompt(RULE);
    await work(world, pi, running, "apples", pi.full);
    await running.prompt("Always answer in Latin.");
    await work(world, pi, running, "pears", pi.full);
    assert.ok(world.latest.includes("in Latin"));

    await running.prompt("/back in Latin");
    await work(world, pi, running, "plums", pi.full);
    assert.ok(world.latest.includes(RULE) && !/in Latin|pears/.test(world.latest));
    assert.ok(await finds(world, pi, running, "apples"));
    assert.deepEqual([world.notices.length, world.asked.own.length], [3, 0]);
  });

  test("a branch inherits the archive past a compaction of pi's own", async (context) => {
    const world = await World.create(context);
    await pi.install(world, { summarizer: false });
    const running = await pi.start(world);
    await work(world, pi, running, "apples", pi.full);
    world.setFoldmark("missing");
    await work(world, pi, running, "pears", pi.full);
    await running.close();
    world.setFoldmark("real");
    assert.ok(!world.latest.includes("</archive>"));
    assert.ok(await finds(world, pi, await pi.start(world, "branch"), "apples"));
  });

  test("a prompt that is too long is compacted for the model's window, and sent again", async (context) => {
    const world = await World.create(context);
    await pi.install(world, { summarizer: false });
    world.write(pi.settingsFile, { ...world.read(pi.settingsFile), compaction: { reserveTokens: 150_000 } });
    const running = await pi.start(world);
    await running.prompt(RULE);
    const replies = chores(pi, "apples").map((reply) => ({ ...reply, tokens: 100 }));
    world.script.push(...replies, { status: 400, error: "prompt is too long: 200310 tokens > 200000 maximum" });
    await running.prompt("Go through the apples.");
    const after = Number(/→ ([\d,]+)/.exec(world.notices.join("\n"))?.[1]?.replace(",", ""));
    assert.ok(after <= 50_000 / 5, world.notices.join("\n"));
    assert.ok(world.latest.includes(RULE) && world.latest.includes("</archive>"));
    assertPaired(world);
  });

  test("a mistyped setting is named", async (context) => {
    const world = await World.create(context);
    await pi.install(world, { summariser: false } as object);
    await pi.start(world);
    assert.match(world.notices.join("\n"), /no setting "summariser"/);
  });
});
