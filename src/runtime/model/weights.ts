// A weight is a number of characters. It stands in for tokens, which only the provider can count.
import { isPicture } from "./file-label.ts";
import type { Message, ShownFile, ToolMessage } from "./model.ts";

const IMAGE_WEIGHT = 6000;
const HEAVIEST_FILE = 200_000;

function weightOfFile(file: ShownFile): number {
  const { mediaType, size, preview } = file;
  if (mediaType === "application/pdf") return Math.min(size, HEAVIEST_FILE);
  return preview === undefined || isPicture(file) ? Math.min(size, IMAGE_WEIGHT) : preview.length;
}

export const sum = <Item>(items: readonly Item[], amountOf: (item: Item) => number): number =>
  items.reduce((total, item) => total + amountOf(item), 0);

export function weightOf(message: Message): number {
  if (message.role === "user") return message.text.length + sum(message.files ?? [], weightOfFile);
  if (message.role === "tool") return sum(message.results, ({ text }) => text.length);
  return sum(message.parts, (part) =>
    part.type === "call" ? part.name.length + JSON.stringify(part.arguments).length : part.text.length,
  );
}

export const READ_RESULT = "read_result";

/** A mere slice would keep the whole text in memory. */
export const copyOfStart = (text: string, length: number): string =>
  structuredClone(text.slice(0, length).toWellFormed());

/** `length` is that of the whole result, of which `text` may be only the start. */
export function cutOff(text: string, limit: number, length: number, callId: string): string {
  const start = copyOfStart(text, limit);
  return `${start}\n[Cut off: these are the first ${limit} of ${length} characters. ${READ_RESULT} with callId "${callId}" and offset ${limit} gives more.]`;
}

/** Leaves alone a result that its notice would make no shorter. */
export function shortened(message: ToolMessage, limit: number): ToolMessage {
  const results = message.results.map((result) => {
    const text = cutOff(result.text, limit, result.length, result.call.id);
    return text.length < result.text.length ? { ...result, text } : result;
  });
  return { ...message, results };
}
