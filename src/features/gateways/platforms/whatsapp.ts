import type { BuiltInPlatform } from "../gateway.ts";
import { fromAdapter, loggerFor, readingOf } from "./adapter.ts";

/** Meta answers 400 also for these: a token that has expired, its own failures, and rate limits. */
const PASSING = [0, 1, 2, 4, 190, 80007, 130429, 131000, 131016, 131048, 131056, 133004];
const ELSEWHERE = "another number";
const NO_CAPTION = /^\[(Image|Document: .*|(Audio|Voice) message|Video|Sticker)\]$/;

interface Status {
  recipient_id: string;
  errors?: { code: number; title: string }[];
}
type Notification = { entry: { changes: { value: { statuses?: Status[] } }[] }[] };

type Options = { token: string; appSecret: string; verifyToken: string; phoneNumberId: string; apiUrl?: string };

export const createPlatform: BuiltInPlatform<Options> = async ({ token, ...options }, { load, log, memory }) => {
  const { createWhatsAppAdapter } = await load<typeof import("@chat-adapter/whatsapp")>("@chat-adapter/whatsapp");
  const adapter = createWhatsAppAdapter({ ...options, accessToken: token, logger: loggerFor(log) });
  const prefix = `whatsapp:${options.phoneNumberId}:`;
  // The adapter keeps a user's id under each of their other ids, and their route under a key that ends in it.
  const set: typeof memory.set = (key, value, keepMs) =>
    memory.set(key, value, keepMs, typeof value === "string" ? value : key.split(":").at(-1));
  const platform = fromAdapter({
    ...{ adapter, log, memory: { ...memory, set }, maxLength: 4096, maxButtons: 3, pauseMs: 1000, sendsFiles: true },
    marks: { strong: "*", emphasis: "_", delete: "~", inlineCode: "`", code: "```" },
    threads: {
      ours: (id) => (id.startsWith(prefix) ? id.slice(prefix.length) : ELSEWHERE),
      theirs: (user) => prefix + user,
    },
    read(message) {
      // A location is all in the text. Its attachment is only a link to a map.
      const attachments = message.attachments.filter(({ fetchMetadata }) => fetchMetadata);
      const text = attachments.length && NO_CAPTION.test(message.text) ? "" : message.text;
      return readingOf({ ...message, text, attachments });
    },
    failureOf: (error) => (PASSING.includes((error as { errorCode?: number }).errorCode ?? -1) ? {} : undefined),
  });
  return {
    ...platform,
    async receive(request) {
      const copy = request.method === "POST" && request.clone();
      const { messages, response } = await platform.receive(request);
      // Meta accepts a message that it will not deliver, such as one outside the 24 hours, and says so only here.
      const { entry = [] } = copy && response.ok ? ((await copy.json()) as Notification) : {};
      const statuses = entry.flatMap(({ changes }) => changes).flatMap(({ value }) => value.statuses ?? []);
      for (const { recipient_id: thread, errors = [] } of statuses)
        for (const { code, title } of errors)
          log.error("A message was not delivered.", { thread, cause: `${title} (${code})` });
      // One webhook hears all the numbers of a business.
      return { messages: messages.filter(({ thread }) => thread !== ELSEWHERE), response };
    },
  };
};
