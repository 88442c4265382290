import { NOT_JSON, readJson } from "../../core/json/exact-json.ts";
import { NOT_UTF8, readJsonBytes } from "../../core/json/json-bytes.ts";
import { excessIn, SHORT_JSON } from "../../core/json/json-excess.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { END_BYTES, idIn } from "./lines.ts";

export type Id = string | number;
export type Fields = Record<string, unknown>;

/** A request has a method and an id, a notification only a method, and a response only an id. */
export interface Message {
  id?: Id | null;
  method?: string;
  params?: Fields;
  result?: unknown;
  error?: { code: number; message: string; data?: unknown };
}

export const CODES = {
  parse: -32700,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  internal: -32603,
  refused: -32000,
  legacyUnknownResource: -32002,
  headerMismatch: -32020,
  unknownVersion: -32022,
};

export class RpcError extends Error {
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

export const invalidParams = (message: string): RpcError => new RpcError(CODES.invalidParams, message);

export const isId = (id: unknown): id is Id => typeof id === "string" || Number.isSafeInteger(id);

export const failure = (id: unknown, { code, message, data }: RpcError): Message => ({
  id: isId(id) ? id : null,
  error: { code, message, data },
});

const onWire = ({ id, method, params, result, error }: Message): object => ({
  jsonrpc: "2.0",
  id,
  method,
  params,
  result,
  error,
});

export const encode = (said: Message | Message[]): string =>
  JSON.stringify(Array.isArray(said) ? said.map(onWire) : onWire(said));

/** A message, or the response that refuses it. */
export type Decoded = { message: Message } | { refusal: Message };

const LONGEST_BATCH = 100;

const UTF8 = new TextDecoder("utf-8", { fatal: true });

function problemOf(value: unknown): string | undefined {
  if (!isRecord(value) || value.jsonrpc !== "2.0") return 'must be an object with "jsonrpc": "2.0"';
  const { id, method, params } = value;
  if (method === undefined && ("result" in value || "error" in value)) return undefined;
  if (typeof method !== "string") return 'needs a "method" as text';
  if (id !== undefined && !isId(id)) return 'needs text or a whole number as "id"';
  return params === undefined || isRecord(params) ? undefined : 'needs an object as "params"';
}

export const refuse = (value: unknown, problem: string): { refusal: Message } => ({
  refusal: failure(Object(value).id, new RpcError(CODES.invalidRequest, `The message ${problem}.`)),
});

function checked(value: unknown): Decoded {
  const problem = problemOf(value);
  return problem === undefined ? { message: value as Message } : refuse(value, problem);
}

type Received = Decoded | { batch: Decoded[] };

const unreadable = (): Decoded => ({
  refusal: failure(null, new RpcError(CODES.parse, "The message is not valid JSON in UTF-8.")),
});

function received(value: unknown): Received {
  if (!Array.isArray(value)) return checked(value);
  if (value.length && value.length <= LONGEST_BATCH) return { batch: value.map(checked) };
  return refuse(value, `is a batch of ${value.length}. Send 1 to ${LONGEST_BATCH} messages at a time`);
}

function refuseUnparsed(bytes: Uint8Array, problem: string): Decoded {
  const textOf = (part: Uint8Array): string => Buffer.from(part).toString();
  return refuse({ id: idIn(textOf(bytes.subarray(0, END_BYTES)), textOf(bytes.subarray(-END_BYTES))) }, problem);
}

export function decode(bytes: Uint8Array, nesting: number): Received {
  try {
    const text = UTF8.decode(bytes);
    const { value, problem } = readJson(text, nesting);
    if (problem === undefined) return received(value);
    // JSON that is too deep or inexact still has an id, and its sender waits for an answer under it.
    return excessIn(text, nesting) ? refuseUnparsed(bytes, problem) : refuse(JSON.parse(text), problem);
  } catch {
    return unreadable();
  }
}

/** For a server that has other clients to serve meanwhile. */
export async function decodeInPieces(bytes: Uint8Array, nesting: number): Promise<Received> {
  if (bytes.length < SHORT_JSON) return decode(bytes, nesting);
  const { value, problem } = await readJsonBytes(bytes, nesting);
  if (problem === undefined) return received(value);
  return problem === NOT_JSON || problem === NOT_UTF8 ? unreadable() : refuseUnparsed(bytes, problem);
}
