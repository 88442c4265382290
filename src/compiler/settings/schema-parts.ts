import * as z from "zod";
import { hasEnvReference } from "../../core/config/settings.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";

export const text = z.string().min(1);
export const names = z.array(text);
export const secretName = z.string().regex(/^[A-Za-z_]\w*$/, "must be a name such as GITHUB_TOKEN");

export const checked = (isValid: (value: string) => boolean, rule: string): z.ZodType =>
  z.string(`must be ${rule}`).refine((value) => hasEnvReference(value) || isValid(value), `must be ${rule}`);
export const fixedDuration = z.string().refine((value) => !!parseDuration(value), `must be ${DURATION_RULE}`);
export const url = checked(
  (value) => /^https?:\/\//.test(value) && URL.canParse(value),
  "a URL that starts with http:// or https://",
);
export const group = (shape: z.ZodRawShape): z.ZodObject => z.strictObject(shape).partial();
export const setOf = (given: Record<string, unknown>, ...keys: string[]): string[] => keys.filter((key) => given[key]);
