// Has Claude Code write the types of its plugin API, which no package holds.

import { execFile } from "node:child_process";
import { cpSync, globSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { say, serveMessages } from "./model.ts";

const home = mkdtempSync(join(tmpdir(), "foldmark-"));
const env = {
  PATH: process.env.PATH,
  HOME: home,
  CLAUDE_CODE_TMPDIR: home,
  ANTHROPIC_API_KEY: "dummy",
  ANTHROPIC_BASE_URL: await serveMessages(() => ({ content: [say("Done.")] })),
};
const running = promisify(execFile)("claude", ["--print", "/plugin-authoring"], { cwd: home, env });
running.child.stdin?.end();
await running;
const [written] = globSync(join(home, "**/claude-code.d.ts"));
if (!written) throw new Error("Claude Code wrote no declarations");
cpSync(written, join(import.meta.dirname, "../node_modules/.types/claude-code.d.ts"));
rmSync(home, { recursive: true });
