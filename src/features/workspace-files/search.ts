import { isPacked } from "../../core/documents/document.ts";
import { LIMITS } from "../../core/documents/read-document.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { endBetweenValues, startBetweenValues } from "../../core/text/between-values.ts";
import { fileText } from "./file-text.ts";
import { textPieces } from "./text-pieces.ts";
import { filesAt } from "./workspace.ts";

const MOST_LINES = 200;
const AROUND = 150;
/** A larger text is searched piece by piece. */
const WHOLE_BYTES = 4 * 1024 * 1024;

/** Keeps every character in its place: "İ" would become two. A final sigma counts as any other. */
const folded = (text: string): string => text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");

function around(line: string, at: number, length: number): string {
  const start = at > AROUND ? Math.max(startBetweenValues(line, at - AROUND), at - 2 * AROUND) : 0;
  return line.slice(start, endBetweenValues(line, at + length + AROUND, at + length)).trim();
}

/** The first match of each line, with what stands around it. */
function* linesWith(text: string, wanted: string): Generator<[line: number, text: string]> {
  const searched = folded(text);
  let [line, start] = [1, 0];
  for (let at = searched.indexOf(wanted); at >= 0; ) {
    let end = text.indexOf("\n", start);
    for (; end >= 0 && end < at; end = text.indexOf("\n", start)) [line, start] = [line + 1, end + 1];
    yield [line, around(text.slice(start, end < 0 ? undefined : end), at - start, wanted.length)];
    at = end < 0 ? -1 : searched.indexOf(wanted, end + 1);
  }
}

async function* matchesInPieces(pieces: AsyncIterable<string>, name: string, wanted: string): AsyncGenerator<string> {
  let [linesBefore, lastFound, unfinished] = [0, 0, ""];
  try {
    for await (const piece of pieces) {
      const text = unfinished + piece;
      for (const [line, found] of linesWith(text, wanted)) {
        if (linesBefore + line > lastFound) yield `${name}:${linesBefore + line}: ${found}`;
        lastFound = linesBefore + line;
      }
      for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) linesBefore++;
      // A match may lie across two pieces.
      unfinished = text.slice(Math.max(text.lastIndexOf("\n") + 1, text.length - wanted.length - AROUND));
    }
  } catch (error) {
    if (!isAgentfoldError(error) || error.code !== "binary-file") throw error;
    yield `[${name} was searched only up to line ${linesBefore + 1}, because it goes on with binary data.]`;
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
      const start = size > WHOLE_BYTES ? await fileText(workspace, name, 0, signal) : undefined;
      if (start?.isCut && !isPacked(start.format)) {
        yield* matchesInPieces(textPieces(workspace, name, signal), name, wanted);
        continue;
      }
      const { text, isCut } =
        start?.isCut === false ? start : await fileText(workspace, name, LIMITS.characters, signal);
      for (const [line, found] of linesWith(text, wanted)) yield `${name}:${line}: ${found}`;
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
