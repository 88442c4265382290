import type { BuiltInPlatform } from "../gateway.ts";
import { fromAdapter, loggerFor } from "./adapter.ts";

type Options = { accountSid: string; authToken: string; phoneNumber: string; url: string; apiUrl?: string };

export const createPlatform: BuiltInPlatform<Options> = async ({ url, ...options }, { load, log }) => {
  const { createTwilioAdapter } = await load<typeof import("@chat-adapter/twilio")>("@chat-adapter/twilio");
  // The signature covers the address that Twilio called, which a proxy hides.
  const adapter = createTwilioAdapter({ ...options, webhookUrl: url, logger: loggerFor(log) });
  return fromAdapter({
    ...{ adapter, log, maxLength: 1600, pauseMs: 1000, marks: {} },
    // One webhook may serve several numbers, and an answer comes from the one that was written to.
    threads: {
      ours(id) {
        const { recipient, sender } = adapter.decodeThreadId(id);
        return sender === options.phoneNumber ? recipient : `${recipient}/${sender}`;
      },
      theirs(thread) {
        const [recipient = "", sender = options.phoneNumber] = thread.split("/");
        return adapter.encodeThreadId({ sender, recipient });
      },
    },
    reasonOf(error) {
      const { message, code } = Object((error as { body?: unknown }).body);
      return message && `Twilio refused: ${message} (${code})`;
    },
  });
};
