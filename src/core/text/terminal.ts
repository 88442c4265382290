import { isAgentfoldError, messageOf } from "../errors/error.ts";
import { framesOf } from "../errors/frames.ts";

// Control characters but tab and newline, and the marks that reverse the direction of text.
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out whatever a terminal would obey. Inside a JSON string, the result is the same JSON. */
export const printable = (text: string): string =>
  text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** The lines of a stack trace that point into the user's own code. */
export const userFrames = (error: unknown): string[] =>
  framesOf(error)
    .filter(
      (frame) =>
        /:\d+/.test(frame) &&
        !/node:|agentfold:|[/\\](\.build|dist[/\\](lib|runtime))[/\\]|[/\\]runtime[/\\][\w-]+\.mjs:/.test(frame),
    )
    .map((frame) => `    ${frame}`);

/** A known failure needs no stack trace, unless it was the user's code that threw. */
export function describeFailure(error: unknown): string {
  if (!isAgentfoldError(error)) return printable((error instanceof Error && error.stack) || messageOf(error));
  const frames = error.code === "load-failed" || error.code === "tool-failed" ? userFrames(error.cause) : [];
  return printable([error.message, ...frames].join("\n"));
}
