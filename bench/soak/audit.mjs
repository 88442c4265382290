// The checks that follow the load, on the ledger and the store. Each gives its faults as sentences.
import { readFileSync } from "node:fs";
import { hasEnded, until } from "./job.mjs";

/** `bookings` has how often an order must be in the ledger, where its run's end settles that. */
export function auditLedger(file, bookings) {
  const counts = new Map([...bookings.keys()].map((order) => [order, 0]));
  for (const order of readFileSync(file, "utf8").match(/.+/g) ?? []) counts.set(order, (counts.get(order) ?? 0) + 1);
  return [...counts]
    .filter(([order, count]) => count > 1 || count !== (bookings.get(order) ?? count))
    .map(([order, count]) => `The tool for ${order} ran ${count} times.`);
}

/** Covers the runs that no job follows, such as those of schedules. */
export async function auditRuns(admin) {
  const faults = [];
  let cursor;
  do {
    const { runs, next } = await admin.call(
      `GET /api/runs?limit=1000${cursor ? `&cursor=${encodeURIComponent(cursor)}` : ""}`,
    );
    for (const { runId } of runs.filter((run) => !hasEnded(run))) {
      const isOver = async () => hasEnded(await admin.call(`GET /api/runs/${runId}`));
      await until(`run ${runId} to end`, isOver).catch(({ message }) => faults.push(message));
    }
    cursor = next;
  } while (cursor && faults.length === 0);
  return faults;
}

export async function auditSchedules(admin) {
  const { schedules } = await admin.call("GET /api/schedules");
  const faults = [];
  for (const { name } of schedules) {
    const { firings } = await admin.call(`GET /api/schedules/${name}/history`);
    if (!firings.some(({ status }) => status === "completed")) faults.push(`The schedule ${name} completed no run.`);
    if (new Set(firings.map(({ dueAt }) => dueAt)).size < firings.length)
      faults.push(`The schedule ${name} fired twice.`);
  }
  return faults;
}
