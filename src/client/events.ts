import { createParser } from "eventsource-parser";
import type { RunEvent } from "../core/api/run.ts";

/** Three missed heartbeats. A connection that died unnoticed, as when a laptop changes network, never reports it. */
const SILENCE_MS = 45_000;

/** The events of one connection. It ends when the connection does, or falls silent. */
export async function* eventsOf({ body, headers }: Response): AsyncGenerator<RunEvent> {
  // Rejoining would never end if, say, a sign-in page answered in the server's place.
  if (!body || !headers.get("content-type")?.startsWith("text/event-stream")) {
    throw new Error("The answer is not an event stream. Check the client's url, and any proxy in between.");
  }
  const ready: RunEvent[] = [];
  const parser = createParser({ onEvent: ({ data }) => ready.push(JSON.parse(data)) });
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const hangUp = (): void => void reader.cancel().catch(() => {});
  try {
    for (;;) {
      const watchdog = setTimeout(hangUp, SILENCE_MS);
      const { done, value } = await reader.read().finally(() => clearTimeout(watchdog));
      if (done) return;
      parser.feed(value);
      yield* ready.splice(0);
    }
  } finally {
    hangUp();
  }
}
