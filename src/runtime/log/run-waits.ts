import type { RunWait } from "../../core/api/run.ts";
import { isForPerson, type WaitOpened } from "./entries.ts";

const LAST_DATE = 8.64e15;

/** A wait with no end is stored with a time beyond all dates. */
export const untilOf = (time: number): Pick<RunWait, "until"> =>
  time > LAST_DATE ? {} : { until: new Date(time).toISOString() };

export function toRunWait(wait: WaitOpened): RunWait {
  const until = untilOf(wait.until);
  if (isForPerson(wait)) return { on: wait.on.kind ?? "approval", ...until };
  return wait.on === "time" ? { on: "time", ...until } : { on: "signal", key: Object(wait.on).signal, ...until };
}

/** To be spread, so that a run which waits for nothing has no such field. */
export const waitsOf = (open: WaitOpened[]): { waits?: RunWait[] } =>
  open.length ? { waits: open.toSorted((a, b) => a.until - b.until).map(toRunWait) } : {};
