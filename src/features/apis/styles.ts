// How OpenAPI writes a value into a path, a query, a header or a form.
import { serializeArrayParam, serializeObjectParam } from "openapi-fetch";
import qs from "qs";
import type { Style } from "../../core/config/api-config.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { jsonOf } from "./long-numbers.ts";

type Escape = (text: string) => string;

export const percentEncoded: Escape = (text) => encodeURIComponent(text.toWellFormed());

/** Those that would end the value or the query stay encoded, even where the document allows them. */
const keepingReserved: Escape = (text) =>
  percentEncoded(text).replace(/%(24|2C|2F|3A|3F|40|5B|5D)/g, (code) => decodeURIComponent(code));

export const asText = (value: unknown): string =>
  typeof value === "object" && value ? jsonOf(value) : String(value ?? "");

const isNested = (value: unknown): boolean =>
  typeof value === "object" && !!value && Object.values(value).some((member) => typeof member === "object" && member);

/** The library would leave an object's keys as they are, so it gets everything escaped. */
export function written(name: string, given: unknown, { style, explode }: Style, escaped: Escape): string {
  const value = style === "json" ? jsonOf(given) : given;
  const options = { style: style as "form", explode, allowReserved: true };
  if (!isRecord(value))
    return serializeArrayParam(name, (Array.isArray(value) ? value : [value]).map(asText).map(escaped), options);
  const members = Object.entries(value).map(([key, member]) => [escaped(key), escaped(asText(member))]);
  return serializeObjectParam(name, Object.fromEntries(members), options);
}

/** As `a[b][0]=c`. OpenAPI defines only the first level, and servers that take more agree on this. */
const bracketed = (name: string, value: unknown): string =>
  qs.stringify({ [name]: value }, { encoder: (text) => percentEncoded(String(text)) });

/** The `name=value` pairs of a query or a form. */
export function pairsOf(name: string, value: unknown, { style, explode, allowReserved }: Style): string[] {
  if (style === "deepObject" || (style === "form" && isNested(value)))
    return bracketed(name, value).split("&").filter(Boolean);
  const escaped = allowReserved ? keepingReserved : percentEncoded;
  if (style === "json") return [`${percentEncoded(name)}=${escaped(jsonOf(value))}`];
  if (typeof value === "object" && value && !Object.keys(value).length) return [];
  // The library joins an object's members by commas, whatever the style.
  const listed = isRecord(value) && style !== "form" && !explode ? Object.entries(value).flat() : value;
  return written(percentEncoded(name), listed, { style: isRecord(listed) ? "form" : style, explode }, escaped).split(
    "&",
  );
}
