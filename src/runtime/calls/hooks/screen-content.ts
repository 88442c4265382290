// How a text passes `beforeContent`. Those who let a text in for a model call this before they store it.
import type { Content } from "../../../core/api/interceptor.ts";
import { isAgentfoldError } from "../../../core/errors/error.ts";
import { resultText } from "../../log/entries.ts";
import type { HookedCall } from "./tool-hooks.ts";

/** Resolves to the text that a model may read. Throws as `Hooks.run` does. */
export type Screen = (content: Content) => Promise<string>;

export const screenOf =
  ({ hooks, invocation, timeoutMs }: Omit<HookedCall, "resultBytes">): Screen =>
  async (content) => {
    let { text } = content;
    if (!text) return text;
    const apply = (changes: { text?: string }): void => {
      text = changes.text?.toWellFormed() ?? text;
    };
    await hooks.run("beforeContent", invocation, timeoutMs, () => ({ ...content, text }), apply);
    return text;
  };

/** The hook gets a JSON value as a model reads it. If what it returns is no longer JSON, the value becomes that text. */
export async function screenValue(screen: Screen, about: Omit<Content, "text">, value: unknown): Promise<unknown> {
  const given = resultText(value);
  const text = await screen({ ...about, text: given });
  if (text === given) return value;
  try {
    return typeof value === "string" ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

export const isRefusal = (error: unknown): error is Error => isAgentfoldError(error) && error.code === "refused";

/** Rethrows anything but a hook's refusal. */
export function reasonOf(error: unknown): string {
  if (isRefusal(error)) return error.message;
  throw error;
}

/** For a `catch`: what a model reads in place of a text that was refused. */
export const withheld =
  (what: string) =>
  (error: unknown): string =>
    `[${what} is withheld: ${reasonOf(error)}]`;
