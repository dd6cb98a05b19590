// The pi extension.

import type {
  CompactionResult,
  ExtensionContext as Context,
  ExtensionAPI,
  SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import { callTool, inherit, listTools } from "../shared/archive.ts";
import { type Host, hurried, reason } from "../shared/command.ts";
import { compact, MODEL_MILLISECONDS, type Question, type Reply, TOO_SHORT } from "../shared/compact.ts";
import { itemsOf, keep, summariesOf } from "./entries.ts";
import { hostOf } from "./host.ts";

type Notice = { line: string; level: "info" | "warning" };

export default function foldmark(pi: ExtensionAPI): void {
  const tools = new Set<string>();
  const host = (signal?: AbortSignal) => hostOf((pi.getSettings() as { foldmark?: unknown }).foldmark, signal);

  pi.registerEntryRenderer<Notice>("foldmark-notice", ({ data }, _options, theme) => {
    return new Text(theme.fg(data?.level === "warning" ? "warning" : "dim", data?.line ?? ""), 1, 0);
  });

  async function offerTools(lister: Host): Promise<void> {
    for (const { name, description, inputSchema } of await listTools(lister)) {
      tools.add(name);
      pi.registerTool({
        name,
        label: name,
        description,
        parameters: inputSchema,
        async execute(_id, input, signal, _onUpdate, context) {
          const text = await callTool(host(signal), await sessionOf(host(signal), context), name, input);
          return { content: [{ type: "text", text }], details: undefined };
        },
      });
    }
  }

  pi.on("session_start", async (_event, context) => {
    try {
      await offerTools(hurried(host()));
      // A branch takes its copy now, before its parent archives more.
      await sessionOf(hurried(host()), context);
    } catch (error) {
      tell(pi, context, `Not ready: ${reason(error)}`, "warning");
    }
  });

  pi.on("session_before_compact", async (event, context) => {
    try {
      if (tools.size === 0) await offerTools(host(event.signal));
      return { compaction: await compactWith(pi, host(event.signal), [...tools], event, context) };
    } catch (error) {
      if (event.signal.aborted) return { cancel: true };
      tell(pi, context, `pi compacts in its own way this time: ${reason(error)}`, "warning");
      return undefined;
    }
  });
}

async function compactWith(
  pi: ExtensionAPI,
  host: Host,
  tools: string[],
  { preparation, customInstructions, signal }: SessionBeforeCompactEvent,
  context: Context,
): Promise<CompactionResult> {
  const { model, modelRegistry, sessionManager } = context;
  if (!model) throw new Error("no model is selected");

  const ask = async ({ system, prompt, maxTokens }: Question): Promise<Reply> => {
    const { content, stopReason, errorMessage, usage } = await modelRegistry
      .streamSimple(
        model,
        { systemPrompt: system, messages: [{ role: "user", content: prompt, timestamp: Date.now() }] },
        {
          maxTokens: Math.min(maxTokens, model.maxTokens),
          cacheRetention: "none",
          signal: AbortSignal.any([signal, AbortSignal.timeout(MODEL_MILLISECONDS)]),
        },
      )
      .result();
    pi.appendUsage({ kind: "foldmark", provider: model.provider, model: model.id, usage });
    if (stopReason === "error" || stopReason === "aborted") throw new Error(errorMessage ?? stopReason);
    const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
    return { text, stop: stopReason === "stop" ? "complete" : "cut_off", usage: [usage.input, usage.output] };
  };

  const items = itemsOf(sessionManager);
  const compacted = await compact(host, {
    session: await sessionOf(host, context),
    format: "pi",
    messages: items.map(({ message }) => message),
    window: model.contextWindow - preparation.settings.reserveTokens,
    focus: customInstructions,
    tools,
    ask,
  });
  if (!compacted) throw new Error(TOO_SHORT);
  const firstKeptEntryId = keep(sessionManager, items, compacted.kept);
  tell(pi, context, compacted.notice, "info");
  return { summary: compacted.record, firstKeptEntryId, tokensBefore: preparation.tokensBefore };
}

async function sessionOf(host: Host, { sessionManager }: Context): Promise<string> {
  const session = `pi-${sessionManager.getSessionId()}`;
  await inherit(host, session, summariesOf(sessionManager));
  return session;
}

function tell(pi: ExtensionAPI, { mode, hasUI, ui }: Context, news: string, level: Notice["level"]): void {
  const line = `foldmark: ${news}`;
  // The terminal is redrawn from the log after a compaction, which wipes a notification.
  if (mode === "tui") pi.appendEntry<Notice>("foldmark-notice", { line, level });
  else if (hasUI) ui.notify(line, level);
  else console.error(line);
}
