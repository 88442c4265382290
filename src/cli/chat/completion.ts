import fs from "node:fs/promises";
import type { AutocompleteItem, AutocompleteProvider } from "@earendil-works/pi-tui";
import type { CommandInfo } from "../../core/api/command.ts";
import { printable } from "../../core/text/terminal.ts";
import { type Chat, recentSessions } from "./chat.ts";
import { resolvePath } from "./local-commands.ts";
import { oneLine } from "./style.ts";

const item = (value: string, description = "", label = value): AutocompleteItem => ({
  value,
  label: oneLine(label),
  description: oneLine(description) || undefined,
});

async function paths(folder: string, typed: string): Promise<AutocompleteItem[]> {
  const parent = typed.slice(0, typed.lastIndexOf("/") + 1);
  const entries = await fs.readdir(resolvePath(folder, parent), { withFileTypes: true });
  return entries
    .filter(({ name }) => !name.startsWith(".") || typed[parent.length] === ".")
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""))
    .map((name) => item(parent + name, "", name));
}

const ARGUMENTS: Record<string, (chat: Chat, typed: string) => Promise<AutocompleteItem[]>> = {
  attach: ({ folder }, typed) => paths(folder, typed),
  save: async ({ received }) => received.map(({ name }) => item(name)),
  model: async ({ client }) =>
    (await client.profiles()).map(({ name, model, description }) => item(name, description ?? model)),
  resume: async (chat) =>
    (await recentSessions(chat.client, 20))
      .filter(({ id }) => id !== chat.sessionId)
      .map(({ id, title, updatedAt }) => item(id, new Date(updatedAt).toLocaleString(), title)),
};

/** Completes a command's name, and the argument of those that take one of a known few. */
export function completion(chat: Chat, commands: CommandInfo[]): AutocompleteProvider {
  const names = commands.map(({ name, usage, description }) =>
    item(`/${name} `, description, `/${name} ${usage ?? ""}`),
  );
  return {
    async getSuggestions(lines, row, column) {
      const typed = lines[0] ?? "";
      const [, name, argument] = /^\/([\w-]*)(?: +(.*))?$/.exec(typed) ?? [];
      if (name === undefined || row || lines.length > 1 || column < typed.length) return null;
      const prefix = argument ?? typed;
      const complete = Object.hasOwn(ARGUMENTS, name) ? ARGUMENTS[name] : undefined;
      const all = argument === undefined ? names : ((await complete?.(chat, argument).catch(() => [])) ?? []);
      const begins = (text: string): boolean => text.toLowerCase().startsWith(prefix.toLowerCase());
      const items = all.filter(({ value, label }) => printable(value) === value && (begins(value) || begins(label)));
      // With nothing left to complete, Enter is for sending.
      if (!items.length || (argument && items.some(({ value }) => value === argument && !value.endsWith("/"))))
        return null;
      return {
        prefix,
        items: items.sort((a, b) => Number(b.value === `${prefix} `) - Number(a.value === `${prefix} `)),
      };
    },
    applyCompletion([line = ""], _row, column, { value }, prefix) {
      const text = line.slice(0, column - prefix.length) + value;
      return { lines: [text], cursorLine: 0, cursorCol: text.length };
    },
  };
}
