// Each agent, set up as the manual says and driven over its JSON interface.

import assert from "node:assert/strict";
import { join } from "node:path";
import type { Settings } from "../foldmark/shared/settings.ts";
import { type Block, call } from "./model.ts";
import { type Line, REPOSITORY, type World } from "./world.ts";

export interface Running {
  prompt(text: string): Promise<Line>;
  /** Types while a turn is running. */
  interject(text: string): void;
  compact(focus?: string): Promise<unknown>;
  close(): Promise<void>;
}

export interface Agent {
  name: string;
  settingsFile: string;
  shell: string;
  read(path: string): Block;
  toolPrefix: string;
  /** A size at which it compacts by itself. */
  full: number;
  install(world: World, settings?: Partial<Settings>): Promise<unknown>;
  remove(world: World): Promise<unknown>;
  /** `branch` goes on from the latest conversation in a new session. */
  start(world: World, from?: "resume" | "branch"): Promise<Running>;
  /** Prepares for a start in a terminal, and gives the shell command for that. */
  interactive(world: World): string;
}

function connectClaude({ env, url }: World): void {
  Object.assign(env, {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  });
}

export const claude = {
  name: "Claude Code",
  settingsFile: ".claude/settings.json",
  shell: "Bash",
  read: (file_path) => call("Read", { file_path }),
  toolPrefix: "mcp__foldmark-compact__",
  full: 990_000,
  install(world, settings = {}) {
    const options = Object.entries(settings).map(([key, value]) => `--config=${key}=${value}`);
    return world.run("claude", ["plugin", "install", "foldmark-compact", "--marketplace", REPOSITORY, ...options]);
  },
  remove: (world) => world.run("claude", ["plugin", "marketplace", "remove", "foldmark"]),
  interactive(world) {
    connectClaude(world);
    world.write(".claude.json", {
      ...world.read(".claude.json"),
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ["dummy"] },
      projects: { [world.project]: { hasTrustDialogAccepted: true } },
    });
    return "claude Hello --permission-mode=default --allowedTools=Bash";
  },
  async start(world, from?: "resume" | "branch", ...more: string[]): Promise<Running> {
    connectClaude(world);
    const json = ["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"];
    const session = from ? ["--continue", ...(from === "branch" ? ["--fork-session"] : [])] : [];
    const args = [...json, "--allowedTools=Bash", ...session, ...more];
    let reply: unknown;
    const { ask, write, close } = world.converse("claude", args, (line) => {
      if (line.type === "assistant") reply = line.uuid;
      if (line.subtype === "ui_log") world.notices.push(`${line.text}`);
    });
    const message = (content: string) => ({ type: "user", message: { role: "user", content } });
    const prompt = async (text: string) => ({ ...(await ask(message(text), (line) => line.type === "result")), reply });
    return {
      prompt,
      interject: (text) => write(message(text)),
      compact: (focus = "") => prompt(`/compact ${focus}`),
      close,
    };
  },
} satisfies Agent;

const PACKAGE = join(REPOSITORY, "plugins/foldmark");

function connectPi(world: World): void {
  const models = [
    { id: "claude-mock", contextWindow: 200_000, maxTokens: 32_000, reasoning: true, input: ["text", "image"] },
  ];
  const mock = { baseUrl: world.url, api: "anthropic-messages", apiKey: "dummy", models };
  world.write(".pi/agent/models.json", { providers: { mock } });
  world.env.PI_OFFLINE = "1";
}

export const pi = {
  name: "pi",
  settingsFile: ".pi/agent/settings.json",
  shell: "bash",
  read: (path) => call("read", { path }),
  toolPrefix: "",
  full: 195_000,
  async install(world, foldmark?: Partial<Settings>): Promise<void> {
    await world.run("pi", ["install", PACKAGE]);
    if (foldmark) world.write(pi.settingsFile, { ...world.read(pi.settingsFile), foldmark });
  },
  remove: (world) => world.run("pi", ["remove", PACKAGE]),
  interactive(world) {
    connectPi(world);
    return "pi --model mock/claude-mock Hello";
  },
  async start(world, from?: "resume" | "branch", ...more: string[]): Promise<Running> {
    connectPi(world);
    const args = ["--mode", "rpc", "--model", "mock/claude-mock", ...(from ? ["--continue"] : []), ...more];
    const { ask, write, close } = world.converse("pi", args, (line) => {
      assert.notEqual(line.type, "extension_error", JSON.stringify(line));
      if (line.method === "notify") world.notices.push(`${line.message}`);
    });
    const command = async (line: Line) => {
      const response = await ask(line, (heard) => heard.type === "response" && heard.command === line.type);
      assert.ok(response.success, JSON.stringify(response));
    };
    await command({ type: from === "branch" ? "clone" : "get_state" });
    return {
      prompt(message) {
        const isOver = (line: Line) => line.type === (message.startsWith("/") ? "response" : "agent_settled");
        return ask({ type: "prompt", message }, isOver);
      },
      interject: (message) => write({ type: "steer", message }),
      compact: (customInstructions) => command({ type: "compact", customInstructions }),
      close,
    };
  },
} satisfies Agent;
