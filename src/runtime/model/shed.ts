// Compaction needs a model that answers and says when it is full. Without one, a conversation would outgrow memory.
import type { FileInfo } from "../../core/api/run.ts";
import type { Message } from "./model.ts";
import { copyOfStart, shortened } from "./weights.ts";

/** More than any model takes: about three million tokens. */
export const MOST_WEIGHT = 12_000_000;
export const MOST_FILE_BYTES = 40 * 1024 * 1024;
const KEPT_CHARACTERS = 1000;
const SMALL_FILE = 200_000;

const startOf = (text: string): string =>
  text.length > KEPT_CHARACTERS
    ? `${copyOfStart(text, KEPT_CHARACTERS)}\n[The rest of this old message is left out.]`
    : text;

export function withShortText(message: Message): Message {
  if (message.role === "tool") return shortened(message, KEPT_CHARACTERS);
  if (message.role === "user") return { ...message, text: startOf(message.text) };
  const parts = message.parts.map((part) => (part.type === "text" ? { ...part, text: startOf(part.text) } : part));
  return { ...message, parts };
}

const isHeavy = ({ size, mediaType }: FileInfo): boolean => size > SMALL_FILE || mediaType.startsWith("image/");

export function withLightFiles(message: Message): Message {
  if (message.role !== "user" || !message.files?.some(isHeavy)) return message;
  const names = message.files.filter(isHeavy).map(({ name }) => `[File ${JSON.stringify(name)}, no longer shown.]`);
  return {
    ...message,
    text: [message.text, ...names].join("\n"),
    files: message.files.filter((file) => !isHeavy(file)),
  };
}
