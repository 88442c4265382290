import { randomUUID } from "node:crypto";

let last = 0;

/**
 * Unguessable, and in the order of their making, also within a millisecond.
 * Approvals are listed by id, and the store's indexes grow at one end.
 */
export function newId(prefix: string): string {
  const uuid = randomUUID();
  last = Math.max(last + 1, Date.now() * 1000);
  return `${prefix}_${last.toString(36).padStart(11, "0")}${uuid.slice(0, 8)}${uuid.slice(24)}`;
}
