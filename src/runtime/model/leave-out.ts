// Messages without the part that a provider has refused.
import type { FileInfo } from "../../core/api/run.ts";
import type { Message } from "./model.ts";

export const isMedia = ({ mediaType }: FileInfo): boolean => /^(image\/|application\/pdf$)/.test(mediaType);

/** The same message if it has no image or PDF. */
export function withoutMedia(message: Message): Message {
  if (message.role !== "user" || !message.files?.some(isMedia)) return message;
  const notices = message.files
    .filter(isMedia)
    .map(({ name }) => `[The file ${name} is attached, but you cannot be shown it.]`);
  return {
    ...message,
    text: [message.text, ...notices].join("\n"),
    files: message.files.filter((file) => !isMedia(file)),
  };
}

export function blanked(message: Message): Message {
  if (message.role === "user") return { role: "user", text: "[This message was withdrawn.]" };
  if (message.role === "assistant") return message;
  const results = message.results.map((result) => {
    return {
      ...result,
      text: `[The call ${result.isError ? "did not succeed" : "succeeded"}. Its result was withdrawn.]`,
    };
  });
  return { ...message, results };
}
