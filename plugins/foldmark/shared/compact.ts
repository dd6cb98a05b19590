// One compaction, for any agent.

import { withFooter } from "./archive.ts";
import { type Host, reason, run } from "./command.ts";

export interface Question {
  system: string;
  prompt: string;
  maxTokens: number;
}

export interface Reply {
  text: string;
  stop: "complete" | "cut_off";
  usage: [input: number, output: number];
}

export interface Job<Message> {
  session: string;
  format: "anthropic" | "pi";
  messages: Message[];
  /** The size at which the agent compacts by itself. */
  window: number;
  focus: string | undefined;
  /** The recall tools, as the agent sees them. */
  tools: string[];
  /** Asks the agent's own model. */
  ask(question: Question): Promise<Reply>;
}

export interface Compacted<Message> {
  record: string;
  /** The messages that stay, as edited, by their index in the job. */
  kept: Map<number, Message>;
  tokensBefore: number;
  tokensAfter: number;
  /** The line for the user. */
  notice: string;
}

interface Result<Message> {
  transcript: Message[];
  edit: { record: string | null; kept: { index: number }[] };
  report: { tokens_before: number; tokens_after: number; model: { rejection: unknown } | null };
}

export const MODEL_MILLISECONDS = 300_000;
export const TOO_SHORT = "the conversation is too short to compact";
const BUDGET = { least: 4_000, most: 60_000 };
const LARGEST_QUESTION = 200_000;

/** `undefined` if the conversation is too short. */
export async function compact<Message>(host: Host, job: Job<Message>): Promise<Compacted<Message> | undefined> {
  const input = JSON.stringify(job.messages);
  const fold = async (flags: string[], answer?: (line: string) => Promise<string | undefined>) => {
    // An archive that was deleted must not cost the conversation its record.
    const always = ["-", "--json", "--carry-unknown-records", `--format=${job.format}`, `--session=${job.session}`];
    return JSON.parse(await run(host, [["compact"], ...always, ...flags], input, answer)) as Result<Message>;
  };

  const tokensBefore = (await fold(["--preview", `--budget=${2 ** 31}`])).report.tokens_before;
  const share = Math.min(job.window / 5, tokensBefore / 2, BUDGET.most);
  const budget = Math.round(Math.max(share, Math.min(BUDGET.least, job.window / 2)));
  if (tokensBefore <= budget) return undefined;

  let trouble = "its answer was unusable";
  const answer = async (line: string) => {
    const { purpose, instructions, schema: _, max_tokens, ...data } = JSON.parse(line);
    if (!purpose) return undefined;
    try {
      // Some models cannot be kept from thinking, and do so within the same cap.
      const reply = await job.ask({ system: instructions, prompt: JSON.stringify(data), maxTokens: max_tokens * 2 });
      return JSON.stringify({ reply });
    } catch (error) {
      host.signal?.throwIfAborted();
      trouble = reason(error).replace(/\s+/g, " ");
      return JSON.stringify({ error: { message: trouble } });
    }
  };
  const asking = [
    "--summarizer-stdio",
    `--summarizer-input=${Math.round(Math.min(job.window / 2, LARGEST_QUESTION))}`,
    ...(job.focus ? [`--focus=${job.focus}`] : []),
  ];
  const size = `--budget=${budget}`;
  const { transcript, edit, report } = await (host.settings.summarizer
    ? fold([size, ...asking], answer)
    : fold([size]));
  if (edit.record === null) throw new Error("foldmark wrote no record");

  const tail = transcript.slice(transcript.length - edit.kept.length);
  const sizes = [tokensBefore, report.tokens_after].map((tokens) => tokens.toLocaleString("en-US")).join(" → ");
  const caveat = report.model?.rejection ? `, without the summarizer (${trouble})` : "";
  const inspect = ["foldmark", "inspect", "--store", host.settings.store, "--session", job.session];
  return {
    record: withFooter(edit.record, job.session, job.tools),
    kept: new Map(edit.kept.map(({ index }, at) => [index, tail[at] as Message])),
    tokensBefore,
    tokensAfter: report.tokens_after,
    notice: `${sizes} tokens${caveat}. To inspect: ${inspect.map(quoted).join(" ")}`,
  };
}

const quoted = (word: string): string => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
