// A conversation to compact, and a folder to do it in.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";

export const RULE = "Never touch ledger.txt.";
export const SYSTEM = "You count crates.";
export const HANDOVER = "# Open\n- ~ The upper shelves may be damp.";
export const WINDOW = 5_000;

export const range = (length: number, first = 0): number[] => Array.from({ length }, (_, at) => first + at);

export function survey(shelf: number, crates = 60): string {
  return range(crates)
    .map((crate) => `shelf ${shelf} holds crate ${crate}\n`)
    .join("");
}

/** Chat Completions messages, at about 500 tokens a shelf. */
export function chat(shelves = 12): Record<string, unknown>[] {
  const step = (shelf: number) => {
    const call = { id: `c${shelf}`, type: "function", function: { name: "survey", arguments: "{}" } };
    return [
      { role: "assistant", content: null, tool_calls: [call] },
      { role: "tool", tool_call_id: call.id, content: survey(shelf) },
    ];
  };
  return [{ role: "system", content: SYSTEM }, { role: "user", content: RULE }, ...range(shelves).flatMap(step)];
}

/** Runs a test in an empty folder, where `.foldmark` is its own. */
export function enterEmptyFolder(test: Pick<TestContext, "after">): void {
  const [before, folder] = [process.cwd(), mkdtempSync(join(tmpdir(), "foldmark-"))];
  process.chdir(folder);
  test.after(() => {
    process.chdir(before);
    rmSync(folder, { recursive: true });
  });
}
