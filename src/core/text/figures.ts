// How the terminal and the web app word usage.
import type { Figures, Spent } from "../api/observing.ts";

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

export const formatErrorRate = ({ count, errors }: Pick<Figures, "count" | "errors">): string =>
  count ? `${errors && errors / count < 0.001 ? "< 0.1" : +((100 * errors) / count).toFixed(1)}%` : "–";

/** An `owner` as people would say it. */
export function formatOwner(owner: string): string {
  const [source = "", tenant, id = ""] = owner.split("/").map(decodeURIComponent);
  if (source === "widget") return "Widget guests";
  const notes = [tenant, source === "local" ? "" : source.split(":")[0]].filter(Boolean);
  return notes.length ? `${id} (${notes.join(", ")})` : id;
}

export const COLUMNS: [title: string, format: (figures: Figures) => string, isOfModels?: boolean][] = [
  ["Errors", formatErrorRate],
  ["Median", ({ p50 }) => formatTime(p50)],
  ["95th pct.", ({ p95 }) => formatTime(p95)],
  ["Tokens in", ({ inputTokens }) => formatCount(inputTokens), true],
  ["Tokens out", ({ outputTokens }) => formatCount(outputTokens), true],
  ["Cost", formatCost, true],
];
