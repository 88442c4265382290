import { parseChunk } from "./transport.ts";

const KEY = '"content"';
const AROUND_TEXT = /^(.{0,2000}?"content": ?)"(?:[^"\\]|\\.){0,200}"(.+)$/;
/** Some providers pad each chunk with random text, and then the search for a pattern is only a cost. */
const MOST_MISSES = 4;

interface WithContent {
  choices?: { delta?: { content?: unknown } | null }[];
}

function stringIn(json: string): string | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === "string" ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Parses the chunks of one chat completion. Most differ from the one before only in their text, and then only that is
 * parsed. What it returns holds until the next call.
 */
export function chunkParser<Chunk extends WithContent>(): (data: string) => Chunk {
  let last: { before: string; after: string; chunk: Chunk; delta: { content?: unknown } } | undefined;
  let misses = 0;
  return (data) => {
    // Comparing slices is quicker than `startsWith`.
    if (last && data.slice(0, last.before.length) === last.before && data.slice(-last.after.length) === last.after) {
      const text = stringIn(data.slice(last.before.length, -last.after.length));
      if (text !== undefined) {
        last.delta.content = text;
        misses = 0;
        return last.chunk;
      }
    }
    const chunk = parseChunk<Chunk>(data);
    const delta = chunk.choices?.[0]?.delta;
    if (typeof delta?.content !== "string" || !delta.content || misses++ >= MOST_MISSES) return chunk;
    const { 1: before, 2: after } = AROUND_TEXT.exec(data) ?? [];
    // With the key twice in a chunk, this might be the wrong one.
    if (before && after && data.indexOf(KEY) === data.lastIndexOf(KEY)) last = { before, after, chunk, delta };
    return chunk;
  };
}
