// What can go wrong. After any error the caller's messages are as they were.

import { native } from "./native.js";

/** The base of foldmark's errors. */
export class FoldmarkError extends Error {
  /** Names the kind. No release changes it. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.name = new.target.name;
    this.code = code;
  }
}

/** An argument, a message or a handle cannot be used. */
export class InputError extends FoldmarkError {}

/** The config, one of its endpoints or the store's URL cannot be used. */
export class ConfigError extends FoldmarkError {}

/** What must stay is over the limit. */
export class CannotFitError extends FoldmarkError {
  /** The smallest limit that would do. */
  declare readonly irreducible: number;
}

/** The summarizer's answer was unusable, and `strict` rules out the model-free record. */
export class RejectedError extends FoldmarkError {}

/** Something else changed the session meanwhile. Call again. */
export class ConflictError extends FoldmarkError {}

/** The store failed, or is damaged. */
export class StoreError extends FoldmarkError {}

const FAMILIES: Record<string, typeof FoldmarkError> = {
  input: InputError,
  config: ConfigError,
  cannot_fit: CannotFitError,
  rejected: RejectedError,
  conflict: ConflictError,
};

/** Throws what the addon threw, in the class of its family if it is one of foldmark's errors. */
export function rethrow(error: unknown): never {
  const { message } = error as Error;
  if (!message.startsWith("{")) throw error;
  const form = JSON.parse(message);
  const thrown = new (FAMILIES[form.family] ?? StoreError)(form.code, form.message);
  throw form.irreducible === null ? thrown : Object.assign(thrown, { irreducible: form.irreducible });
}

/** Runs a call of the addon that does not give a promise. */
export function checked<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    rethrow(error);
  }
}

/** Whether a provider's error says that the request is too long, so that `Session.afterOverflow` can help. */
export function isContextOverflow(error: unknown): boolean {
  return native.isContextOverflow(whatItSays(error, new Set()));
}

/** Clients nest the provider's words in several ways. Other fields are left out, since they may quote the request. */
function whatItSays(error: unknown, seen: Set<unknown>): string {
  if (typeof error === "string") return error;
  if (typeof error !== "object" || error === null || seen.has(error)) return "";
  seen.add(error);
  const fields = ["message", "code", "type", "responseBody", "error", "cause"];
  return fields.map((field) => whatItSays(Reflect.get(error, field), seen)).join("\n");
}
