// What the isolate lacks and its thread does for it. Each depends only on its arguments, so programs still replay.
import { parseCsv, toCsv } from "./csv.ts";

const LOCALE = "en-US";

type Options = Record<string, unknown> | null;

const inUtc = (options: Options): Intl.DateTimeFormatOptions => ({ timeZone: "UTC", ...options });

export const HELPERS: Record<string, (...given: never[]) => unknown> = {
  parseCsv,
  toCsv,
  number: (value: number, locale?: string, options?: Options) =>
    Number(value).toLocaleString(locale ?? LOCALE, options ?? {}),
  compare: (a: string, b: string, locale?: string, options?: Options) =>
    a.localeCompare(b, locale ?? LOCALE, options ?? {}),
  date: (method: "toLocaleString", time: number | null, locale?: string, options: Options = null) =>
    new Date(time ?? Number.NaN)[method](locale ?? LOCALE, inUtc(options)),
  dateFormat: (time: number, locale?: string, options: Options = null) =>
    new Intl.DateTimeFormat(locale ?? LOCALE, inUtc(options)).format(time),
};
