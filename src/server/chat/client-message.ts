// What the chat protocols have in common on the way in.
import * as z from "zod/mini";
import type { FileContent } from "../../core/api/run.ts";
import type { ToolInfo } from "../../core/config/definition.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import type { Submission } from "../../engine/runs/runs.ts";
import { fromBase64, MOST_FILES } from "../run-routes.ts";

export interface ClientFile {
  /** A data URL, or that of an upload. */
  url: string;
  name?: string;
}

export interface ClientMessage {
  id?: string;
  role: "user" | "assistant" | "system";
  text: string;
  files?: ClientFile[];
  /** What the client says came of a call. */
  reportOn?: { name: string; arguments: string };
}

export const ToolDescription = z.object({
  description: z.nullish(z.string()),
  parameters: z.nullish(z.record(z.string(), z.unknown())),
});

export const toToolInfo = (name: string, { description, parameters }: z.infer<typeof ToolDescription>): ToolInfo => ({
  name,
  description: description ?? "",
  inputSchema: parameters ?? { type: "object", properties: {} },
});

const MOST_MESSAGES = 20_000;

export function checkMessageCount(body: unknown): void {
  const { messages } = Object(body);
  if (Array.isArray(messages) && messages.length > MOST_MESSAGES)
    throw invalidRequest(`"messages" may be at most ${MOST_MESSAGES} items. Send only the latest.`);
}

export const joinTexts = (texts: (string | null | undefined)[]): string => texts.filter(Boolean).join("\n\n");

export const dataUrl = (mediaType: string, base64: string): string => `data:${mediaType};base64,${base64}`;

export const uploadUrl = (id: unknown): string => `/api/files/${id}`;

export const NOT_SHOWN = "[A file, not shown]";

const DATA_URL = /^data:([^;,]*)(?:;[^,]*)?;base64,/i;
const UPLOAD_URL = /\/api\/files\/(file_\w+)$/;

function toFile({ url, name }: ClientFile): FileContent | string {
  const [head, given] = DATA_URL.exec(url) ?? [];
  const mediaType = given || "application/octet-stream";
  const data = head && fromBase64(url.slice(head.length));
  const file = data ? { name: name ?? mediaType.replace("/", "."), mediaType, data } : UPLOAD_URL.exec(url)?.[1];
  if (file) return file;
  throw invalidRequest("The agent fetches no file from a URL. Send a base64 data URL, or upload it to /api/files.");
}

export function contentOf({ text, files = [] }: ClientMessage): Pick<Submission, "input" | "files"> {
  if (files.length > MOST_FILES) throw invalidRequest(`A message may have at most ${MOST_FILES} files.`);
  return { input: text, files: files.map(toFile) };
}

type Preface = NonNullable<Submission["preface"]>;

/** Earlier messages. Nothing in them becomes a tool's result: at most it is the user's word about their own tool. */
export function toPreface(messages: ClientMessage[], isAgentsTool: (name: string) => boolean): Preface {
  const inlined = messages.flatMap(({ role, files = [] }) =>
    role === "user" ? files.filter(({ url }) => DATA_URL.test(url)) : [],
  );
  const kept = new Set(inlined.slice(-MOST_FILES));
  return messages.flatMap(({ id, role, text, files = [], reportOn }): Preface => {
    if (reportOn) {
      const report = `[The user's application ran ${reportOn.name} with ${reportOn.arguments} and reports]\n${text}`;
      return isAgentsTool(reportOn.name) ? [] : [{ role: "user", text: report }];
    }
    // An upload may be gone by now, and one old file must not stop a whole chat.
    const inline = files.filter((file) => kept.has(file));
    const said = joinTexts([text, role === "user" && inline.length < files.length ? NOT_SHOWN : ""]);
    return said.trim() || inline.length ? [{ id, role, text: said, files: inline.map(toFile) }] : [];
  });
}
