export interface Settings {
  summarizer: boolean;
  store: string;
  /** How many seconds foldmark may stay silent. */
  timeout: number;
}

const DEFAULTS: Settings = { summarizer: true, store: "~/.foldmark", timeout: 60 };
const DAY = 86_400;

/** A mistyped setting is refused: read as its default, it could spend money that the user meant to save. */
export function readSettings(given: unknown, home: string): Settings {
  if (typeof given !== "object") throw new Error("the settings must be an object");
  for (const [key, value] of Object.entries(given ?? {})) {
    if (!Object.hasOwn(DEFAULTS, key)) throw new Error(`there is no setting "${key}"`);
    const kind = typeof DEFAULTS[key as keyof Settings];
    if (typeof value !== kind) throw new Error(`the setting "${key}" must be a ${kind}`);
  }
  const { summarizer, store, timeout } = { ...DEFAULTS, ...given };
  if (timeout <= 0 || timeout > DAY) throw new Error(`the setting "timeout" must be above 0 and at most ${DAY}`);
  return { summarizer, store: (store || DEFAULTS.store).replace(/^~(?=$|[/\\])/, () => home), timeout };
}
