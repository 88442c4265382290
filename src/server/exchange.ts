import type { RunEvent } from "../core/run.ts";
import type { EventStream } from "../runtime/events/run-watch.ts";

/** A request, whatever server received it. */
export interface HttpRequest {
  method: string;
  /** The path and query. */
  url: string;
  /** By lower-case name. */
  header(name: string): string | undefined;
  /** Rejects with `too-large` as soon as the body is known to exceed `limit`. */
  body(limit: number): Promise<Uint8Array>;
  /** Calls back when the client has gone. */
  onLeave(listener: () => void): void;
}

export interface EventBody {
  stream: EventStream;
  show(events: RunEvent[]): RunEvent[];
  /** Whether the first event is certain to follow at once, so that the headers can wait for it. */
  isPrompt: boolean;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  bytes?: Uint8Array | string;
  events?: EventBody;
}

export type Handler = (request: HttpRequest) => Promise<Reply>;
