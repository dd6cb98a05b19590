// The Claude Code plugin. It is not named foldmark, since an MCP server of that name would keep it from adding tools.

import type {
  EngineInterface as Engine,
  PluginOptions,
  Register,
  SessionCompactInput,
  SessionCompactResult,
} from "claude-code";
import { callTool, inherit, isRecord, listTools } from "../shared/archive.ts";
import { type Host, hurried, type Piece, reason } from "../shared/command.ts";
import { compact, MODEL_MILLISECONDS, type Question, type Reply, TOO_SHORT } from "../shared/compact.ts";
import { readSettings } from "../shared/settings.ts";
import { messageOf, rowsOf, turnsOf } from "./turns.ts";

/** Claude Code sends a child at most 4 MiB at once. The `u` flag keeps surrogate pairs whole. */
const CHUNK = /[\s\S]{1,65536}/gu;

/** The recall tools: foldmark's name for each, by the one that the model sees. */
const tools = new Map<string, string>();
/** The sessions that have inherited whatever they are to. */
const settled = new Set<string>();

export const register: Register = (on, options) => {
  on("session.start", async ($, event, next) => {
    try {
      await offerTools($, hurried(await hostOf($, options, next.signal)));
    } catch (error) {
      $.ui.log(`Not ready: ${reason(error)}`);
    }
    return next(event);
  });

  // A branch takes its copy now, before its parent archives more.
  on("turn.start", async ($, event, next) => {
    await hostOf($, options, undefined)
      .then((host) => sessionOf($, hurried(host), event.agentId))
      .catch((error) => $.ui.log(reason(error), { to: "debug" }));
    return next(event);
  });

  on("tool.call", { tool: /^mcp__foldmark-compact__/ }, async ($, event, next) => {
    const { tool, tool_use_id: _, agentId, ...input } = event;
    const name = tools.get(tool);
    if (!name) return next(event);
    try {
      const host = await hostOf($, options, next.signal);
      return { result: await callTool(host, await sessionOf($, host, agentId), name, input) };
    } catch (error) {
      return { deny: reason(error) };
    }
  });

  on("session.compact", async ($, event, next) => {
    // It would pay a model, and archive turns, for a compaction that may never come.
    if (event.trigger === "precompute") return { skip: "foldmark compacts when it is due" };
    try {
      return await compactWith($, await hostOf($, options, next.signal), event);
    } catch (error) {
      if (next.signal.aborted) return { skip: "interrupted" };
      $.ui.log(`Claude Code compacts in its own way this time: ${reason(error)}`);
      return next(event);
    }
  });

  // A record would fill many screens, as if the user had typed it.
  on("ui.render", { component: "UserMessage" }, (_, event, next) => {
    if (event.props.isExpanded || !isRecord(event.props.text)) return next(event);
    return next({ ...event, props: { ...event.props, text: "foldmark's record of earlier turns (ctrl+o shows it)" } });
  });
};

async function compactWith($: Engine, host: Host, event: SessionCompactInput): Promise<SessionCompactResult> {
  const { agentId } = event;
  if (tools.size === 0) await offerTools($, host);
  const sent = await $.session.messages({ as: "api", agentId });
  const turns = turnsOf(event.messages, Array.isArray(sent) ? sent : []);
  const agent = (await $.agent.list()).find(({ id }) => id === agentId);
  const { window, breakdown } = (await $.session.usage({ breakdown: "summary" })).context;
  const model = agent?.model ?? (await $.session.model());

  const compacted = await compact(host, {
    session: await sessionOf($, host, agentId),
    format: "anthropic",
    messages: turns.map(messageOf),
    window: Math.min(agent?.contextWindowSize ?? window, breakdown?.autoCompactThreshold ?? window),
    focus: event.instructions,
    tools: [...tools.keys()],
    ask: (question) => ask($, model, question, host.signal),
  });
  // An automatic compaction must make room somehow.
  if (!compacted && event.trigger === "auto") throw new Error(TOO_SHORT);
  if (!compacted) return { skip: TOO_SHORT };

  const { record, kept, tokensBefore, tokensAfter, notice } = compacted;
  const tail = turns.flatMap((turn, index) => {
    const message = kept.get(index);
    return message ? rowsOf(turn, message) : [];
  });
  $.ui.log(agentId ? `Subagent: ${notice}` : notice);
  return { messages: [{ role: "user", text: record, toolUses: [] }, ...tail], tokensBefore, tokensAfter };
}

async function ask($: Engine, model: string, question: Question, signal: AbortSignal | undefined): Promise<Reply> {
  const reply = await $.model.complete({ model, ...question, timeoutMs: MODEL_MILLISECONDS }, { signal });
  if (!reply.isAnswered) throw new Error(reply.reason === "api-error" ? `API error: ${reply.error}` : reply.reason);
  const { input_tokens, output_tokens } = reply.usage;
  const stop = output_tokens < question.maxTokens ? "complete" : "cut_off";
  return { text: reply.text, stop, usage: [input_tokens, output_tokens] };
}

async function offerTools($: Engine, host: Host): Promise<void> {
  for (const { name, description, inputSchema } of await listTools(host)) {
    const traits = { isDeferred: false, isReadOnly: true, isConcurrencySafe: true } as const;
    tools.set((await $.tool.register({ name, description, inputSchema, ...traits })).tool, name);
  }
}

async function sessionOf($: Engine, host: Host, agentId: string | undefined): Promise<string> {
  const session = ["claude", await $.session.id(), agentId].filter(Boolean).join("-");
  if (!settled.has(session)) {
    const rows = await $.session.messages({ agentId });
    if (!Array.isArray(rows) || rows.length === 0) return session;
    await inherit(host, session, [rows[0]?.text ?? ""]);
    settled.add(session);
  }
  return session;
}

async function hostOf($: Engine, options: PluginOptions, signal: AbortSignal | undefined): Promise<Host> {
  const home = (await $.env.get("HOME")) ?? (await $.env.get("USERPROFILE")) ?? ".";
  return {
    settings: readSettings(options, home),
    signal,
    after: (milliseconds, action) => $.clock.after(milliseconds, action).cancel,
    async start(program, args) {
      const { token } = await $.process.open({ argv: [program, ...args] });
      return {
        async write(whole) {
          for (const text of whole.match(CHUNK) ?? []) await $.process.send({ token, text });
        },
        end: () => $.process.end({ token }),
        read: () => $.process.read({ token }) as Promise<Piece>,
        close: () => $.process.close({ token }),
      };
    },
  };
}
