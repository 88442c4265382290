import type { VNode } from "preact";

const WORDS = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

const midnightOf = (time: number): number => new Date(time).setHours(0, 0, 0, 0);

function inWords(time: number, now: number): string {
  const ahead = time - now;
  if (Math.abs(ahead) < MINUTE) return ahead > 5000 ? "in a moment" : "just now";
  if (Math.abs(ahead) < HOUR) return WORDS.format(Math.round(ahead / MINUTE), "minute");
  // Days are those of the reader's calendar, on which one can have 23 or 25 hours.
  const days = Math.round((midnightOf(time) - midnightOf(now)) / DAY);
  return days && Math.abs(ahead) >= DAY ? WORDS.format(days, "day") : WORDS.format(Math.round(ahead / HOUR), "hour");
}

/** Such as "5 minutes ago" or "in 7 days". */
export function Time({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {inWords(Date.parse(at), Date.now())}
    </time>
  );
}
