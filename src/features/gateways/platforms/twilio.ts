import type { BuiltInPlatform } from "../gateway.ts";
import { fromAdapter, loggerFor } from "./adapter.ts";

type Options = { accountSid: string; authToken: string; phoneNumber: string; url: string; apiUrl?: string };

export const createPlatform: BuiltInPlatform<Options> = async ({ url, ...options }, { load, log }) => {
  const { createTwilioAdapter } = await load<typeof import("@chat-adapter/twilio")>("@chat-adapter/twilio");
  // The signature covers the address that Twilio called, which a proxy hides.
  const adapter = createTwilioAdapter({ ...options, webhookUrl: url, logger: loggerFor(log) });
  return fromAdapter({
    ...{ adapter, log, maxLength: 1600, pauseMs: 1000 },
    threads: {
      ours: (id) => adapter.decodeThreadId(id).recipient,
      theirs: (recipient) => adapter.encodeThreadId({ sender: options.phoneNumber, recipient }),
    },
  });
};
