import type { IncomingMessage } from "node:http";
import { ModelError } from "../runtime/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { post } from "./transport.ts";

export interface SdkSettings {
  baseURL?: string;
  apiKey?: string;
  headers?: Record<string, string>;
  fetch: typeof fetch;
}

/** `Readable.toWeb` can throw outside any handler when it is cancelled while data is on its way. */
function bodyOf(response: IncomingMessage, url: URL): ReadableStream<Uint8Array> {
  let isCancelled = false;
  return new ReadableStream({
    start(controller) {
      // What arrives together is read as one chunk, because each chunk is dear in a web stream.
      response.on("readable", () => {
        for (let bytes = response.read(); bytes && !isCancelled; bytes = response.read()) controller.enqueue(bytes);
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
export function sdkSettings({ baseUrl, apiKey, settings, timeoutMs }: Endpoint): SdkSettings {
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
    return new Response(bodyOf(response, url), init);
  };
  return { baseURL: baseUrl, apiKey, headers: settings.headers, fetch: overTransport };
}
