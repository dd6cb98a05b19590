// Runs the foldmark command through whatever the agent offers for that.

import type { Settings } from "./settings.ts";

export type Piece = { stream: "stdout" | "stderr"; text: string } | { exit: { code: number | null } };

export interface Child {
  write(text: string): Promise<unknown>;
  end(): Promise<unknown>;
  read(): Promise<Piece>;
  /** Kills it, if it still runs. */
  close(): Promise<unknown>;
}

export interface Host {
  settings: Settings;
  /** Aborts when the user interrupts. */
  signal: AbortSignal | undefined;
  start(program: string, args: string[]): Promise<Child>;
  /** Returns a function that cancels the timer. */
  after(milliseconds: number, action: () => void): () => void;
}

export class Failure extends Error {
  readonly status: number | null;

  constructor(status: number | null, stderr: string) {
    const said = stderr.split("\n").filter((line) => line.trim());
    const cause = said.find((line) => /^(foldmark|error): /.test(line)) ?? said.at(-1);
    super(cause?.replace(/^(foldmark|error): /, "") ?? `foldmark ended with status ${status}`);
    this.status = status;
  }
}

/** For work that holds up the start of a session or a turn, and is tried again when it is needed. */
export const hurried = (host: Host): Host => ({
  ...host,
  settings: { ...host.settings, timeout: Math.min(host.settings.timeout, 5) },
});

export const reason = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Gives the output. With `answer`, each line of it may be a question, whose answer is sent as a line in its turn. */
export async function run(
  host: Host,
  [command, ...args]: [string[], ...string[]],
  input = "",
  answer?: (line: string) => Promise<string | undefined>,
): Promise<string> {
  const child = await host.start("foldmark", [...command, `--store=${host.settings.store}`, ...args]).catch((error) => {
    throw new Error(`cannot start foldmark; is it installed and on the PATH? (${reason(error)})`);
  });
  // A command that stops reading has failed, and its status and last words say why.
  const send = (sent: Promise<unknown>) => patiently(host, sent.catch(reason));
  const output = { stdout: "", stderr: "" };
  try {
    if (input) await send(child.write(`${input}\n`));
    if (!answer) await send(child.end());
    for (;;) {
      const piece = await patiently(host, child.read());
      if ("exit" in piece) {
        if (piece.exit.code !== 0) throw new Failure(piece.exit.code, output.stderr);
        return output.stdout;
      }
      output[piece.stream] += piece.text;
      const answered = piece.stream === "stdout" && piece.text.endsWith("\n") && (await answer?.(output.stdout));
      if (answered) {
        output.stdout = "";
        await send(child.write(`${answered}\n`));
      }
    }
  } finally {
    await child.close().catch(reason);
  }
}

/** Waits for `work`, until the timeout or an interruption. */
function patiently<T>({ settings, signal, after }: Host, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (why: string) => {
      forget();
      reject(new Error(why));
    };
    const interrupt = () => stop("interrupted");
    const cancel = after(settings.timeout * 1000, () => stop(`foldmark did not answer within ${settings.timeout} s`));
    const forget = () => {
      cancel();
      signal?.removeEventListener("abort", interrupt);
    };
    signal?.addEventListener("abort", interrupt);
    work.then(resolve, reject).finally(forget);
    if (signal?.aborted) interrupt();
  });
}
