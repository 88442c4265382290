/** A date, which is in UTC, or a time with its zone. One with no zone would mean another instant on each machine. */
export function parseInstant(text: string): number | undefined {
  const time = /^\d{4}-\d\d-\d\d(T.+(Z|[+-]\d\d:\d\d))?$/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}
