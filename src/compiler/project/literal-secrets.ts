import { withDefaults } from "../../core/config/settings.ts";
import { isRecord } from "../../core/json/json-schema.ts";

export type KeyPath = (string | number)[];

const SECRET_KEY = /(^|[-_])(api[-_]?key|key|secret|token|password|authorization|cookie)$/i;
const KNOWN_SHAPE = /\b(sk-[\w-]{16,}|AIza[\w-]{30,}|gsk_\w{20,}|xai-\w{20,}|af_[\w-]{40,})/;
const CREDENTIAL_IN_URL = /^\w+:\/\/[^/@\s]*:[^/@\s]+@|[?&](api[-_]?key|key|token|secret)=[^&\s]/i;

/** Whether a setting holds a credential instead of naming its variable. */
export function isSecret(value: string, key: string): boolean {
  // A default is written in the file like any other value.
  const literal = withDefaults(value);
  if (KNOWN_SHAPE.test(literal) || CREDENTIAL_IN_URL.test(literal)) return true;
  if (key === "apiKeyEnv")
    return !/^\w*$/.test(literal) || (/[a-z]/.test(literal) && /\d/.test(literal) && literal.length > 23);
  const words = key.replace(/([a-z])([A-Z])/g, "$1-$2");
  return SECRET_KEY.test(words) && !/cache/i.test(key) && literal.replace(/^(Bearer|Basic|Token)\b/i, "").trim() !== "";
}

/** For a line that could not be parsed, where keys and values cannot be told apart. */
export const mayHoldSecret = (line: string): boolean =>
  KNOWN_SHAPE.test(line) || /key|secret|token|password|authorization|cookie|:\/\/\S*@/i.test(line);

/** The places of the texts in the settings that pass `test`. */
export function findTexts(value: unknown, test: (text: string, key: string) => boolean, path: KeyPath = []): KeyPath[] {
  if (typeof value === "string") return test(value, String(path.at(-1))) ? [path] : [];
  const entries = Array.isArray(value) ? [...value.entries()] : isRecord(value) ? Object.entries(value) : [];
  return entries.flatMap(([key, item]) => findTexts(item, test, [...path, key]));
}
