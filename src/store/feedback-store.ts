import type { Feedback, Rating } from "../core/api/feedback.ts";
import type { FeedbackStore } from "../engine/store/feedback-store.ts";
import { checkRunExists } from "../engine/store/tables.ts";
import type { Database } from "./database.ts";
import { withinReach } from "./rows.ts";

type Row = { run: string; rating: Rating; comment: string | null; at: number };

export function createFeedbackStore(db: Database): FeedbackStore {
  return {
    set: ({ id, caller }, { rating, comment, at }) =>
      db.write(true, async (tx) => {
        await checkRunExists(tx, id);
        tx.run(
          `INSERT INTO feedback VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (run) DO UPDATE SET rating = excluded.rating, comment = excluded.comment, at = excluded.at`,
          ...[id, caller.owner, caller.user.tenant ?? null, rating, comment ?? null, Date.parse(at)],
        );
      }),
    delete: (runId) => db.write(true, (tx) => tx.run("DELETE FROM feedback WHERE run = ?", runId)),
    async of(runIds) {
      const sql = "SELECT run, rating, comment, at FROM feedback WHERE run = ANY(?)";
      const rows = runIds.length ? await db.all<Row>(sql, runIds) : [];
      return new Map(
        rows.map(({ run, rating, comment, at }): [string, Feedback] => [
          run,
          { rating, ...(comment && { comment }), at: new Date(at).toISOString() },
        ]),
      );
    },
    async count(reach, from) {
      const [condition, ...values] = withinReach(reach);
      const sql = `SELECT count(*) FILTER (WHERE rating = 'up') AS up, count(*) FILTER (WHERE rating = 'down') AS down
        FROM feedback WHERE at >= ? AND ${condition}`;
      return { ...((await db.get(sql, from, ...values)) as Record<Rating, number>) };
    },
  };
}
