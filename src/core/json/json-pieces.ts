import { sizeOf } from "./size-of.ts";

/** In characters. */
export const PIECE_LENGTH = 262_144;

export type Texts = AsyncIterable<string>;

async function* membersOf(value: object, indent: string): AsyncGenerator<[label: string, member: unknown]> {
  if (Array.isArray(value) || Symbol.asyncIterator in value)
    for await (const item of value as AsyncIterable<unknown>) yield ["", item ?? null];
  else
    for (const [key, member] of Object.entries(value))
      if (member !== undefined) yield [`${JSON.stringify(key)}:${indent && " "}`, member];
}

/** What `JSON.stringify` writes, in short texts. An async iterable is written as a list, and read only in its turn. */
export async function* jsonPieces(value: unknown, indent = "", newline = indent && "\n"): Texts {
  if (sizeOf(value, PIECE_LENGTH) <= PIECE_LENGTH) {
    const text = JSON.stringify(value, null, indent);
    yield indent ? text.replaceAll("\n", newline) : text;
  } else if (typeof value === "string") {
    yield '"';
    for (let at = 0; at < value.length; at += PIECE_LENGTH)
      yield JSON.stringify(value.slice(at, at + PIECE_LENGTH)).slice(1, -1);
    yield '"';
  } else {
    const [open, close] = Array.isArray(value) || Symbol.asyncIterator in (value as object) ? "[]" : "{}";
    let isEmpty = true;
    for await (const [label, member] of membersOf(value as object, indent)) {
      yield `${isEmpty ? open : ","}${newline}${indent}${label}`;
      yield* jsonPieces(member, indent, newline + indent);
      isEmpty = false;
    }
    yield `${isEmpty ? open : newline}${close}`;
  }
}
