import { distance } from "fastest-levenshtein";
import { type CommandInfo, parseCommand } from "../../core/api/command.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { type Caller, isWidgetGuest } from "../access/rules.ts";
import type { Host } from "../runs/host.ts";
import { AGENT_COMMANDS } from "./agent-commands.ts";
import type { ChatCommand } from "./command.ts";
import { NEW, SESSION_COMMANDS } from "./session-commands.ts";

const HELP: ChatCommand = {
  name: "help",
  description: "List the commands.",
  run(_args, _context, { host, lease }) {
    const lines = commandsFor(host, lease.run.caller).map(({ name, usage, description }) =>
      `- \`/${[name, usage].join(" ").trim()}\` ${description}`.trim(),
    );
    return { text: lines.join("\n") };
  },
};

const BUILT_IN = [HELP, ...SESSION_COMMANDS, ...AGENT_COMMANDS];

/** A command of the project's replaces the built-in one of its name. */
export function commandsFor(host: Host, caller: Caller): ChatCommand[] {
  const kept = BUILT_IN.filter(({ name }) => !host.commands.some((own) => own.name === name));
  const open = [...host.commands, ...kept].filter(({ isOpenTo }) => isOpenTo?.(caller, host) ?? true);
  return isWidgetGuest(caller)
    ? open.filter(({ name }) => host.settings.widget?.guests?.commands?.includes(name))
    : open;
}

export const listCommands = (host: Host, caller: Caller): CommandInfo[] =>
  commandsFor(host, caller).map(({ name, description, usage }) => ({ name, description, usage }));

export interface ReadMessage {
  text: string;
  command?: string;
  /** Set if the message says nothing of what the session is about. */
  isAside?: boolean;
  startsSession?: boolean;
  leavesSession?: boolean;
}

/** Decides what a message that starts with a slash is. Throws if it is a mistyped command. */
export function readMessage(host: Host, caller: Caller, text: string): ReadMessage {
  const isEscaped = text.startsWith("//");
  const parsed = parseCommand(isEscaped ? text.slice(1) : text);
  if (!parsed) return { text };
  const { name, args } = parsed;
  const commands = commandsFor(host, caller);
  if (!commands.length) return { text };
  const command = commands.find((each) => each.name === name);
  // "/tmp is full" is a sentence, and "/reveiw 12" a slip.
  const isSlip = commands.some((each) => distance(each.name, name) <= (name.length > 4 ? 2 : 1));
  if (!command && args && !isSlip) return { text };
  if (isEscaped) return { text: text.slice(1) };
  if (!command) {
    const hint = didYouMean(
      `/${name}`,
      commands.map((each) => `/${each.name}`),
    );
    const message = `There is no command /${name}.${hint} See /help, or start with // to send it as text.`;
    throw new AgentfoldError("unknown-command", message);
  }
  command.check?.(args);
  return {
    text,
    command: name,
    isAside: BUILT_IN.includes(command),
    startsSession: command === NEW,
    leavesSession: command.leavesSession,
  };
}
