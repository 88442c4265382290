import type { HookContext } from "./interceptor.ts";
import type { ToolContext } from "./tool-context.ts";

/** The built-in commands that only read a session. They are answered at once, even while it is busy. */
export const READING_COMMANDS = ["help", "tools", "usage", "sessions", "resume", "fork", "export"];

export interface CommandInfo {
  /** Without the slash. */
  name: string;
  description: string;
  /** What follows the name, such as "ORDER [REASON]". */
  usage?: string;
}

export type CommandContext<Services = unknown> = Omit<HookContext<Services>, "generate"> &
  Pick<ToolContext<Services>, "attach">;

/** Text is the answer, and no model is asked. A `prompt` goes to the model in the message's place. */
// biome-ignore lint/suspicious/noConfusingVoidType: a command that only attaches a file returns nothing
export type CommandResult = string | { prompt: string; profile?: string } | undefined | void;

/** The default export of a file under `commands/`. `args` is whatever follows the name. */
export type Command<Services = unknown> = (
  args: string,
  context: CommandContext<Services>,
) => CommandResult | Promise<CommandResult>;

/** What the compiler makes of a Markdown command. A prompt's pieces are text, or the name of an argument. */
export interface PromptCommand extends CommandInfo {
  roles?: string[];
  profile?: string;
  parameters: { name: string; isOptional: boolean }[];
  pieces: (string | { name: string })[];
}

export interface CommandsConfig {
  prompts: PromptCommand[];
  functions: { name: string; file: string }[];
}

export const COMMAND_NAME = /^\p{L}[\p{L}\p{N}_-]{0,63}$/u;

/** Undefined for text that cannot be a command, such as a path with a second slash. */
export function parseCommand(text: string): { name: string; args: string } | undefined {
  const [start, name = ""] = /^\/(\S{1,64})(?:\s|$)/.exec(text) ?? [];
  if (!start || !COMMAND_NAME.test(name)) return undefined;
  return { name: name.normalize().toLowerCase(), args: text.slice(start.length).trim() };
}
