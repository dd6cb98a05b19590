// Things for an agent to do.

import assert from "node:assert/strict";
import type { Agent, Running } from "./agents.ts";
import { call, type Reply, say, think } from "./model.ts";
import { blocksOf, type World } from "./world.ts";

export const RULE = "Never touch the billing tables, whatever I ask later.";

/** One dull line among hundreds, which no record has a reason to keep. */
export const needle = (topic: string): string => `${topic} 1 row 217 holds 47089`;

/** Replies that fill about 40,000 tokens with output on `topic`. The last reports `tokens` as the context's size. */
export function chores(agent: Agent, topic: string, tokens?: number): Reply[] {
  const rows = (part: number) => `seq 600 | awk '{ print "${topic} ${part} row " $1 " holds " $1 * $1 }'`;
  const parts = [1, 2, 3, 4, 5, 6];
  return parts.map((part) => ({
    content: [
      think(`Part ${part} is next.`),
      say(`Listing ${topic} ${part}.`),
      call(agent.shell, { command: rows(part) }),
    ],
    tokens: part === parts.length ? tokens : undefined,
  }));
}

export function work(world: World, agent: Agent, running: Running, topic: string, tokens?: number) {
  world.script.push(...chores(agent, topic, tokens));
  return running.prompt(`Go through the ${topic}.`);
}

/** Has the agent call a recall tool, and gives what it got. */
export async function recall(
  world: World,
  agent: Agent,
  running: Running,
  tool: string,
  input: object,
): Promise<string> {
  world.script.push({ content: [call(agent.toolPrefix + tool, input)] });
  await running.prompt("Look it up.");
  return JSON.stringify(world.result.content);
}

export async function finds(world: World, agent: Agent, running: Running, topic: string): Promise<boolean> {
  const found = await recall(world, agent, running, "history_search", { query: `${topic} 1 row 217 ` });
  assert.ok(!world.result.is_error, found);
  return found.includes(needle(topic));
}

/** Every call in every request has its result, once, and no result lacks its call. */
export function assertPaired(world: World): void {
  for (const blocks of world.asked.agent.map(blocksOf)) {
    const ids = (type: string, key: string) => blocks.filter((block) => block.type === type).map((block) => block[key]);
    assert.deepEqual(ids("tool_result", "tool_use_id").sort(), [...new Set(ids("tool_use", "id"))].sort());
  }
}
