import type { SendFailure } from "../../../core/api/platform.ts";

/** What an HTTP status means for a message. A refused credential can be replaced, so that is tried again. */
export function failureOf(status: number | undefined, retryAfter?: unknown): SendFailure {
  const seconds = Number(retryAfter) || (Date.parse(String(retryAfter)) - Date.now()) / 1000;
  if (retryAfter && seconds > 0) return { retryAfter: seconds };
  return { isPermanent: status !== undefined && status >= 400 && status < 500 && ![401, 408, 429].includes(status) };
}

export const STALE_SECONDS = 300;

export const isFresh = (timestamp: string | null): boolean =>
  Math.abs(Date.now() / 1000 - Number(timestamp ?? Number.NaN)) <= STALE_SECONDS;
