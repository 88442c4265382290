import { createXai } from "@ai-sdk/xai";
import { type EventSourceMessage, EventSourceParserStream } from "eventsource-parser/stream";
import type { Model } from "../runtime/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { sdkSettings } from "./sdk-fetch.ts";
import { SDK_FLAVOURS } from "./sdk-flavours.ts";
import { fromSdk } from "./sdk-model.ts";
import { parseChunk } from "./transport.ts";

interface Item {
  status?: string;
}

/** The package fails on an item without `status`, which the Responses format makes optional and gateways leave out. */
function withStatus({ data }: EventSourceMessage): string {
  if (!/"(item|output)"/.test(data)) return data;
  const event = parseChunk<{ item?: Item; response?: { output?: Item[] } }>(data);
  for (const item of event.item ? [event.item] : (event.response?.output ?? [])) item.status ??= "completed";
  return JSON.stringify(event);
}

function mended(response: Response): Response {
  if (!response.ok || !response.body) return response;
  const rewrite = new TransformStream<EventSourceMessage, Uint8Array>({
    transform: (event, controller) => controller.enqueue(Buffer.from(`data: ${withStatus(event)}\n\n`)),
  });
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  return new Response(events.pipeThrough(rewrite), response);
}

export function createModel(endpoint: Endpoint): Model {
  const settings = sdkSettings(endpoint);
  const provider = createXai({ ...settings, fetch: (...request) => settings.fetch(...request).then(mended) });
  return fromSdk(endpoint, provider.languageModel(endpoint.model), SDK_FLAVOURS.xai);
}
