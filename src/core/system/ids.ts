import { randomUUID } from "node:crypto";

/** Small integers are written in base 36 many times faster than large ones, so the time is cut in two. */
const LOW = 36 ** 5;

let last = 0;

/**
 * Unguessable, and in the order of their making, also within a millisecond.
 * Approvals are listed by id, and the store's indexes grow at one end.
 */
export function newId(prefix: string): string {
  const uuid = randomUUID();
  last = Math.max(last + 1, Date.now() * 1000);
  const low = (last % LOW) | 0;
  const time = (((last - low) / LOW) | 0).toString(36).padStart(6, "0") + low.toString(36).padStart(5, "0");
  return `${prefix}_${time}${uuid.slice(0, 8)}${uuid.slice(24)}`;
}

/** Sorts after the ids that were made before this time, and before all others. */
export const firstIdAt = (prefix: string, time: number): string =>
  `${prefix}_${Math.min(Math.max(Math.floor(time) * 1000, 0), Number.MAX_SAFE_INTEGER)
    .toString(36)
    .padStart(11, "0")}`;
