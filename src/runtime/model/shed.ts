// Compaction needs a model that answers and says when it is full. Without one, a conversation would outgrow memory.
import type { FileInfo } from "../../core/api/run.ts";
import { isMedia } from "./leave-out.ts";
import type { Message } from "./model.ts";
import { copyOfStart, shortened } from "./weights.ts";

/** More than any model takes: about three million tokens. */
export const MOST_WEIGHT = 12_000_000;
export const MOST_FILE_BYTES = 40 * 1024 * 1024;
/** Of the images and PDFs of one message. No provider takes much more. */
export const MOST_MEDIA_BYTES = 32 * 1024 * 1024;
const KEPT_CHARACTERS = 1000;
const SMALL_FILE = 200_000;

const startOf = (text: string): string =>
  text.length > KEPT_CHARACTERS
    ? `${copyOfStart(text, KEPT_CHARACTERS)}\n[The rest of this old message is left out.]`
    : text;

export function withShortText(message: Message): Message {
  if (message.role === "tool") return shortened(message, KEPT_CHARACTERS);
  if (message.role === "user") {
    const files = message.files?.map((file) => ({ ...file, preview: file.preview && startOf(file.preview) }));
    return { ...message, text: startOf(message.text), files };
  }
  const parts = message.parts.map((part) => (part.type === "text" ? { ...part, text: startOf(part.text) } : part));
  return { ...message, parts };
}

/** Those of a message's files that a model may be sent as they are. */
export function mediaAmong(files: FileInfo[] = []): FileInfo[] {
  let room = MOST_MEDIA_BYTES;
  return files.filter((file) => isMedia(file) && file.size <= room && (room -= file.size) >= 0);
}

const isHeavy = (file: FileInfo): boolean =>
  isMedia(file) && (file.size > SMALL_FILE || file.mediaType.startsWith("image/"));

export function withLightFiles(message: Message): Message {
  if (message.role !== "user" || !message.files?.some(isHeavy)) return message;
  const names = message.files.filter(isHeavy).map(({ name }) => `[File ${JSON.stringify(name)}, no longer shown.]`);
  return {
    ...message,
    text: [message.text, ...names].join("\n"),
    files: message.files.filter((file) => !isHeavy(file)),
  };
}
