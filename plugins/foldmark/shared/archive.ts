// A conversation's archive: which one it is, and the tools that read it.

import { Failure, type Host, run } from "./command.ts";

export interface Tool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
}

const FOOTER = /\n<archive session="([^"\n]+)">[^\n]*<\/archive>\s*$/;

export async function listTools(host: Host): Promise<Tool[]> {
  return JSON.parse(await run(host, [["tool"]]));
}

export function callTool(host: Host, session: string, name: string, input: unknown): Promise<string> {
  return run(host, [["tool"], `--session=${session}`, name, JSON.stringify(input)]);
}

/** Ends a record with the tools' names as the agent sees them, and the session's, which a branch will need. */
export function withFooter(record: string, session: string, tools: string[]): string {
  const advice = `All earlier turns are archived. Rather than guess or redo work, use ${tools.join(", ")}.`;
  return `${record.trimEnd()}\n<archive session="${session}">${advice}</archive>`;
}

export const isRecord = (text: string): boolean => FOOTER.test(text);
export const withoutFooter = (text: string): string => text.replace(FOOTER, "");

/** Gives a branch or a forked subagent a copy of the archive that the last record among `summaries` came from. */
export async function inherit(host: Host, session: string, summaries: string[]): Promise<void> {
  const parent = summaries.map((summary) => FOOTER.exec(summary)?.[1]).findLast(Boolean);
  if (parent === undefined || parent === session) return;
  await run(host, [["sessions", "fork"], "--", parent, session]).catch((error) => {
    // It has its copy already, or the parent's archive was deleted.
    if (!(error instanceof Failure && error.status === 2)) throw error;
  });
}
