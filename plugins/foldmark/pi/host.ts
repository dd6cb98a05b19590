// Runs commands as Node does.

import { spawn } from "node:child_process";
import { EventEmitter, on, once } from "node:events";
import { homedir } from "node:os";
import { promisify } from "node:util";
import type { Child, Host } from "../shared/command.ts";
import { readSettings } from "../shared/settings.ts";

export function hostOf(settings: unknown, signal: AbortSignal | undefined): Host {
  return {
    settings: readSettings(settings ?? {}, homedir()),
    signal,
    start,
    after(milliseconds, action) {
      const timer = setTimeout(action, milliseconds);
      return () => clearTimeout(timer);
    },
  };
}

async function start(program: string, args: string[]): Promise<Child> {
  const child = spawn(program, args);
  const events = new EventEmitter();
  const pieces = on(events, "piece");
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => events.emit("piece", { stream, text }));
  }
  child.on("close", (code) => events.emit("piece", { exit: { code } }));
  // The write that failed reports it. Unheard, it would end pi.
  child.stdin.on("error", () => {});
  await once(child, "spawn");
  return {
    write: promisify<string, void>(child.stdin.write.bind(child.stdin)),
    end: async () => child.stdin.end(),
    read: async () => (await pieces.next()).value[0],
    async close() {
      child.kill("SIGKILL");
      // A process that it started may hold the pipes, which would keep pi from ending.
      for (const pipe of child.stdio) pipe?.destroy();
    },
  };
}
