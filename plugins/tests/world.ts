// A scratch home and project, with a scripted model.

import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { promisify } from "node:util";
import { type Block, type Reply, type Request, say, serveMessages } from "./model.ts";

export const REPOSITORY = join(import.meta.dirname, "../..");
export const HAND_OVER = "The invoices still need their second review";
export const OWN_SUMMARY = "The agent's own summary says that the port is 8443";
/** A test decides whether the agents find foldmark, so no other copy may be in reach. */
const PATH = process.env.PATH?.split(":")
  .filter((folder) => !existsSync(join(folder, "foldmark")))
  .join(":");

export class World {
  readonly home = mkdtempSync(join(tmpdir(), "foldmark-"));
  readonly project = join(this.home, "my project");
  readonly env: Record<string, string> = { HOME: this.home, PATH: `${this.home}/bin:${PATH}` };
  /** The agent's next replies. After those, it says that it is done. */
  readonly script: Reply[] = [];
  summarizer: Reply = { content: [say(`# Open\n- ~ ${HAND_OVER}.`)] };
  /** What the model was asked: as the agent, as foldmark's summarizer, and for the agent's own compaction. */
  readonly asked = { agent: [] as Request[], summarizer: [] as Request[], own: [] as Request[] };
  /** The lines that the plugin showed the user. */
  readonly notices: string[] = [];
  url = "";
  readonly #children: ChildProcessWithoutNullStreams[] = [];

  static async create(test: TestContext): Promise<World> {
    const world = new World();
    mkdirSync(world.project);
    mkdirSync(join(world.home, "bin"));
    world.setFoldmark("real");
    world.url = await serveMessages((request) => world.#answer(request));
    test.after(() => {
      for (const child of world.#children) child.kill("SIGKILL");
      rmSync(world.home, { recursive: true, force: true, maxRetries: 5 });
    });
    return world;
  }

  #answer(request: Request): Reply {
    const last = JSON.stringify(request.messages.findLast(({ role }) => role === "user"));
    if (!request.tools?.length && last.includes('\\"evidence\\":')) {
      this.asked.summarizer.push(request);
      return this.summarizer;
    }
    if (/create a detailed summary of|<conversation>|# Conversation/.test(last)) {
      this.asked.own.push(request);
      return { content: [say(`<summary>${OWN_SUMMARY}.</summary>`)] };
    }
    this.asked.agent.push(request);
    return this.script.shift() ?? { content: [say("Done.")] };
  }

  /** Puts the real command on the PATH, or none, or a shell script. */
  setFoldmark(kind: "real" | "missing" | { script: string }): void {
    const path = join(this.home, "bin/foldmark");
    rmSync(path, { force: true });
    if (kind === "real") symlinkSync(process.env.FOLDMARK ?? assert.fail("run plugins/test"), path);
    else if (kind !== "missing") writeFileSync(path, `#!/bin/sh\n${kind.script}\n`, { mode: 0o755 });
  }

  /** The latest request of the agent, as text. */
  get latest(): string {
    return JSON.stringify(this.asked.agent.at(-1)?.messages);
  }

  /** The latest result that a tool gave the agent. */
  get result(): Block {
    const results = blocksOf(this.asked.agent.at(-1)).filter((block) => block.type === "tool_result");
    return results.at(-1) ?? assert.fail("no tool was called");
  }

  write(path: string, content: string | Buffer | object): string {
    const file = join(this.home, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return file;
  }

  read(path: string): Record<string, unknown> {
    return JSON.parse(readFileSync(join(this.home, path), "utf8"));
  }

  async run(program: string, args: string[]): Promise<string> {
    const running = promisify(execFile)(program, args, { cwd: this.project, env: this.env });
    running.child.stdin?.end();
    return (await running).stdout;
  }

  /** Starts a program that reads and writes lines of JSON. */
  converse(program: string, args: string[], hear: (line: Line) => void): Conversation {
    const child = spawn(program, args, { cwd: this.project, env: this.env });
    this.#children.push(child);
    child.stderr.pipe(process.stderr);
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const write = (line: object) => void child.stdin.write(`${JSON.stringify(line)}\n`);
    return {
      write,
      async ask(line, isAnswer) {
        write(line);
        for (let next = await lines.next(); !next.done; next = await lines.next()) {
          const heard: Line = JSON.parse(next.value);
          hear(heard);
          if (isAnswer(heard)) return heard;
        }
        assert.fail(`${program} ended early`);
      },
      async close() {
        child.stdin.end();
        await once(child, "exit");
      },
    };
  }
}

export type Line = Record<string, unknown>;

export interface Conversation {
  write(line: object): void;
  ask(line: object, isAnswer: (line: Line) => boolean): Promise<Line>;
  close(): Promise<void>;
}

export function blocksOf(request: Request | undefined): Block[] {
  return request?.messages.flatMap(({ content }) => (typeof content === "string" ? [say(content)] : content)) ?? [];
}
