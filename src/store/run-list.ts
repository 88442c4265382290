import { RUN_STATUSES, type RunWait } from "../core/api/run.ts";
import type { RunEnded } from "../runtime/log/entries.ts";
import { untilOf } from "../runtime/log/run-waits.ts";
import type { ListedRun, RunFilter } from "../runtime/store/store.ts";
import type { Reader, Value } from "./database.ts";
import { START_AT, withinReach } from "./rows.ts";
import { withoutSideMark } from "./side-session.ts";

/** `LIKE` would take the "_" of a name for a wildcard. */
export const namesWorkflow = (spacedName: string): string => `(replace(workflows, ${spacedName}, '') <> workflows)`;

/** Each with its values. Only those that are asked for are written, since only then do the indexes apply. */
function conditionsOf(filter: RunFilter): [string, ...Value[]][] {
  const { statuses, owner, since, workflow, waitsFor, signal, reach, before = "~" } = filter;
  const pending = "SELECT run FROM waits INDEXED BY waits_pending WHERE is_pending = 1";
  const conditions: [string, ...Value[]][] = [["r.id < ?", before]];
  if (statuses?.join() === "failed") conditions.push(["r.status = 'failed'"]);
  else if (statuses && statuses.length < RUN_STATUSES.length) conditions.push(["r.status = ANY(?)", statuses]);
  if (since) conditions.push([`${START_AT} >= ?`, since]);
  if (owner !== undefined) conditions.push(["r.owner = ?", owner]);
  if (workflow !== undefined) conditions.push([namesWorkflow("?"), ` ${workflow} `]);
  if (waitsFor) conditions.push([`r.id IN (${pending} AND kind = ?)`, waitsFor]);
  if (signal !== undefined) conditions.push([`r.id IN (${pending} AND details = ?)`, JSON.stringify({ signal })]);
  if (reach && reach.of !== "all") {
    const [condition, ...values] = withinReach(reach);
    conditions.push([`s.${condition}`, ...values]);
  }
  return conditions;
}

async function firstWaitOf(db: Reader, session: number): Promise<RunWait | undefined> {
  const sql = `SELECT kind, expires_at, CASE WHEN kind = 'signal' THEN details END AS details FROM waits
    WHERE session = ? AND is_pending = 1 ORDER BY expires_at LIMIT 1`;
  const row = await db.get<{ kind: RunWait["on"]; expires_at: number; details: string | null }>(sql, session);
  return (
    row && { on: row.kind, ...(row.details && { key: JSON.parse(row.details).signal }), ...untilOf(row.expires_at) }
  );
}

type Row = Omit<ListedRun, "error" | "workflows"> & { session: number; workflows: string; ending: string | null };

export async function listRuns(db: Reader, filter: RunFilter): Promise<ListedRun[]> {
  const conditions = conditionsOf(filter);
  const rows = await db.all<Row>(
    `SELECT r.id, r.session, s.id AS "sessionId", r.owner, r.status, r.workflows, ${START_AT} AS "startAt", (SELECT entry FROM log
        WHERE r.status = 'failed' AND log.session = r.session AND position = r.last_position) AS ending
      FROM runs r JOIN sessions s ON s.key = r.session
      WHERE ${conditions.map(([sql]) => sql).join(" AND ")} ORDER BY r.id DESC LIMIT ?`,
    ...conditions.flatMap(([, ...values]) => values),
    filter.limit,
  );
  const listed: ListedRun[] = [];
  for (const { ending, session, sessionId, workflows, ...run } of rows) {
    const wait = run.status === "waiting" && (await firstWaitOf(db, session));
    listed.push({
      ...run,
      sessionId: withoutSideMark(sessionId),
      ...(workflows.trim() && { workflows: workflows.trim().split(" ") }),
      ...(wait && { wait }),
      ...(ending && { error: (JSON.parse(ending) as RunEnded).error }),
    });
  }
  return listed;
}
