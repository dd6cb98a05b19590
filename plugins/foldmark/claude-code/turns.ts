// Claude Code's rows as Anthropic messages, and back.
//
// A compaction is given rows and must answer in rows. They lack media, and what was slipped in after a tool's result,
// such as words typed during a turn. Those come from the conversation as it is sent.

import type { ApiMessage, ApiContentBlock as Block, SessionMessage as Row } from "claude-code";
import { withoutFooter } from "../shared/archive.ts";

/** The rows of one message, each with its blocks. */
export interface Turn {
  role: Row["role"];
  rows: { row: Row; blocks: Block[] }[];
}

const REMINDER = /<system-reminder>\n[\s\S]*?\n<\/system-reminder>/g;
const TYPED =
  /^(?:<system-reminder>\n)?The user sent a new message while you were working:\n([\s\S]*)\n\n[^\n]*(?:\n<\/system-reminder>)?$/;

const textBlock = (text: string): Block => ({ type: "text", text });
const isMedia = (block: Block): boolean => block.type === "image" || block.type === "document";
const blocksIn = (content: unknown): Block[] => (Array.isArray(content) ? content : [textBlock(String(content ?? ""))]);
const textsOf = (blocks: Block[]): string[] => blocks.flatMap(({ type, text }) => (type === "text" ? [`${text}`] : []));

export const messageOf = ({ role, rows }: Turn): ApiMessage => {
  const blocks = rows.flatMap((row) => row.blocks);
  const isResult = (block: Block) => block.type === "tool_result";
  return { role, content: [...blocks.filter(isResult), ...blocks.filter((block) => !isResult(block))] };
};

/** Tools start while a reply is still streaming, so the rows of its calls and their results may interleave. */
export function turnsOf(rows: readonly Row[], sent: readonly ApiMessage[]): Turn[] {
  const steps: [Turn, Turn][] = [];
  const answered = new Set(rows.flatMap((row) => row.toolResults ?? []).map((result) => result.tool_use_id));
  const running = new Set<string>();
  const read = reader(sent);
  for (const row of rows) {
    const blocks = read(row);
    // An empty row is reasoning, which is signed for the messages before it and so cannot outlive a compaction.
    if (blocks.length === 0) continue;
    let step = steps.at(-1);
    if (!step || (running.size === 0 && (step[1].rows.length > 0 || row.role === "user"))) {
      step = [
        { role: "assistant", rows: [] },
        { role: "user", rows: [] },
      ];
      steps.push(step);
    }
    step[row.role === "assistant" ? 0 : 1].rows.push({ row, blocks });
    for (const { tool_use_id } of row.toolUses) if (answered.has(tool_use_id)) running.add(tool_use_id);
    for (const { tool_use_id } of row.toolResults ?? []) running.delete(tool_use_id);
  }
  return steps.flat().filter((turn) => turn.rows.length > 0);
}

/** Reads the blocks of each row in turn. */
function reader(sent: readonly ApiMessage[]): (row: Row) => Block[] {
  const results = new Map<unknown, { block: Block; beside: Block[] }>();
  const prompts: Block[][] = [];
  for (const { content } of sent.filter((message) => message.role === "user")) {
    const own = content.filter((block) => block.type === "tool_result");
    const others = content.filter((block) => block.type !== "tool_result");
    for (const block of own) results.set(block.tool_use_id, { block, beside: block === own.at(-1) ? others : [] });
    prompts.push(others);
  }

  const mediaOf = (text: string): Block[] => {
    const says = (blocks: Block[]) => (text ? textsOf(blocks).join("\n").includes(text) : blocks.some(isMedia));
    return (
      prompts
        .splice(0, prompts.findIndex(says) + 1)
        .at(-1)
        ?.filter(isMedia) ?? []
    );
  };

  return ({ role, text, toolUses, toolResults = [] }) => [
    ...toolResults.flatMap(({ tool_use_id, text, isError }) => {
      const { block, beside = [] } = results.get(tool_use_id) ?? {};
      const inside = blocksIn(block?.content);
      const rich = inside.filter((part) => part.type !== "text");
      const content = rich.length > 0 ? [...(text ? [textBlock(text)] : []), ...rich] : text;
      // Only what follows the tool's own text is Claude Code's, so no output can pose as the user.
      const whole = textsOf(inside).join("\n");
      const after = whole.trimStart().startsWith(text.trim()) ? whole.trimStart().slice(text.trim().length) : "";
      const notes = [after, ...textsOf(beside)].flatMap((said) => said.match(REMINDER) ?? []);
      return [
        { type: "tool_result", tool_use_id, content, is_error: isError },
        ...notes.map((note) => textBlock(TYPED.exec(note)?.[1] ?? note)),
      ];
    }),
    ...(role === "user" && toolResults.length === 0 ? mediaOf(text) : []),
    ...(text.trim() ? [textBlock(withoutFooter(text))] : []),
    ...toolUses.map(({ tool_use_id, tool, input }) => ({ type: "tool_use", id: tool_use_id, name: tool, input })),
  ];
}

/** The rows of a kept message. Those that were not edited stay Claude Code's own, with all that is attached to them. */
export function rowsOf({ role, rows }: Turn, { content }: ApiMessage): Row[] {
  const key = (block: Block) => JSON.stringify(block);
  const kept = new Set(content.map(key));
  const intact = rows.filter(({ blocks }) => blocks.every((block) => kept.has(key(block))));
  const shown = new Set(intact.flatMap(({ blocks }) => blocks.map(key)));
  const edited = content.filter((block) => !shown.has(key(block)));
  const own = intact.map(({ row }) => row);
  if (edited.length === 0) return own;

  const of = (type: string) => edited.filter((block) => block.type === type);
  const built: Row = {
    role,
    text: textsOf(edited).join("\n\n"),
    toolUses: of("tool_use").map(({ id, name, input }) => ({
      tool_use_id: `${id}`,
      tool: `${name}`,
      input: { ...(input as object) },
    })),
    toolResults: of("tool_result").map(({ tool_use_id, content, is_error }) => ({
      tool_use_id: `${tool_use_id}`,
      text: textsOf(blocksIn(content)).join("\n"),
      isError: is_error === true,
    })),
  };
  // An assistant's text comes before its calls, and a user's after the results.
  return role === "assistant" ? [built, ...own] : [...own, built];
}
