// `JSON.parse` cannot be interrupted, and takes most of a second over a million keys. So a long text is cut between its
// members, and each stretch is parsed by itself.
import { pacer } from "../system/pacer.ts";
import { NOT_JSON, type ReadJson, readJson } from "./exact-json.ts";
import { endOfString, excessFinder, isEscaped, SHORT_JSON } from "./json-excess.ts";

const DECODED_AT_ONCE = 262_144;
const STRETCH = 32_768;
const LONGEST_ESCAPE = 6;
export const NOT_UTF8 = "is not valid UTF-8";
const UTF8 = new TextDecoder("utf-8", { fatal: true });
const SPACE = /[ \t\n\r]*/y;
const LITERAL = /[\w.+-]*/y;

class Unreadable extends Error {}

/** The end of the last whole member among those that the text begins with, or 0. */
function endOfMembers(text: string): number {
  let [end, depth] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') at = endOfString(text, at);
    else if (mark === "[" || mark === "{") depth++;
    else if (mark === "," && !depth) end = at;
    else if ((mark === "]" || mark === "}") && !depth--) return at;
  }
  return end;
}

class LongText {
  readonly #text: string;
  readonly #mayRound: boolean;
  readonly #pause = pacer();
  #at = 0;

  constructor(text: string, mayRound: boolean) {
    this.#text = text;
    this.#mayRound = mayRound;
  }

  async read(): Promise<unknown> {
    const value = await this.#value();
    if (this.#peek()) throw new Unreadable(NOT_JSON);
    return value;
  }

  #parse(text: string): unknown {
    const { value, problem } = readJson(text, Infinity, this.#mayRound);
    if (problem) throw new Unreadable(problem);
    return value;
  }

  #match(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const [match] = pattern.exec(this.#text) as RegExpExecArray;
    this.#at += match.length;
    return match;
  }

  #peek(): string | undefined {
    this.#match(SPACE);
    return this.#text[this.#at];
  }

  #takes(mark: string): boolean {
    const isThere = this.#peek() === mark;
    if (isThere) this.#at++;
    return isThere;
  }

  #expect(mark: string): void {
    if (!this.#takes(mark)) throw new Unreadable(NOT_JSON);
  }

  async #value(): Promise<unknown> {
    if (this.#peek() === '"') return this.#string();
    if (this.#takes("[")) return this.#list();
    return this.#takes("{") ? this.#object() : this.#parse(this.#match(LITERAL));
  }

  async #string(): Promise<string> {
    this.#expect('"');
    for (const parts: unknown[] = []; ; await this.#pause()) {
      const stretch = this.#text.slice(this.#at, this.#at + STRETCH);
      let end = endOfString(stretch, -1);
      const isLast = end < stretch.length;
      if (!isLast) {
        if (stretch.length < STRETCH) throw new Unreadable(NOT_JSON);
        const backslash = stretch.indexOf("\\", STRETCH - LONGEST_ESCAPE);
        if (backslash >= 0) end = backslash - Number(isEscaped(stretch, backslash));
      }
      parts.push(this.#parse(`"${stretch.slice(0, end)}"`));
      this.#at += end + Number(isLast);
      if (isLast) return parts.join("");
    }
  }

  /** Calls `add` for each stretch of members, or with nothing before a member that is longer than a stretch. */
  async #members(close: string, add: (stretch?: string) => Promise<void>): Promise<void> {
    if (this.#takes(close)) return;
    do {
      await this.#pause();
      this.#peek();
      const ahead = this.#text.slice(this.#at, this.#at + STRETCH);
      const end = endOfMembers(ahead);
      this.#at += end;
      await add(ahead.slice(0, end));
    } while (this.#takes(","));
    this.#expect(close);
  }

  async #list(): Promise<unknown[]> {
    const list: unknown[] = [];
    await this.#members("]", async (stretch) => {
      for (const item of stretch ? (this.#parse(`[${stretch}]`) as unknown[]) : [await this.#value()]) list.push(item);
    });
    return list;
  }

  async #object(): Promise<object> {
    // With no prototype yet, so that "__proto__" is a key like any other.
    const object = Object.create(null);
    await this.#members("}", async (stretch) => {
      if (stretch) return void Object.assign(object, this.#parse(`{${stretch}}`));
      const key = await this.#string();
      this.#expect(":");
      object[key] = await this.#value();
    });
    return Object.setPrototypeOf(object, Object.prototype);
  }
}

function decode(decoder: typeof UTF8, bytes: Uint8Array, stream = false): string {
  try {
    return decoder.decode(bytes, { stream });
  } catch {
    throw new Unreadable(NOT_UTF8);
  }
}

async function decodeWithinLimits(bytes: Uint8Array, deepest: number): Promise<string> {
  const [decoder, excessIn, pause] = [new TextDecoder("utf-8", { fatal: true }), excessFinder(deepest), pacer()];
  const pieces: string[] = [];
  for (let at = 0; at < bytes.length; at += DECODED_AT_ONCE) {
    const piece = decode(decoder, bytes.subarray(at, at + DECODED_AT_ONCE), at + DECODED_AT_ONCE < bytes.length);
    const excess = excessIn(piece);
    if (excess) throw new Unreadable(excess);
    pieces.push(piece);
    await pause();
  }
  return pieces.join("");
}

/** Why the bytes must not be handed to a parser. One that is lenient may take text that is not UTF-8. */
export async function excessInBytes(bytes: Uint8Array, deepest: number): Promise<string | undefined> {
  const [decoder, excessIn, pause] = [new TextDecoder(), excessFinder(deepest), pacer()];
  let isJson = false;
  for (let at = 0; bytes.length >= SHORT_JSON && at < bytes.length; at += DECODED_AT_ONCE) {
    const piece = decoder.decode(bytes.subarray(at, at + DECODED_AT_ONCE), { stream: true });
    if (!isJson && /^\s*[^\s[{]/.test(piece)) return undefined;
    isJson ||= /\S/.test(piece);
    const excess = excessIn(piece);
    if (excess) return excess;
    await pause();
  }
  return undefined;
}

/** As `readJson`, from UTF-8 and without holding the event loop. No bytes give no value and no problem. */
export async function readJsonBytes(bytes: Uint8Array, deepest: number, mayRound = false): Promise<ReadJson> {
  try {
    if (bytes.length < SHORT_JSON) return bytes.length ? readJson(decode(UTF8, bytes), deepest, mayRound) : {};
    return { value: await new LongText(await decodeWithinLimits(bytes, deepest), mayRound).read() };
  } catch (error) {
    if (error instanceof Unreadable) return { problem: error.message };
    throw error;
  }
}
