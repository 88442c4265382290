// Socket Mode brings over a WebSocket what Slack would otherwise post. The adapter's own listener acknowledges an event
// before it is stored, so each is turned back into that request here.
import { once } from "node:events";
import type { Logger, SocketModeClient } from "@slack/socket-mode";
import type { Platform } from "../../../core/api/platform.ts";
import type { Log } from "../../../core/api/run.ts";
import { loggerFor } from "./adapter.ts";

interface Envelope {
  type: string;
  body: Record<string, string>;
  ack(reply?: object): Promise<void>;
}

interface SocketSetting {
  Client: typeof SocketModeClient;
  appToken: string;
  apiUrl?: string;
  log: Log;
}

function requestOf({ type, body }: Envelope): Request {
  const json = JSON.stringify(body);
  const form = { slash_commands: body, interactive: { payload: json } }[type];
  return new Request("http://localhost", { method: "POST", body: form ? new URLSearchParams(form) : json });
}

export function socketListener(
  receive: NonNullable<Platform["receive"]>,
  { Client, appToken, apiUrl, log }: SocketSetting,
): Platform["listen"] {
  const logger = { ...loggerFor(log), setLevel() {}, setName() {}, getLevel: () => "error" } as Logger;
  return async (accept, signal) => {
    async function take(envelope: Envelope): Promise<void> {
      const read = await receive(requestOf(envelope));
      if (!("messages" in read)) return envelope.ack({ text: await read.text() });
      await accept(read.messages);
      await envelope.ack();
    }
    // The job that listens starts again by itself.
    const clientOptions = { slackApiUrl: apiUrl, retryConfig: { retries: 0 } };
    const client = new Client({ appToken, logger, clientOptions, autoReconnectEnabled: false });
    client.on("slack_event", (envelope: Envelope) =>
      take(envelope).catch((error) => log.error("A message could not be stored.", { error })),
    );
    const closed = once(client as never, "disconnected", { signal });
    try {
      await Promise.all([closed, client.start().then(() => log.info("Connected to Slack in Socket Mode."))]);
    } finally {
      // It never resolves for a socket that has closed already.
      client.disconnect();
    }
  };
}
