// What holds for both agents.

import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, type TestContext, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import type { Settings } from "../foldmark/shared/settings.ts";
import { type Agent, claude, pi } from "./agents.ts";
import { call, say, think } from "./model.ts";
import { assertPaired, chores, finds, needle, RULE, recall, work } from "./work.ts";
import { blocksOf, HAND_OVER, OWN_SUMMARY, World } from "./world.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const SIZES = /([\d,]+) → ([\d,]+) tokens.* To inspect: (.*)$/;

for (const agent of [claude, pi] as Agent[]) {
  async function begin(context: TestContext, settings?: Partial<Settings>) {
    const world = await World.create(context);
    await agent.install(world, settings);
    const running = await agent.start(world);
    await running.prompt(RULE);
    return { world, running };
  }

  describe(agent.name, () => {
    test("three compactions keep the first rule, and what they drained is recalled after a resume", async (context) => {
      const { world, running } = await begin(context);
      await work(world, agent, running, "apples", agent.full);
      assert.equal(world.notices.length, 1, "it compacts by itself, within a turn");
      await work(world, agent, running, "pears");
      await running.compact("--the 'refund' path; $HOME");
      assert.ok(JSON.stringify(world.asked.summarizer.at(-1)).includes("--the 'refund' path; $HOME"));
      await running.close();

      const resumed = await agent.start(world, "resume");
      await work(world, agent, resumed, "plums", agent.full);
      assert.ok(world.latest.includes(HAND_OVER) && !world.latest.includes(needle("apples")));
      assert.equal(world.latest.split("</archive>").length, 2, "one record replaces the other");
      const offered = world.asked.agent.at(-1)?.tools?.filter(({ name }) => name.includes("history_")) ?? [];
      assert.equal(offered.filter(({ name }) => world.latest.includes(` ${name}`)).length, 3);

      const found = await recall(world, agent, resumed, "history_search", { query: "apples 1 row 217 " });
      const handle = /[0-9a-f]{6,}/.exec(found)?.[0];
      const read = await recall(world, agent, resumed, "history_read", { handle, start_line: 217, end_line: 218 });
      assert.ok(read.includes(needle("apples")), read);
      assert.match(await recall(world, agent, resumed, "history_read", { handle: "0123456789" }), /0123456789/);
      assert.ok(world.result.is_error);

      assert.ok(world.asked.agent.every((request) => JSON.stringify(request).includes(RULE)));
      assert.ok(world.asked.summarizer.every(({ model }) => model === world.asked.agent[0]?.model));
      assert.deepEqual([world.notices.length, world.asked.own.length], [3, 0]);
      assertPaired(world);
      const [, before = "", after = "", inspect = ""] = SIZES.exec(world.notices[2] ?? "") ?? [];
      assert.ok(Number(after.replace(",", "")) <= Number(before.replace(",", "")) / 2 + 1, world.notices[2]);
      assert.ok((await world.run("sh", ["-c", `${inspect} 3`])).length > 0);
    });

    test("kept messages are edited, keep their images, and are not in the record too", async (context) => {
      const { world, running } = await begin(context, { summarizer: false });
      await work(world, agent, running, "apples");
      const large = (part: number) => call(agent.shell, { command: `seq -f "crate ${part} of %g" 1500` });
      const small = call(agent.shell, { command: "echo small-$((6 * 7))" });
      const picture = agent.read(world.write("my project/crates.png", Buffer.from(PNG, "base64")));
      const content = [
        think("All at once."),
        say("Counting the crates."),
        large(1),
        small,
        picture,
        large(2),
        large(3),
        large(4),
      ];
      world.script.push({ content, tokens: agent.full });
      await running.prompt("Count the stock.");
      await running.close();
      const compacted = world.asked.agent.at(-1);
      await (await agent.start(world, "resume")).prompt("Go on.");

      for (const blocks of [compacted, world.asked.agent.at(-1)].map(blocksOf)) {
        const results = JSON.stringify(blocks.filter((block) => block.type === "tool_result"));
        assert.ok(results.includes("small-42") && results.includes("crate 4 of 1500"));
        assert.ok(results.split("crate ").length < 4000, "the large results are condensed");
        assert.equal(JSON.stringify(blocks).split("Counting the crates.").length, 2);
        assert.deepEqual(
          blocks.filter((block) => block.type === "thinking"),
          [],
        );
        assert.ok(results.includes(PNG));
      }
      assert.deepEqual([world.notices.length, world.asked.summarizer.length], [1, 0]);
      assertPaired(world);
    });

    test("words typed during a turn are the user's", async (context) => {
      const { world, running } = await begin(context, { summarizer: false });
      const command = "touch started; while [ ! -e typed ]; do sleep 0.1; done; sleep 0.5; echo waited";
      world.script.push({ content: [call(agent.shell, { command })] }, ...chores(agent, "apples"));
      const turn = running.prompt("Start on the apples.");
      while (!existsSync(join(world.project, "started"))) await setTimeout(50);
      running.interject("And from now on write dates as day.month.year");
      world.write("my project/typed", "");
      await turn;
      await work(world, agent, running, "pears", agent.full);
      assert.ok(world.latest.includes("write dates as day.month.year") && !world.latest.includes("while you were"));
    });

    test("a branch inherits the archive and then has its own, and a new session has none", async (context) => {
      const { world, running } = await begin(context, { summarizer: false });
      await work(world, agent, running, "apples", agent.full);
      await running.close();
      const branch = await agent.start(world, "branch");
      assert.ok(await finds(world, agent, branch, "apples"));
      await work(world, agent, branch, "pears", agent.full);
      assert.ok(world.latest.includes(RULE));

      const [parent, child] = world.notices.map((notice) => `${SIZES.exec(notice)?.[3]}`.replace("inspect", "search"));
      const holds = async (search?: string) => (await world.run("sh", ["-c", `${search} '${needle("pears")}'`])) !== "";
      assert.deepEqual([await holds(parent), await holds(child)], [false, true]);
      assert.ok(!(await finds(world, agent, await agent.start(world), "apples")));
    });

    test("a missing, failing or hanging foldmark gives way to the agent, and carries on from there", async (context) => {
      const { world, running } = await begin(context, { timeout: 8 });
      const breakages = [
        ["missing", /cannot start foldmark/],
        [{ script: "echo 'foldmark: the disk is full' >&2; exit 1" }, /the disk is full/],
        [{ script: "exec sleep 600" }, /did not answer within 8 s/],
      ] as const;
      for (const [round, [kind, cause]] of breakages.entries()) {
        world.setFoldmark(kind);
        const own = world.asked.own.length;
        await work(world, agent, running, `round${round}`, agent.full);
        assert.match(world.notices.splice(0).join("\n"), cause);
        assert.ok(world.asked.own.length > own && world.latest.includes(OWN_SUMMARY));
      }

      world.setFoldmark("real");
      await work(world, agent, running, "apples");
      await running.compact();
      assert.match(world.notices.join("\n"), SIZES);
      assert.ok((await finds(world, agent, running, "apples")) && world.latest.includes(OWN_SUMMARY));
    });

    test("neither a failing model nor a deleted archive costs the first rule", async (context) => {
      const { world, running } = await begin(context, { store: "~/my archives" });
      world.summarizer = { status: 400, error: "no credit is left" };
      await work(world, agent, running, "apples", agent.full);
      assert.match(world.notices.join("\n"), /without the summarizer \(.+\).*my archives'/);
      rmSync(join(world.home, "my archives"), { recursive: true });
      await work(world, agent, running, "pears", agent.full);
      assert.ok(world.latest.includes(RULE));
      assert.deepEqual([world.notices.length, world.asked.own.length], [2, 0]);
    });

    test("setting up and removing leave the other settings alone", async (context) => {
      const world = await World.create(context);
      const settings = { theme: "light", env: { KEEP: "me" } };
      world.write(agent.settingsFile, settings);
      await agent.install(world);
      assert.partialDeepStrictEqual(world.read(agent.settingsFile), settings);
      await agent.remove(world);
      const left = Object.entries(world.read(agent.settingsFile)).filter(
        ([, value]) => Object.keys(value ?? {}).length,
      );
      assert.deepEqual(Object.fromEntries(left), settings);
      await (await agent.start(world)).prompt("Hello.");
      assert.ok(!JSON.stringify(world.asked.agent).includes("history_search"));
    });
  });
}
