import { shorten } from "../text/shorten.ts";
import type { ErrorCode } from "./codes/all.ts";

const BRAND = "AgentfoldError";
const LONGEST_MESSAGE = 100_000;

/** A failure with a known cause, whose message tells the user what to do. */
export class AgentfoldError extends Error {
  override readonly name = BRAND;
  readonly code: ErrorCode;
  /** What a program needs besides the message. It is sent to the caller. */
  declare readonly details?: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & Pick<AgentfoldError, "details">) {
    super(message, options);
    this.code = code;
    if (options?.details) this.details = options.details;
  }
}

/** Works across the copies of this class that the command line and a built app each carry. */
export const isAgentfoldError = (error: unknown): error is AgentfoldError =>
  error instanceof Error && error.name === BRAND;

/** Never throws, whatever was thrown. */
export function messageOf(error: unknown): string {
  try {
    if (typeof error !== "object" || error === null) return shorten(String(error), LONGEST_MESSAGE);
    const { message, code } = error as { message?: unknown; code?: unknown };
    return shorten(String(message || code || "An error with no message was thrown."), LONGEST_MESSAGE);
  } catch {
    return "An error was thrown whose message cannot be read.";
  }
}
