import type { IncomingMessage } from "node:http";
import { urlToHttpOptions } from "node:url";
import { messageOf } from "../core/errors/error.ts";
import { formatDuration, timerDelay } from "../core/time/duration.ts";
import { DryRun, ModelError } from "../runtime/model/model.ts";
import { eventReader } from "./event-stream.ts";
import { memoised } from "./history.ts";

export interface Post {
  url: URL;
  headers: Record<string, string>;
  /** The pieces of a long body are sent without being joined first. */
  body: string | Uint8Array | Uint8Array[];
  signal?: AbortSignal | null;
  /** The longest silence, before the headers or between two chunks. */
  timeoutMs: number;
}

/** Up to here, a copy costs less than a write for each piece. */
const JOINED_BYTES = 16 * 1024;
const LONGEST_RESPONSE = 256 * 1024 * 1024;
const LONGEST_ERROR_BODY = 64 * 1024;

export const unavailable = (error: unknown, url: URL): ModelError =>
  error instanceof ModelError
    ? error
    : new ModelError("model-unavailable", `The connection to ${url.host} failed: ${messageOf(error)}.`);

/** Node copies a request's options several times, and those that it makes from a URL are many. */
const targetOf = memoised((url: URL) => {
  const { hostname, port, path, auth } = urlToHttpOptions(url);
  return { hostname, port, path, auth };
});

/** Uses `node:http`, which costs less than `fetch` and has no timeouts of its own. */
export function post({ url, headers, body, signal, timeoutMs }: Post): Promise<IncomingMessage> {
  const client = process.getBuiltinModule(url.protocol === "https:" ? "node:https" : "node:http");
  return new Promise((resolve, reject) => {
    if (signal?.reason instanceof DryRun)
      signal.reason.body = Buffer.concat([body].flat().map((piece) => Buffer.from(piece))).toString();
    signal?.throwIfAborted();
    let response: IncomingMessage | undefined;
    const options = { ...targetOf(url), method: "POST", headers, timeout: timerDelay(timeoutMs) };
    const request = client.request(options, (incoming) => {
      response = incoming;
      resolve(incoming);
    });
    const fail = (error: Error): void => {
      (response ?? request).destroy(error);
      // A request that still waits for its proxy would report nothing.
      reject(unavailable(error, url));
    };
    const abort = (): void => fail(new Error("aborted"));
    signal?.addEventListener("abort", abort);
    request.on("close", () => signal?.removeEventListener("abort", abort));
    request.on("timeout", () => {
      fail(new ModelError("model-unavailable", `Nothing came for ${formatDuration(timeoutMs)} (limits.modelTimeout).`));
    });
    request.on("error", (error) => reject(unavailable(error, url)));
    if (!Array.isArray(body)) return void request.end(body);
    const length = body.reduce((sum, piece) => sum + piece.length, 0);
    if (length <= JOINED_BYTES) return void request.end(Buffer.concat(body, length));
    request.setHeader("content-length", length);
    for (const piece of body) request.write(piece);
    request.end();
  });
}

/** Hands on the body as it arrives. If `onText` throws, the connection is dropped. */
export function readText(response: IncomingMessage, url: URL, onText: (text: string) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    let length = 0;
    response.setEncoding("utf8");
    response.on("data", (text: string) => {
      try {
        length += text.length;
        if (length > LONGEST_RESPONSE) throw new ModelError("model-rejected", "The answer does not end.");
        onText(text);
      } catch (error) {
        response.destroy(error as Error);
      }
    });
    response.on("end", resolve);
    response.on("error", (error) => reject(unavailable(error, url)));
  });
}

export async function readErrorBody(response: IncomingMessage, url: URL): Promise<string> {
  let body = "";
  await readText(response, url, (text) => {
    if (body.length < LONGEST_ERROR_BODY) body += text;
  }).catch(() => {});
  return body;
}

export async function readEvents(response: IncomingMessage, url: URL, onData: (data: string) => void): Promise<void> {
  const reader = eventReader(onData);
  await readText(response, url, reader.feed);
  reader.end();
}

export function parseChunk<Chunk>(text: string): Chunk {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    throw new ModelError("model-unavailable", "The provider sent a chunk that is not JSON.");
  }
}

export const endedEarly = (): ModelError =>
  new ModelError("model-unavailable", "The answer broke off, or was not a stream. Check the provider's baseUrl.");
