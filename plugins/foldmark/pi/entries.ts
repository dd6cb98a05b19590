// pi's context as messages for foldmark, and a compaction's edits as entries of its log.

import type {
  ExtensionContext,
  SessionEntry,
  SessionManager,
  SessionProjection,
} from "@earendil-works/pi-coding-agent";
import { withoutFooter } from "../shared/archive.ts";

type Log = ExtensionContext["sessionManager"];
export type Message = SessionProjection["messages"][number];

export interface Item {
  entry: SessionEntry;
  message: Message;
}

/** Of every compaction on this branch, oldest first. */
export const summariesOf = (log: Log): string[] =>
  log.getBranch().flatMap((entry) => (entry.type === "compaction" ? [entry.summary] : []));

/** What the model sees, apart from the system text, which pi carries over a compaction by itself. */
export function itemsOf(log: Log): Item[] {
  return log
    .buildSessionProjection()
    .entries.flatMap(({ sourceEntry, messages }) =>
      messages.filter(isSent).map((message) => ({ entry: sourceEntry, message: plain(message) })),
    );
}

function isSent(message: Message): boolean {
  if (message.role === "assistant") return message.stopReason !== "error" && message.stopReason !== "aborted";
  return message.role === "bashExecution" ? !message.excludeFromContext : message.role !== "system";
}

const plain = (message: Message): Message =>
  message.role === "compactionSummary" ? { ...message, summary: withoutFooter(message.summary) } : message;

/** pi keeps all from one entry on. Gives that entry's id, and logs an edit for each later one that differs. */
export function keep(log: Log, items: Item[], kept: Map<number, Message>): string {
  // A compaction's result has no field for edits, and pi hands out its log typed as read-only.
  const writable = log as SessionManager;
  const tail = [...items.entries()].filter(([, { entry }]) => entry.type !== "compaction");
  const first = tail.findIndex(([index]) => kept.has(index));
  if (first < 0) return writable.appendCustomEntry("foldmark");

  for (const [index, { entry, message }] of tail.slice(first)) {
    const edited = kept.get(index);
    if (!("content" in message) || JSON.stringify(edited) === JSON.stringify(message)) continue;
    writable.appendContextEdit(entry.id, edited && "content" in edited ? { content: edited.content } : null);
  }
  return (tail[first] as [number, Item])[1].entry.id;
}
