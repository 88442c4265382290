import { randomUUID } from "node:crypto";

/** Unguessable, and ordered by time so that the store's indexes grow at one end. */
export function newId(prefix: string): string {
  const uuid = randomUUID();
  return `${prefix}_${Date.now().toString(36).padStart(9, "0")}${uuid.slice(0, 8)}${uuid.slice(24)}`;
}
