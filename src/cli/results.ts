// A verb's result: as JSON under --json, and otherwise for a person.
import { printJson, printTable, tell } from "./output.ts";
import type { Command } from "./verb.ts";

interface Listing {
  headings: string[];
  rows: string[][];
  ifEmpty: string;
  /** The cursor of the next page. */
  next?: string;
}

export function showOutcome(command: Command, json: unknown, sentence: string): void {
  if (command.has("json")) printJson(json);
  else tell(sentence);
}

export function tellOfNextPage(next: string | undefined): void {
  if (next) tell(`More with --cursor ${next}`);
}

export function showList(command: Command, json: unknown, { headings, rows, ifEmpty, next }: Listing): void {
  if (rows.length && !command.has("json")) printTable([headings, ...rows]);
  else showOutcome(command, json, ifEmpty);
  if (!command.has("json")) tellOfNextPage(next);
}
