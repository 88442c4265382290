import type { SessionStream } from "../core/api/session-stream.ts";
import { jsonPieces, type Texts } from "../core/json/json-pieces.ts";
import { escaped, fenced } from "../core/text/markdown.ts";

export const EXPORTS = {
  json: {
    extension: "json",
    mediaType: "application/json",
    write: (session: SessionStream) => jsonPieces(session, "  "),
  },
  markdown: { extension: "md", mediaType: "text/markdown; charset=utf-8", write: toMarkdown },
};

async function* toMarkdown({ title, id, messages, runs }: SessionStream): Texts {
  const section = (text: string): string => `\n${text}\n`;
  yield `# ${escaped(title || id)}\n`;
  for await (const { role, author, at, text, files, toolCalls, ending } of messages) {
    const speaker = author?.type === "staff" ? `${escaped(author.name)} (staff)` : role === "user" ? "User" : "Agent";
    yield section(`## ${speaker}, ${at}`);
    if (text) yield section(fenced(text, "text"));
    for (const { id: _id, name, status, ...details } of toolCalls) {
      yield section(`Called ${escaped(name)} (${status})`);
      if (Object.values(details).some((value) => value != null))
        yield section(fenced(JSON.stringify(details, null, 2), "json"));
    }
    for (const { name, size } of files) yield section(`File: ${escaped(name)}, ${size} bytes`);
    if (ending) yield section(`**This turn ${ending === "failed" ? "failed" : "was stopped"} here.**`);
  }
  for await (const { status } of runs)
    if (status === "running" || status === "waiting") yield section(`**The last turn is still ${status}.**`);
}
