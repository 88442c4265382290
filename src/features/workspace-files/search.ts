import { isAgentfoldError } from "../../core/errors/error.ts";
import { fileText } from "./file-text.ts";
import { filesAt, LARGEST_FILE } from "./workspace.ts";

const MOST_LINES = 200;
const AROUND = 150;

/** Keeps every character in its place: "İ" would become two. A final sigma counts as any other. */
const folded = (text: string): string => text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");

/** The first match of each line, with what stands around it. */
function* linesWith(text: string, wanted: string): Generator<string> {
  const searched = folded(text);
  let [line, start] = [1, 0];
  for (let at = searched.indexOf(wanted); at >= 0; ) {
    let end = text.indexOf("\n", start);
    for (; end >= 0 && end < at; end = text.indexOf("\n", start)) [line, start] = [line + 1, end + 1];
    const stop = Math.min(end < 0 ? text.length : end, at + wanted.length + AROUND);
    yield `${line}: ${text.slice(Math.max(start, at - AROUND), stop).trim()}`;
    at = end < 0 ? -1 : searched.indexOf(wanted, end + 1);
  }
}

async function* matches(workspace: string, folder: string, query: string, signal: AbortSignal): AsyncGenerator<string> {
  // Plain text, because a pattern of the model's could keep the whole server busy.
  const wanted = folded(query);
  for await (const { name, size } of filesAt(workspace, folder)) {
    signal.throwIfAborted();
    if (folded(name).includes(wanted)) yield `${name} (${size} bytes)`;
    if (!query) continue;
    try {
      const { text, isCut } = await fileText(workspace, name, size > LARGEST_FILE ? 0 : LARGEST_FILE, signal);
      for (const line of linesWith(text, wanted)) yield `${name}:${line}`;
      if (isCut) yield `[Only the first ${text.length} characters of ${name} were searched.]`;
    } catch (error) {
      signal.throwIfAborted();
      // Any other file is gone by now, or has no text.
      if (isAgentfoldError(error) && error.code !== "binary-file") yield `[${name} was not searched. ${error.message}]`;
    }
  }
}

export async function searchFiles(...search: Parameters<typeof matches>): Promise<string> {
  const lines: string[] = [];
  for await (const line of matches(...search)) {
    if (lines.length === MOST_LINES) return `${lines.join("\n")}\n[There are more. Narrow the query or the path.]`;
    lines.push(line);
  }
  return lines.join("\n") || "Nothing was found.";
}
