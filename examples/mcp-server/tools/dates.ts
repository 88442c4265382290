const DAY_MS = 24 * 60 * 60 * 1000;

/**
 * Count the days from one date to another.
 * @AITool
 * @idempotent
 */
export function daysBetween(/** @format date */ from: string, /** @format date */ to: string): number {
  return (Date.parse(to) - Date.parse(from)) / DAY_MS;
}

/**
 * Find the date a number of working days after another. Monday to Friday count, also if they are holidays.
 * @AITool
 * @idempotent
 */
export function addWorkingDays(
  /** @format date */ start: string,
  /** @integer @minimum 0 @maximum 10000 */ days: number,
): string {
  const date = new Date(start);
  for (let left = days; left > 0; ) {
    date.setUTCDate(date.getUTCDate() + 1);
    if (date.getUTCDay() % 6 !== 0) left--;
  }
  return date.toISOString().slice(0, 10);
}
