// What the user sees on the screen.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { type Agent, claude, pi } from "./agents.ts";
import { say } from "./model.ts";
import { chores } from "./work.ts";
import { World } from "./world.ts";

for (const agent of [claude, pi] as Agent[]) {
  test(`${agent.name} shows a line for each compaction, and not the record`, async (context) => {
    const world = await World.create(context);
    await agent.install(world);
    world.env.LANG = "C.UTF-8";
    const tmux = (...args: string[]) => world.run("tmux", ["-S", join(world.home, "tmux"), ...args]);

    /** Gives the screen at the end of a turn in which the agent compacts. */
    async function screenAfter(topic: string, start: () => Promise<unknown>): Promise<string> {
      const last = `The ${topic} are done.`;
      world.script.push(...chores(agent, topic, agent.full), { content: [say(last)] });
      await start();
      for (let tries = 0; ; tries++) {
        const screen = await setTimeout(100).then(() => tmux("capture-pane", "-p"));
        if (screen.includes(last)) return screen;
        assert.ok(tries < 1200, screen);
      }
    }

    try {
      const screen = await screenAfter("apples", () => tmux("new", "-d", "-x200", "-y50", agent.interactive(world)));
      assert.match(screen, /[\d,]+ → [\d,]+ tokens. To inspect: foldmark inspect/);
      assert.doesNotMatch(screen, /<\/archive>/);
      world.setFoldmark("missing");
      const type = async () => {
        await tmux("send-keys", "Go on");
        // Keys that arrive together are taken for a paste.
        await setTimeout(1000);
        await tmux("send-keys", "Enter");
      };
      assert.match(await screenAfter("pears", type), /in its own way this time: cannot start foldmark/);
    } finally {
      await tmux("kill-server");
    }
  });
}
