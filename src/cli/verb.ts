import { parseArgs } from "node:util";
import { AgentfoldError } from "../core/errors/error.ts";
import { didYouMean } from "../core/errors/suggest.ts";

export interface Flag {
  /** What stands for the value in the help. A flag without one is a switch. */
  value?: string;
  help: string;
}

export interface Command {
  words: string[];
  /** Every value of each flag, in order. A switch has "". */
  flags: Map<string, string[]>;
  /** The arguments after the verb, as typed. */
  raw: string[];
  flag(name: string): string | undefined;
  has(name: string): boolean;
}

export interface Verb {
  usage: string[];
  about: string;
  flags: Record<string, Flag>;
  /** Set by a verb that learns its other flags only once it runs. */
  takesOtherFlags?: boolean;
  /** For the help, if it is not development. */
  defaultEnvironment?: string;
  /** Resolves to the exit status, or to undefined if the process is to go on. */
  run(command: Command): Promise<number | undefined>;
}

export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3 };

export const JSON_FLAG: Record<string, Flag> = { json: { help: "Print the result as JSON" } };

const environmentFlag = (byDefault: string): Flag => ({
  value: "NAME",
  help: `Default: AGENTFOLD_ENV, then ${byDefault}`,
});

export const COMMON_FLAGS: Record<string, Flag> = {
  project: { value: "DIR", help: "The agent's folder (default: this one)" },
  environment: environmentFlag("development"),
  help: { help: "Show this text" },
};

export const usageError = (message: string): AgentfoldError => new AgentfoldError("usage", message);

export function parseCommand(raw: string[], known: Record<string, Flag>, takesOtherFlags = false): Command {
  const options = Object.fromEntries(
    Object.entries(known).map(([name, { value }]) => [name, { type: value ? "string" : "boolean" } as const]),
  );
  const { tokens } = parseArgs({
    args: raw,
    options: { ...options, help: { type: "boolean", short: "h" } },
    strict: false,
    tokens: true,
  });
  const words: string[] = [];
  const flags = new Map<string, string[]>();
  for (const token of tokens) {
    if (token.kind === "positional") words.push(token.value);
    if (token.kind !== "option" || (takesOtherFlags && !Object.hasOwn(known, token.name))) continue;
    const { name, rawName, value, inlineValue } = token;
    if (!Object.hasOwn(known, name)) {
      const hint = didYouMean(
        rawName,
        Object.keys(known).map((flag) => `--${flag}`),
      );
      throw usageError(`There is no flag ${rawName}.${hint}`);
    }
    const lacksValue = value === undefined || (!inlineValue && value.startsWith("--"));
    if (known[name]?.value ? lacksValue : inlineValue)
      throw usageError(`${rawName} ${known[name]?.value ? "needs a" : "takes no"} value.`);
    flags.set(name, [...(flags.get(name) ?? []), value ?? ""]);
  }
  return { words, flags, raw, flag: (name) => flags.get(name)?.at(-1), has: (name) => flags.has(name) };
}

/** The command's words, which must be exactly those named. A name in brackets may be left out. */
export function expectWords(words: string[], ...names: string[]): string[] {
  const missing = names[words.length];
  if (missing && !missing.startsWith("[")) throw usageError(`${missing} is missing.`);
  if (words.length > names.length)
    throw usageError(`"${words[names.length]}" is not expected here. Put quotes around text with spaces.`);
  return words;
}

export function chooseFrom<Choice>(choices: Record<string, Choice>, name: string, noun: string): Choice {
  if (Object.hasOwn(choices, name)) return choices[name] as Choice;
  throw usageError(`There is no ${noun} "${name}".${didYouMean(name, Object.keys(choices))}`);
}

/** Picks the action that the first word names. With no word, it is "list". */
export function chooseAction<Action>({ words }: Command, actions: Record<string, Action>): [Action, string[]] {
  const [name = "list", ...rest] = words;
  return [chooseFrom(actions, name, "action"), rest];
}

export function helpFor({ usage, about, flags, defaultEnvironment = "development" }: Verb): string {
  const rows = Object.entries({ ...flags, ...COMMON_FLAGS, environment: environmentFlag(defaultEnvironment) }).map(
    ([name, { value = "", help }]) => `  ${`--${name} ${value}`.padEnd(22)} ${help}`,
  );
  return [
    ...usage.map((line, index) => `${index ? "      " : "Usage:"} agentfold ${line}`),
    "",
    about,
    "",
    ...rows,
  ].join("\n");
}
