import { distance } from "fastest-levenshtein";
import { type CommandInfo, parseCommand, READING_COMMANDS } from "../../core/api/command.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { ReadMessage } from "../../engine/host.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { LoopHost } from "../../runtime/runs/host.ts";
import { originOf } from "../gateways/delivery.ts";
import { isWidgetGuest } from "../widget/guest-owner.ts";
import { AGENT_COMMANDS } from "./agent-commands.ts";
import type { ChatCommand } from "./command.ts";
import { NEW, SESSION_COMMANDS } from "./session-commands.ts";

const helpFor = (own: ChatCommand[]): ChatCommand => ({
  name: "help",
  description: "List the commands.",
  run(_args, _context, { host, run }) {
    const lines = commandsFor(own, host, run.caller).map(({ name, usage, description }) =>
      `- \`/${[name, usage].join(" ").trim()}\` ${description}`.trim(),
    );
    // A gateway carries this one out itself, since it must not wait behind the run that it stops.
    if (originOf(run.caller)) lines.push("- `/stop` Cancel what I am working on.");
    return { text: lines.join("\n") };
  },
});

/** A command of the project's `own` replaces the built-in one of its name. */
export function commandsFor(own: ChatCommand[], host: LoopHost, caller: Caller): ChatCommand[] {
  const builtIn = [helpFor(own), ...SESSION_COMMANDS, ...AGENT_COMMANDS];
  const kept = builtIn.filter(({ name }) => !own.some((each) => each.name === name));
  const open = [...own, ...kept].filter(({ isOpenTo }) => isOpenTo?.(caller, host) ?? true);
  return isWidgetGuest(caller)
    ? open.filter(({ name }) => host.settings.widget?.guests?.commands?.includes(name))
    : open;
}

export const listCommands = (own: ChatCommand[], host: LoopHost, caller: Caller): CommandInfo[] =>
  commandsFor(own, host, caller).map(({ name, description, usage }) => ({ name, description, usage }));

/** Decides what a message that starts with a slash is. Throws if it is a mistyped command. */
export function readMessage(
  own: ChatCommand[],
  host: LoopHost,
  caller: Caller,
  text: string,
  keepsSession?: boolean,
): ReadMessage {
  const isEscaped = text.startsWith("//");
  const parsed = parseCommand(isEscaped ? text.slice(1) : text);
  if (!parsed) return { text };
  const { name, args } = parsed;
  const commands = commandsFor(own, host, caller);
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
  if (command.leavesSession && keepsSession)
    throw invalidRequest(`/${name} does not work here. Start or choose a chat in your app instead.`);
  const isBuiltIn = !own.includes(command);
  return {
    text,
    command: name,
    driver: "command",
    isAside: isBuiltIn,
    onlyReads: isBuiltIn && READING_COMMANDS.includes(name),
    startsSession: command === NEW,
  };
}
