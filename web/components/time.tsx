import type { VNode } from "preact";

const WORDS = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** Such as "5 minutes ago" or "in 7 days". */
export function Time({ at }: { at: string }): VNode {
  const ahead = Date.parse(at) - Date.now();
  const [unit, length] = UNITS.find(([, length]) => Math.abs(ahead) >= length) ?? [];
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {unit && length ? WORDS.format(Math.round(ahead / length), unit) : ahead > 5000 ? "in a moment" : "just now"}
    </time>
  );
}
