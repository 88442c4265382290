import type { IncomingMessage } from "node:http";
import { StringDecoder } from "node:string_decoder";
import type { Endpoint } from "./endpoint.ts";
import { eventReader } from "./event-stream.ts";
import { SDK_FLAVOURS } from "./sdk-flavours.ts";
import type { RewriteEvents, SdkFlavour } from "./sdk-model.ts";
import { post, unavailable } from "./transport.ts";

export interface SdkSettings {
  baseURL?: string;
  apiKey?: string;
  headers?: Record<string, string>;
  fetch: typeof fetch;
}

/** Turns the bytes that arrive together, or `undefined` at the end, into those that the package reads. */
type Rewrite = (bytes?: Buffer) => Uint8Array | undefined;

/** Only the data of each event is kept, which is all that the packages read. */
function eventRewriter(rewriteEvents: RewriteEvents): Rewrite {
  const decoder = new StringDecoder();
  const batch: string[] = [];
  const reader = eventReader((data) => batch.push(data));
  return (bytes) => {
    if (bytes) reader.feed(decoder.write(bytes));
    else reader.end();
    const events = rewriteEvents(batch.splice(0)).map((data) => `data: ${data.replaceAll("\n", "\ndata: ")}\n\n`);
    return events.length ? Buffer.from(events.join("")) : undefined;
  };
}

/** `Readable.toWeb` can throw outside any handler when it is cancelled while data is on its way. */
function bodyOf(response: IncomingMessage, url: URL, rewrite: Rewrite = (bytes) => bytes): ReadableStream<Uint8Array> {
  let isOver = false;
  return new ReadableStream({
    start(controller) {
      const fail = (error: unknown): void => {
        isOver = true;
        controller.error(unavailable(error, url));
        response.destroy();
      };
      const pass = (bytes?: Buffer): void => {
        try {
          const rewritten = rewrite(bytes);
          if (rewritten) controller.enqueue(rewritten);
          if (!bytes) controller.close();
        } catch (error) {
          fail(error);
        }
      };
      // What arrives together is read as one chunk, because each chunk is dear in a web stream.
      response.on("readable", () => {
        for (let bytes = response.read(); bytes && !isOver; bytes = response.read()) pass(bytes);
      });
      response.on("end", () => isOver || pass());
      response.on("error", fail);
    },
    cancel() {
      isOver = true;
      response.destroy();
    },
  });
}

/** What every provider package's factory takes. Its requests go over our transport, and so have our timeout. */
export function sdkSettings({ baseUrl, apiKey, settings, timeoutMs, type }: Endpoint): SdkSettings {
  const { startRewriting }: SdkFlavour = SDK_FLAVOURS[type as keyof typeof SDK_FLAVOURS];
  let last: URL | undefined;
  const overTransport: typeof fetch = async (target, { headers, body, signal } = {}) => {
    const url = (last = last?.href === target ? last : new URL(String(target)));
    const response = await post({
      url,
      headers: Object.fromEntries(new Headers(headers)),
      body: body as string,
      signal,
      timeoutMs,
    });
    // The packages need the headers only of a refusal, and copy them twice.
    if (startRewriting && response.statusCode === 200)
      return new Response(bodyOf(response, url, eventRewriter(startRewriting())));
    const init = { status: response.statusCode, headers: response.headers as Record<string, string> };
    return new Response(bodyOf(response, url), init);
  };
  return { baseURL: baseUrl, apiKey, headers: settings.headers, fetch: overTransport };
}
