import { UnderWay } from "../core/system/under-way.ts";

/** Resolves once this many bytes may be held in memory. */
export type MakeRoom = (bytes: number) => Promise<void>;

/** A request, whatever server received it. */
export interface HttpRequest {
  method: string;
  /** The path below `basePath`, and the query. */
  url: string;
  /** The prefix under which another app has mounted the agent, such as "/agent". Otherwise empty. */
  basePath: string;
  /** Set inside another app, which then says who the user is. */
  isMounted?: boolean;
  /** The address at the other end of the connection, where the server tells it. */
  peer?(): string | undefined;
  /** By lower-case name. */
  header(name: string): string | undefined;
  headerNames(): string[];
  /** Can be called once. Rejects with `too-large` as soon as the body is known to exceed `limit`. */
  body(limit: number, mayRound?: boolean, makeRoom?: MakeRoom): Promise<Uint8Array>;
  /** In place of `body`: the body as it arrives. A chunk lasts until the next is asked for, and the rest is dropped. */
  chunks(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  /** Calls back when the client has gone. It may also call back once the reply has been sent. */
  onLeave(listener: () => void): void;
}

/** A body that is sent piece by piece. The next is asked for only when the client has room for it. */
export interface Pieces {
  /** Undefined after the last. */
  next(): Promise<string | Uint8Array | undefined>;
  /** Whether `next` has given the last piece, which can then share a packet with the body's end. */
  isFinished(): boolean;
  close(): void;
  /** Whether the first piece is certain to follow at once, so that the headers can wait for it. */
  isPrompt: boolean;
}

export interface Reply {
  status?: number;
  /** By lower-case name. */
  headers?: Record<string, string>;
  json?: unknown;
  bytes?: Uint8Array | string;
  /** Each piece holds whole server-sent events, so heartbeats can go between them. */
  events?: Pieces;
  /** If a piece fails, the connection is broken, so that no client takes the part for the whole. */
  stream?: Pieces;
}

export type Handler = (request: HttpRequest) => Promise<Reply>;

export const HEARTBEAT = ":\n\n";
export const HEARTBEAT_MS = 15_000;

const beats = new UnderWay<() => void>();
/** One timer serves all streams, and ends at the first beat that finds none. */
let heartbeat: NodeJS.Timeout | undefined;

function beatAll(): void {
  for (const beat of beats) beat();
  heartbeat = beats.size ? heartbeat?.refresh() : undefined;
}

/** Calls `beat` at each heartbeat, until the returned function is called. */
export function onHeartbeat(beat: () => void): () => void {
  const key = beats.add(beat);
  heartbeat ??= setTimeout(beatAll, HEARTBEAT_MS).unref();
  return () => beats.delete(key);
}

const ALWAYS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };
// The last two keep compression and proxies from holding events back.
const EVENT_HEADERS = {
  ...ALWAYS,
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
};

/** All the headers of a reply, and its body unless that comes in pieces. */
export function encodeReply(reply: Reply): { headers: Record<string, string>; body?: Uint8Array | string } {
  const { headers, json, bytes, events } = reply;
  const body = json === undefined ? bytes : JSON.stringify(json);
  const described = body !== undefined && {
    "content-type": "application/json",
    "content-length": `${Buffer.byteLength(body)}`,
  };
  return { headers: { ...(events ? EVENT_HEADERS : ALWAYS), ...described, ...headers }, body };
}
