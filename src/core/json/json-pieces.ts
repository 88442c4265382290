import { sizeOf } from "./size-of.ts";

/** In characters. */
export const PIECE_LENGTH = 262_144;
/** Short members go together, since each text passes through a generator for every level around it. */
const GATHERED_LENGTH = 4096;

export type Texts = AsyncIterable<string>;

async function* membersOf(value: object, indent: string): AsyncGenerator<[label: string, member: unknown]> {
  if (Array.isArray(value) || Symbol.asyncIterator in value)
    for await (const item of value as AsyncIterable<unknown>) yield ["", item ?? null];
  else
    for (const [key, member] of Object.entries(value))
      if (member !== undefined) yield [`${JSON.stringify(key)}:${indent && " "}`, member];
}

function textIfShort(value: unknown, indent: string, newline: string): string | undefined {
  if (sizeOf(value, PIECE_LENGTH) > PIECE_LENGTH) return undefined;
  const text = JSON.stringify(value, null, indent);
  return indent ? text.replaceAll("\n", newline) : text;
}

/** What `JSON.stringify` writes, in short texts. An async iterable is written as a list, and read only in its turn. */
export async function* jsonPieces(value: unknown, indent = "", newline = indent && "\n"): Texts {
  const whole = textIfShort(value, indent, newline);
  if (whole) yield whole;
  else if (typeof value === "string") {
    yield '"';
    for (let at = 0; at < value.length; at += PIECE_LENGTH)
      yield JSON.stringify(value.slice(at, at + PIECE_LENGTH)).slice(1, -1);
    yield '"';
  } else {
    const [open, close] = Array.isArray(value) || Symbol.asyncIterator in (value as object) ? "[]" : "{}";
    let [text, isEmpty] = ["", true];
    for await (const [label, member] of membersOf(value as object, indent)) {
      const short = textIfShort(member, indent, newline + indent);
      text += `${isEmpty ? open : ","}${newline}${indent}${label}${short ?? ""}`;
      isEmpty = false;
      if (short && text.length < GATHERED_LENGTH) continue;
      yield text;
      text = "";
      if (!short) yield* jsonPieces(member, indent, newline + indent);
    }
    yield `${text}${isEmpty ? open : newline}${close}`;
  }
}
