import ms, { type StringValue } from "ms";

export const DURATION_RULE = 'a duration with a unit, such as "30s", "5m" or "7d"';

/** Milliseconds, or undefined for anything but a duration with a unit. */
export function parseDuration(text: string): number | undefined {
  const value: number | undefined = /[a-z]$/i.test(text) ? ms(text as StringValue) : undefined;
  return value !== undefined && value >= 0 ? Math.ceil(value) : undefined;
}

export const formatDuration = (milliseconds: number): string => ms(milliseconds, { long: true });

/** Node fires a timer at once when its delay does not fit 32 bits. */
export const timerDelay = (milliseconds: number): number => Math.min(milliseconds, 2 ** 31 - 1);
