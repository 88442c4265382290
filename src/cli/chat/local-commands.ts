import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { type CommandInfo, parseCommand } from "../../core/api/command.ts";
import type { RunResult } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { readFiles } from "../files.ts";
import type { Chat } from "./chat.ts";

/** These concern this machine, so they never reach the agent. */
export const LOCAL_COMMANDS: CommandInfo[] = [
  { name: "attach", usage: "[PATH]", description: "Add a file to your next message. With no path, drop them all." },
  { name: "save", usage: "[NAME]", description: "Save a file that the agent attached." },
  { name: "exit", description: "Leave the chat." },
];

/** These answer by themselves, so a file that was meant for the model waits for the next message. */
const LEAVE_ATTACHMENTS = ["help", "new", "sessions", "resume", "fork", "export", "tools", "model", "compact", "usage"];

/** A path as it is typed, or as a terminal writes it for a file that is dropped on it. */
export function resolvePath(folder: string, typed: string): string {
  const resolve = (text: string): string => path.resolve(folder, text.replace(/^~(?=$|[/\\])/, os.homedir()));
  const unquoted = /^(["']).*\1$/.test(typed) ? typed.slice(1, -1) : typed.replace(/\\([^\w])/g, "$1");
  return fs.existsSync(resolve(typed)) ? resolve(typed) : resolve(unquoted);
}

async function attach(chat: Chat, typed: string): Promise<void> {
  if (!typed) chat.attachments = [];
  else chat.attachments.push(...(await readFiles([resolvePath(chat.folder, typed)])));
  const names = chat.attachments.map(({ name }) => name).join(", ");
  chat.display.note(
    names ? `Goes with your next message: ${names}` : "No file is attached. Add one with /attach PATH.",
  );
}

async function save(chat: Chat, name: string): Promise<void> {
  const file = chat.received.findLast((each) => !name || each.name === name);
  if (file) return chat.save(file);
  const names = chat.received.map((each) => each.name);
  const which = name ? `named "${name}"` : "in this session";
  throw new AgentfoldError("not-found", `The agent has attached no file ${which}.${didYouMean(name, names)}`);
}

/** A terminal has shown the answer by now. Plain lines show it next, as Markdown, so there the list goes on. */
function withLocalHelp({ display }: Chat, result: RunResult): RunResult {
  const lines = LOCAL_COMMANDS.map(({ name, usage, description }) => {
    const call = `/${[name, usage].join(" ").trim()}`;
    return display.ask ? call.padEnd(16) + description : `- \`${call}\` ${description}`;
  });
  if (!display.ask) return { ...result, output: [result.output, ...lines].join("\n") };
  display.note(["In this terminal:", ...lines].join("\n"));
  return result;
}

/** Carries out what the person entered. */
export async function enter(chat: Chat, text: string): Promise<RunResult | "exit" | undefined> {
  const { name = "", args = "" } = parseCommand(text) ?? {};
  if (name === "exit" || name === "quit") return "exit";
  if (name === "attach" || name === "save") return void (await (name === "save" ? save : attach)(chat, args));
  // Otherwise --profile would overrule the choice.
  if (name === "model" && args) chat.profile = undefined;
  const result = await chat.send(text, !LEAVE_ATTACHMENTS.includes(name));
  return name === "help" && result ? withLocalHelp(chat, result) : result;
}
