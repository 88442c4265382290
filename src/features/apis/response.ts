// From a response to a call's result. `compiler/conventions/apis/result.ts` describes the same forms.
import { isUtf8 } from "node:buffer";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { isJsonType, isReadOnly, isTextType, type Operation } from "../../core/config/api-config.ts";
import { textOfParts } from "../../core/documents/document.ts";
import { readDocument } from "../../core/documents/read-document.ts";
import { readJson, withLongNumbersQuoted } from "../../core/json/exact-json.ts";
import { shorten } from "../../core/text/shorten.ts";
import { reasonOf } from "../../loading/remote/failures.ts";
import { LARGEST_FILE } from "../workspace-files/workspace.ts";
import { saveDownload } from "./download.ts";
import { waitAskedBy } from "./send.ts";

export interface Reading {
  context: ToolContext;
  mask(text: string): string;
  /** Of text and JSON. */
  mostBytes: number;
  /** The variables that should hold a credential, and do not. */
  unset?: string[];
}

const LONGEST_ERROR = 8000;

/** Stops at the limit, which counts unpacked bytes, because a small response can unpack to any size. */
async function bytesOf({ body }: Response, mostBytes: number): Promise<Buffer> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of body ?? []) {
    pieces.push(piece);
    size += piece.length;
    if (size > mostBytes) break;
  }
  return Buffer.concat(pieces);
}

/** UTF-8 needs no reader. */
async function decoded(bytes: Buffer, mediaType: string): Promise<string> {
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  return textOfParts((await readDocument({ name: "", bytes, mediaType }, { asWritten: ["csv", "html"] })).parts);
}

async function failureOf(response: Response, said: string, { mask, unset = [] }: Reading): Promise<Error> {
  const bytes = await bytesOf(response, 8 * LONGEST_ERROR).catch(() => Buffer.alloc(0));
  const text = await decoded(bytes, response.headers.get("content-type") ?? "").catch(() => "");
  const body = shorten(mask(text.trim()), LONGEST_ERROR);
  const wait = waitAskedBy(response);
  const advice = wait === undefined ? "" : ` and asks to wait ${Math.ceil(wait / 1000)} s`;
  const lacking = response.status === 401 || response.status === 403 ? unset : [];
  const causes = lacking.map((name) => `\n${name} is not set. Add it to .env or to the environment.`).join("");
  return new Error(`${said}${advice}${body ? `: ${body}` : "."}${causes}`);
}

function jsonOrText(text: string): unknown {
  const exact = readJson(text);
  const { value, problem } = exact.problem ? readJson(withLongNumbersQuoted(text)) : exact;
  return problem ? text : value;
}

export async function readResponse(response: Response, operation: Operation, reading: Reading): Promise<unknown> {
  const { status, statusText, headers } = response;
  const said = `The API answered ${`${status} ${statusText}`.trim()}`;
  if (status >= 400) throw await failureOf(response, said, reading);
  if (operation.method === "HEAD")
    return { status, headers: Object.fromEntries([...headers].filter(([name]) => name !== "set-cookie")) };

  const contentType = headers.get("content-type") ?? "";
  const isJson = isJsonType(contentType);
  // Some frameworks call every JSON response an attachment.
  const isAttached = /^attachment/i.test(headers.get("content-disposition") ?? "");
  const isFile = !isJson && (isAttached || !(isTextType(contentType) || !contentType));
  const [mostBytes, limit] = isFile ? [LARGEST_FILE, ""] : [reading.mostBytes, " (limits.resultBytes)"];
  // Or the model would make the change again.
  const unread = (why: string): Error =>
    new Error(`${said}${isReadOnly(operation.method) ? "" : ", so the call took effect"}, but its response ${why}.`);
  const bytes = await bytesOf(response, mostBytes).catch((error: unknown) => {
    throw unread(`broke off: ${reasonOf(error)}`);
  });
  if (bytes.length > mostBytes) throw unread(`has more than ${mostBytes} bytes${limit}`);
  if (!bytes.length) return { status, location: headers.get("location") ?? undefined };
  if (isFile || (!contentType && !isUtf8(bytes))) return saveDownload(bytes, response, operation.name, reading);
  const text = await decoded(bytes, contentType).catch(() => undefined);
  if (text === undefined) return saveDownload(bytes, response, operation.name, reading);
  // Servers often leave out the type of JSON, or call it text.
  const mayBeJson = isJson || (/json/.test(operation.accept ?? "json") && /^\s*[{[]/.test(text));
  return mayBeJson ? jsonOrText(text) : text;
}
