import { isRecord } from "./json-schema.ts";

const inOrder = (_key: string, value: unknown): unknown =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** The same text for equal values, whatever the order of their keys. Stored digests depend on its exact form. */
export const sortedJson = (value: unknown): string => JSON.stringify(value, inOrder);
