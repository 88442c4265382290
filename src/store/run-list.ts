import type { RunWait } from "../core/api/run.ts";
import type { ListedRun, RunFilter } from "../engine/store/store.ts";
import type { RunEnded } from "../runtime/log/entries.ts";
import { untilOf } from "../runtime/log/run-waits.ts";
import type { Database, Reader } from "./database.ts";
import { findRuns } from "./find-runs.ts";
import { START_AT } from "./rows.ts";
import { withoutSideMark } from "./side-session.ts";

async function firstWaitOf(db: Reader, session: number): Promise<RunWait | undefined> {
  const sql = `SELECT kind, expires_at, CASE WHEN kind = 'signal' THEN details END AS details FROM waits
    WHERE session = ? AND is_pending = 1 ORDER BY expires_at LIMIT 1`;
  const row = await db.get<{ kind: RunWait["on"]; expires_at: number; details: string | null }>(sql, session);
  return (
    row && { on: row.kind, ...(row.details && { key: JSON.parse(row.details).signal }), ...untilOf(row.expires_at) }
  );
}

type Row = Omit<ListedRun, "error" | "workflows"> & { session: number; workflows: string; ending: string | null };

export async function listRuns(db: Database, filter: RunFilter): Promise<ListedRun[]> {
  const rows = await db.all<Row>(
    `SELECT r.id, r.session, s.id AS "sessionId", r.owner, r.status, r.workflows, ${START_AT} AS "startAt", (SELECT entry FROM log
        WHERE r.status = 'failed' AND log.session = r.session AND position = r.last_position) AS ending
      FROM runs r JOIN sessions s ON s.key = r.session WHERE r.id = ANY(?) ORDER BY r.id DESC`,
    await findRuns(db, filter),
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
