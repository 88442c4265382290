// How the terminal and the web app word usage.

import type { Figures, Spent } from "../api/observing.ts";
import type { Usage } from "../api/run.ts";

export function formatCost({ cost, unpriced }: Pick<Spent, "cost" | "unpriced">): string {
  if (cost === null) return "unknown";
  const digits = cost && cost < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return (unpriced ? "≥ " : "") + cost.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

export function formatTime(milliseconds: number | null): string {
  if (milliseconds === null) return "–";
  if (milliseconds < 999.5) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  const minutes = milliseconds / 60_000;
  return minutes < 60 ? `${minutes.toFixed(1)} min` : `${(minutes / 60).toFixed(1)} h`;
}

export const formatCount = (count: number): string =>
  count.toLocaleString("en", count < 100_000 ? {} : { notation: "compact", maximumFractionDigits: 1 });

const listed = (parts: [tokens: number | undefined, words: string][]): string =>
  parts.flatMap(([tokens, words]) => (tokens ? `${formatCount(tokens)} ${words}` : [])).join(", ");

/** Empty if there are none. */
export const formatCached = ({ cacheReadTokens, cacheWriteTokens }: Usage): string =>
  listed([
    [cacheReadTokens, "from the cache"],
    [cacheWriteTokens, "to the cache"],
  ]);

export const formatReasoning = ({ reasoningTokens }: Usage): string => listed([[reasoningTokens, "reasoning"]]);

/** Such as "1,200 tokens in (1,000 from the cache), 30 out". */
export function formatUsage(usage: Usage): string {
  const [cached, reasoning] = [formatCached(usage), formatReasoning(usage)].map((text) => text && ` (${text})`);
  return `${usage.inputTokens.toLocaleString("en")} tokens in${cached}, ${usage.outputTokens.toLocaleString("en")} out${reasoning}`;
}

export const formatErrorRate = ({ count, errors }: Pick<Figures, "count" | "errors">): string =>
  count ? `${errors && errors / count < 0.001 ? "< 0.1" : +((100 * errors) / count).toFixed(1)}%` : "–";

export const formatShare = (part: number, whole: number): string =>
  whole ? `${+((100 * part) / whole).toFixed(1)}%` : "–";

/** A size of files, such as "25 MB". */
export function formatBytes(bytes: number): string {
  const [unit, size] =
    bytes >= 1e9 ? ["GB", 1e9] : bytes >= 1e6 ? ["MB", 1e6] : bytes >= 1e3 ? ["kB", 1e3] : ["bytes", 1];
  return `${Number((bytes / size).toPrecision(3))} ${unit}`;
}

/** An `owner` as people would say it. */
export function formatOwner(owner: string, name?: string): string {
  if (owner === "(deleted)") return "Deleted users";
  const [source = "", tenant, ownId = ""] = owner.split("/").map(decodeURIComponent);
  const id = name ?? ownId;
  if (source === "widget") return "Widget guests";
  const notes = [tenant, source === "local" ? "" : source.split(":")[0]].filter(Boolean);
  return notes.length ? `${id} (${notes.join(", ")})` : id;
}

type Column = [title: string, format: (figures: Figures) => string];

/** Tools have no tokens. A part of the tokens has a column only if some row has it. */
export function columnsFor(rows: Figures[], hasTokens: boolean): Column[] {
  const tokens = (title: string, key: keyof Usage): Column => [title, (row) => formatCount(row[key] ?? 0)];
  const part = (title: string, key: keyof Usage): Column[] =>
    rows.some((row) => row[key]) ? [tokens(title, key)] : [];
  const ofAll: Column[] = [
    ["Errors", formatErrorRate],
    ["Median", ({ p50 }) => formatTime(p50)],
    ["95th pct.", ({ p95 }) => formatTime(p95)],
  ];
  if (!hasTokens) return ofAll;
  return [
    ...ofAll,
    tokens("Tokens in", "inputTokens"),
    ...part("From cache", "cacheReadTokens"),
    ...part("To cache", "cacheWriteTokens"),
    tokens("Tokens out", "outputTokens"),
    ...part("Reasoning", "reasoningTokens"),
    ["Cost", formatCost],
  ];
}
