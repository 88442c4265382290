import { filesAt, LARGEST_FILE, readBytes } from "./workspace.ts";

const MOST_LINES = 200;
const AROUND = 150;

async function* matches(workspace: string, folder: string, query: string, signal: AbortSignal): AsyncGenerator<string> {
  // Plain text, because a pattern of the model's could keep the whole server busy.
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu");
  for await (const { name, size } of filesAt(workspace, folder)) {
    signal.throwIfAborted();
    if (pattern.test(name)) yield `${name} (${size} bytes)`;
    if (!query || size > LARGEST_FILE) continue;
    // A file may be gone by now.
    const data = await readBytes(workspace, name).catch(() => undefined);
    if (!data || data.includes(0)) continue;
    for (const [index, line] of data.toString().split("\n").entries()) {
      const at = line.search(pattern);
      if (at >= 0)
        yield `${name}:${index + 1}: ${line.slice(Math.max(0, at - AROUND), at + query.length + AROUND).trim()}`;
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
