import type { IncomingMessage } from "node:http";
import { createParser } from "eventsource-parser";
import { ModelError } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { SDK_FLAVOURS } from "./sdk-flavours.ts";
import type { SdkFlavour } from "./sdk-model.ts";
import { post } from "./transport.ts";

export interface SdkSettings {
  baseURL?: string;
  apiKey?: string;
  headers?: Record<string, string>;
  fetch: typeof fetch;
}

type Rewrite = (bytes: Uint8Array) => Uint8Array;

/** Only the data of each event is kept, which is all that the packages read. */
function eventRewriter(rewriteEvents: (batch: string[]) => string[]): Rewrite {
  const decoder = new TextDecoder();
  const batch: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => batch.push(data) });
  return (bytes) => {
    parser.feed(decoder.decode(bytes, { stream: true }));
    const events = rewriteEvents(batch.splice(0)).map((data) => `data: ${data.replaceAll("\n", "\ndata: ")}\n\n`);
    return Buffer.from(events.join(""));
  };
}

/** `Readable.toWeb` can throw outside any handler when it is cancelled while data is on its way. */
function bodyOf(response: IncomingMessage, url: URL, rewrite: Rewrite = (bytes) => bytes): ReadableStream<Uint8Array> {
  let isCancelled = false;
  return new ReadableStream({
    start(controller) {
      // What arrives together is read as one chunk, because each chunk is dear in a web stream.
      response.on("readable", () => {
        for (let bytes = response.read(); bytes && !isCancelled; bytes = response.read())
          controller.enqueue(rewrite(bytes));
      });
      response.on("end", () => isCancelled || controller.close());
      response.on("error", (error) => {
        const message = `The connection to ${url.host} failed: ${error.message}.`;
        controller.error(error instanceof ModelError ? error : new ModelError("model-unavailable", message));
      });
    },
    cancel() {
      isCancelled = true;
      response.destroy();
    },
  });
}

/** What every provider package's factory takes. Its requests go over our transport, and so have our timeout. */
export function sdkSettings({ baseUrl, apiKey, settings, timeoutMs, type }: Endpoint): SdkSettings {
  const { rewriteEvents }: SdkFlavour = SDK_FLAVOURS[type as keyof typeof SDK_FLAVOURS];
  const overTransport: typeof fetch = async (target, { headers, body, signal } = {}) => {
    const url = new URL(String(target));
    const response = await post({
      url,
      headers: Object.fromEntries(new Headers(headers)),
      body: body as string,
      signal,
      timeoutMs,
    });
    const init = { status: response.statusCode, headers: response.headers as Record<string, string> };
    const rewrite = rewriteEvents && response.statusCode === 200 ? eventRewriter(rewriteEvents) : undefined;
    return new Response(bodyOf(response, url, rewrite), init);
  };
  return { baseURL: baseUrl, apiKey, headers: settings.headers, fetch: overTransport };
}
