import { RUN_STATUSES } from "../core/api/run.ts";
import type { RunEnded } from "../runtime/log/entries.ts";
import type { ListedRun, RunFilter } from "../runtime/store/store.ts";
import type { Reader } from "./database.ts";
import { START_AT } from "./rows.ts";
import { withoutSideMark } from "./side-session.ts";

export async function listRuns(
  db: Reader,
  { statuses, owner, since = 0, before = "~", limit }: RunFilter,
): Promise<ListedRun[]> {
  // Written out, since only then does the index of failed runs apply.
  const status = statuses?.join() === "failed" ? "r.status = 'failed' AND" : "";
  const rows = await db.all<Omit<ListedRun, "error"> & { ending: string | null }>(
    `SELECT r.id, s.id AS "sessionId", r.owner, r.status, ${START_AT} AS "startAt", (SELECT entry FROM log
        WHERE r.status = 'failed' AND log.session = r.session AND position = r.last_position) AS ending
      FROM runs r JOIN sessions s ON s.key = r.session
      WHERE ${status} r.id < ?1 AND ${START_AT} >= ?2 AND r.owner = coalesce(?3, r.owner) AND r.status = ANY(?4)
      ORDER BY r.id DESC LIMIT ?5`,
    ...[before, since, owner ?? null, statuses ?? [...RUN_STATUSES], limit],
  );
  return rows.map(({ ending, sessionId, ...run }) => ({
    ...run,
    sessionId: withoutSideMark(sessionId),
    ...(ending && { error: (JSON.parse(ending) as RunEnded).error }),
  }));
}
