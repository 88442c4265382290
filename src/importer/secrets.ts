import { isSecret } from "../compiler/project/literal-secrets.ts";
import { ENV_REFERENCE } from "../core/config/settings.ts";
import { isRecord } from "../core/json/json-schema.ts";
import type { Note } from "./fields.ts";

const SECRET_NAME = /key|token|secret|passw|credential|auth/i;

/** Stricter than the build, which cannot tell what a program's arguments and variables mean. */
function holdsSecret(text: string, path: string[], previous: unknown): boolean {
  const key = path.at(-1) ?? "";
  if (isSecret(text, key)) return true;
  const literal = text
    .replace(ENV_REFERENCE, "$2")
    .replace(/^(Bearer|Basic|Token)\b/i, "")
    .trim();
  const list = path.at(-2);
  if (list === "env" || list === "headers") return SECRET_NAME.test(key) && literal !== "";
  if (list !== "command") return false;
  const [, flag = "", value = ""] = /^([\w-]+)[=:](.*)/s.exec(literal) ?? [];
  const followsFlag = /^-[\w-]+$/.test(String(previous)) && SECRET_NAME.test(String(previous)) && /^[^-]/.test(literal);
  return followsFlag || (SECRET_NAME.test(flag) && value.replace(/^\s*Bearer/i, "").trim() !== "");
}

/** The settings with a variable in the place of each secret. */
export function withoutSecrets(value: unknown, note: Note, path: string[] = [], previous?: unknown): unknown {
  if (Array.isArray(value))
    return value.map((item, index) =>
      withoutSecrets(item, note, [...path, `${Object(item).name ?? index + 1}`], value[index - 1]),
    );
  if (isRecord(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, withoutSecrets(item, note, [...path, key])]),
    );
  if (typeof value !== "string" && typeof value !== "number") return value;
  const text = `${value}`.replace(/\$\{vault\.(\w+)\}/g, (_, name: string) => {
    note(`"${path.join(".")}" came from the vault. Set ${name} in .env.`);
    return `\${env.${name}}`;
  });
  if (!holdsSecret(text, path, previous)) return typeof value === "number" ? value : text;
  const named = /^\$\{env\.(\w+):[^}]*\}$/.exec(text)?.[1];
  const variable =
    named ??
    path
      .join("_")
      .replace(/^mcpServers/, "mcp")
      .replace(/\W/g, "_")
      .toUpperCase();
  note(`"${path.join(".")}" holds a secret, which is not copied. Set ${variable} in .env to the whole value.`);
  return path.at(-1) === "apiKeyEnv" ? variable : `\${env.${variable}}`;
}
