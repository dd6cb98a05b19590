import { type Host, namesOf, requireFunctions } from "./calls.js";
import { checked, rethrow } from "./errors.js";
import { optionsOf, writeArguments } from "./json.js";
import { type NativeCompactor, native } from "./native.js";
import { Session } from "./session.js";
import type { CompactorOptions } from "./types.js";

/** A store, and the settings for compacting into it. */
export class Compactor {
  readonly #host: Host;

  /**
   * @param store A folder, which is made when first written to; a `postgres://` URL, for which `Compactor.open` is
   * better; or `null` for memory. By default `.foldmark`.
   */
  constructor(store?: string | null, options?: CompactorOptions);
  /** @internal */
  constructor(store: string | null, options: CompactorOptions | undefined, opened: NativeCompactor);
  constructor(store: string | null = DEFAULT_STORE, options?: CompactorOptions, opened?: NativeCompactor) {
    const [json, kept] = split(store, options);
    this.#host = { ...kept, native: opened ?? checked(() => new native.Compactor(json)) };
    for (const warning of this.#host.native.warnings()) this.#host.onWarning(warning);
  }

  /** As the constructor, but the event loop does not wait for a database to answer. */
  static async open(store: string | null = DEFAULT_STORE, options?: CompactorOptions): Promise<Compactor> {
    const [json] = split(store, options);
    return new Compactor(store, options, await native.Compactor.open(json).catch(rethrow));
  }

  /** The session with this key, which is any string. Nothing is read or written yet. */
  session(key: string): Session {
    return new Session(this.#host, key);
  }

  /** The keys of the sessions in the store. */
  sessions(): Promise<string[]> {
    return this.#host.native.sessions().catch(rethrow);
  }
}

const DEFAULT_STORE = ".foldmark";

/** The options that Rust takes, and those that stay here. */
function split(store: string | null, options: CompactorOptions | undefined): [string, Omit<Host, "native">] {
  const { summarizer, verifier, selector, onCompaction, onWarning, ...plain } = optionsOf(options);
  const models = { summarizer, verifier, selector };
  requireFunctions({ onCompaction, onWarning });
  const emitWarning = (warning: string) => process.emitWarning(warning, "FoldmarkWarning");
  return [
    writeArguments({ store, ...plain, ...namesOf(models) }),
    { models, onCompaction, onWarning: onWarning ?? emitWarning },
  ];
}
