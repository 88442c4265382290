import type { core, ZodObject } from "zod";
import { ENV_REFERENCE } from "../../core/config/settings.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { type Diagnostic, errorIn } from "../../core/errors/diagnostic.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { isRecord, type JsonSchema } from "../../core/json/json-schema.ts";
import { findTexts, isSecret, type KeyPath } from "../project/literal-secrets.ts";
import { SettingsFile, settingsJsonSchema } from "./settings-schema.ts";
import { parseYaml, TYPE_NAMES } from "./yaml-file.ts";

export interface ParsedSettings {
  /** Without the keys whose values are wrong. */
  values: Record<string, unknown>;
  diagnostics: Diagnostic[];
  lineOf(path: KeyPath): number | undefined;
}

/** Such as `${NAME}`, which would otherwise be sent on as it stands. */
const hasBadReference = (text: string, key: string): boolean =>
  !/^(instructions|description)$/.test(key) &&
  /\$\{(\s*((process\.)?env|Env|ENV)\b|[A-Z_][A-Z\d_]*[:}])/.test(text.replace(ENV_REFERENCE, ""));

/** A shell reads `${NAME:-8080}` as 8080. Only where a number may be negative is the dash surely meant. */
const hasShellDefault = (text: string, key: string): boolean =>
  !/^(instructions|seed|\w+Penalty)$/.test(key) && /\$\{env\.\w+:-(?!-)/.test(text);

const REFERENCE_FAULTS = new Map([
  [hasBadReference, "must name a variable as ${env.NAME} or ${env.NAME:default}, with no reference in the default"],
  [hasShellDefault, 'has a default after ":-", as in a shell. Write ${env.NAME:default}, with no dash'],
]);

const jsonSchemas = new WeakMap<ZodObject, JsonSchema>();

function keysAt(shape: ZodObject, path: KeyPath): string[] {
  if (!jsonSchemas.has(shape)) jsonSchemas.set(shape, settingsJsonSchema(shape) as JsonSchema);
  let schema = jsonSchemas.get(shape);
  for (const key of path) {
    const child = (schema?.properties?.[key] ?? schema?.items ?? schema?.additionalProperties) as
      | JsonSchema
      | undefined;
    schema = child?.anyOf?.find(({ properties }) => properties) ?? child?.anyOf?.[0] ?? child;
  }
  return Object.keys(schema?.properties ?? {});
}

function describeIssue(shape: ZodObject, issue: core.$ZodIssue): { code: ErrorCode; path: KeyPath; message: string }[] {
  const path = issue.path as KeyPath;
  // A group that may also be turned off: what is wrong inside it says more than "neither of the two".
  if (issue.code === "invalid_union" && issue.errors[1]?.[0]?.code === "invalid_value") {
    const inner = issue.errors[0]?.filter(({ path, code }) => path.length || code === "unrecognized_keys") ?? [];
    if (inner.length) return inner.flatMap((one) => describeIssue(shape, { ...one, path: [...path, ...one.path] }));
  }
  if (issue.code === "unrecognized_keys") {
    const known = keysAt(shape, path);
    return issue.keys.map((key) => ({
      code: "unknown-setting",
      path: [...path, key],
      message: `"${[...path, key].join(".")}" is not a setting.${didYouMean(key, known) || ` Use one of: ${known.join(", ")}.`}`,
    }));
  }
  if (issue.code === "custom" && issue.params?.isWhole)
    return [{ code: "invalid-setting", path, message: `"${path.join(".")}" ${issue.message}` }];
  let rule = /^(must|needs|has|takes|names) /.test(issue.message) ? issue.message : `is not valid: ${issue.message}`;
  if (issue.code === "invalid_value") rule = `must be one of ${issue.values.join(", ")}`;
  if (issue.code === "invalid_type" && !rule.startsWith("must"))
    rule = `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
  return [{ code: "invalid-setting", path, message: `${path.length ? `"${path.join(".")}"` : "The file"} ${rule}.` }];
}

export function parseSettings(file: string, text: string, shape: ZodObject = SettingsFile): ParsedSettings {
  const { value: given, errors: diagnostics, lineOf, nearestLine, hintAt } = parseYaml(file, text);
  const report = (code: ErrorCode, message: string, line: number): void =>
    void diagnostics.push(errorIn(file, code, message, line));
  const values = isRecord(given) ? given : {};
  // A key with nothing after it, as when all its entries are commented out.
  for (const [key, value] of Object.entries(values)) if (value === null && key in shape.shape) delete values[key];

  for (const path of findTexts(values, isSecret)) {
    const remedy = /^apiKey(Env)?$/.test(String(path.at(-1)))
      ? "give its name as apiKeyEnv"
      : `write "\${env.NAME}" here`;
    const message = `"${path.join(".")}" holds a secret, which would be copied into the build. Put it in .env and ${remedy}.`;
    report("literal-secret", message, nearestLine(path));
  }
  const references = [...REFERENCE_FAULTS].flatMap(([isFaulty, rule]) =>
    findTexts(values, isFaulty).map((path) => ({
      code: "invalid-setting" as const,
      path,
      message: `"${path.join(".")}" ${rule}.`,
    })),
  );
  const issues = shape.safeParse(given ?? {}).error?.issues.flatMap((issue) => describeIssue(shape, issue)) ?? [];
  const isExplained = ({ path }: { path: KeyPath }): boolean =>
    references.some((other) => `${other.path}` === `${path}`);
  for (const { code, path, message } of [...references, ...issues.filter((issue) => !isExplained(issue))]) {
    report(code, message + hintAt(nearestLine(path)), nearestLine(path));
    delete values[path[0] ?? ""];
  }
  return { values, diagnostics, lineOf };
}
