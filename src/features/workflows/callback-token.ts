import { createHash, randomBytes } from "node:crypto";

const PREFIX = "cbk_";

/** A token can be told by its form, so masking it needs no list of those that are in use. */
export const CALLBACK_TOKEN = /cbk_[0-9a-f]{40}/g;

export const CALLBACK_PATH = "/callbacks";

export const newCallbackToken = (): string => PREFIX + randomBytes(20).toString("hex");

export const digestOfToken = (token: string): string => createHash("sha256").update(token).digest("hex");

/** `clean` sees the text around the tokens. There is no `real` if the text has none. */
export function withoutCallbacks(
  text: string,
  clean: (text: string) => string = String,
): { masked: string; real?: string } {
  const tokens = text.includes(PREFIX) && text.match(CALLBACK_TOKEN);
  if (!tokens) return { masked: clean(text) };
  const pieces = text.split(CALLBACK_TOKEN).map((piece) => clean(piece));
  return {
    masked: pieces.join("[secret]"),
    real: pieces.map((piece, index) => piece + (tokens[index] ?? "")).join(""),
  };
}
