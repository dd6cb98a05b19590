// The addon that src/lib.rs builds. Every string but a key or a method's name is JSON.

import { createRequire } from "node:module";

export interface NativeCompactor {
  with(options: string): NativeCompactor;
  warnings(): string[];
  session(key: string): NativeSession;
  sessions(): Promise<string[]>;
}

export interface NativeSession {
  call(method: string, args: string, body: Uint8Array): Promise<NativeCall>;
  callNow(method: string, args: string): { result: string };
}

export interface NativeCall {
  result: string | null;
  request: string | null;
  resume(answer?: string): Promise<NativeCall>;
}

interface Addon {
  Compactor: { new (options: string): NativeCompactor; open(options: string): Promise<NativeCompactor> };
  isContextOverflow(text: string): boolean;
  runCommand(words: string[]): number;
}

export const native: Addon = createRequire(import.meta.url)(`./foldmark.${process.platform}-${process.arch}.node`);
