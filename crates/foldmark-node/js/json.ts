// JavaScript values as the JSON that the addon takes, and back.

import { isArrayBuffer, isUint8Array } from "node:util/types";
import { InputError } from "./errors.js";

// Bytes are written as base64 and a URL as its text, which is what providers' JSON has. White space that their parsers
// skip follows: a space for each step down this list, and the mark that the Python package also knows bytes by.
const KINDS: { write(value: unknown): string | false; read(text: string): unknown }[] = [
  {
    write: (value) => isUint8Array(value) && !Buffer.isBuffer(value) && Buffer.from(value).toString("base64"),
    read: bytes,
  },
  {
    write: (value) => Buffer.isBuffer(value) && value.toString("base64"),
    read: (text) => Buffer.from(text, "base64"),
  },
  {
    write: (value) => isArrayBuffer(value) && Buffer.from(value).toString("base64"),
    read: (text) => bytes(text).buffer,
  },
  {
    write: (value) => value instanceof URL && value.href,
    read: (text) => URL.canParse(text) && new URL(text),
  },
];
const MARK = "\t\r\t\r\r\t\n";
const WRITTEN_MARK = JSON.stringify(MARK).slice(1);

export function writeMessages(messages: unknown): Uint8Array {
  return Buffer.from(write("invalid_transcript", "the messages are", messages ?? null, marked));
}

/** Named arguments, under the names that Rust has for them. A lone surrogate in one becomes U+FFFD. */
export function writeArguments(named: object): string {
  const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const renamed = Object.entries(named).map(([name, value]) => {
    // JSON has no form for these, so they would count as left out.
    if (typeof value === "function" || (typeof value === "number" && !Number.isFinite(value))) {
      throw new InputError("invalid_argument", `\`${name}\` is ${typeof value === "number" ? value : "a function"}`);
    }
    return [snakeCase(name), value];
  });
  const wellFormed = (json: unknown) => (typeof json === "string" ? json.toWellFormed() : json);
  return write("invalid_argument", "an argument is", Object.fromEntries(renamed), wellFormed);
}

export function read<T>(json: string): T {
  return JSON.parse(json, json.includes(WRITTEN_MARK) ? (_, value) => unmarked(value) : undefined);
}

/** Refuses a number or a string in the place of options, where spreading would let it pass. */
export function optionsOf<T extends object>(options: T | undefined): Partial<T> {
  if (typeof (options ?? {}) === "object") return options ?? {};
  throw new InputError("invalid_argument", `options go in an object, and a ${typeof options} was given`);
}

/** `replace` gets each value as its `toJSON` has it, and as it was `given`. */
function write(
  code: string,
  subject: string,
  value: unknown,
  replace: (json: unknown, given: unknown) => unknown,
): string {
  try {
    return (
      JSON.stringify(value, function (name, json) {
        return replace(json, this[name]);
      }) ?? "null"
    );
  } catch (cause) {
    throw new InputError(code, `${subject} not JSON: ${cause instanceof Error ? cause.message : cause}`);
  }
}

function marked(json: unknown, given: unknown): unknown {
  // Text that ends in the mark gets a second, and so stays text.
  if (typeof given !== "object") return typeof given === "string" && given.endsWith(MARK) ? given + MARK : json;
  for (const [spaces, kind] of KINDS.entries()) {
    const text = kind.write(given);
    if (text !== false) return text + " ".repeat(spaces) + MARK;
  }
  return json;
}

function unmarked(value: unknown): unknown {
  if (typeof value !== "string" || !value.endsWith(MARK)) return value;
  const rest = value.slice(0, -MARK.length);
  const text = rest.trimEnd();
  const revived = rest.endsWith(MARK) ? rest : KINDS[rest.length - text.length]?.read(text);
  // Another program may have stored text that only looks marked.
  return marked(undefined, revived) === value ? revived : value;
}

function bytes(base64: string): Uint8Array {
  return new Uint8Array(Buffer.from(base64, "base64"));
}
