// A run has one feedback at most, which goes with its session.
import type { Rating } from "../../core/api/feedback.ts";
import { erasureOf, type FeatureTables, withinReach } from "../../engine/store/tables.ts";

const TABLE = `
  CREATE TABLE feedback (
    run TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    tenant TEXT,
    rating TEXT NOT NULL,
    comment TEXT,
    at INTEGER NOT NULL
  );
  CREATE INDEX feedback_by_rating ON feedback (rating, run);
  CREATE INDEX feedback_by_time ON feedback (at, tenant, rating);`;

type Row = { run: string; rating: Rating; comment: string | null; at: number };

export const tables: FeatureTables = {
  migrations: { 3: { shared: TABLE, sqlite: erasureOf("feedback") } },
  ofRuns: ["feedback"],
  findsRuns: { feedback: "feedback WHERE rating = ?" },
  async extrasOf(db, runIds) {
    const rows = await db.all<Row>("SELECT run, rating, comment, at FROM feedback WHERE run = ANY(?)", runIds);
    return new Map(
      rows.map(({ run, rating, comment, at }) => [
        run,
        { feedback: { rating, ...(comment && { comment }), at: new Date(at).toISOString() } },
      ]),
    );
  },
  async statsOf(db, reach, from) {
    const [condition, ...values] = withinReach(reach);
    const sql = `SELECT count(*) FILTER (WHERE rating = 'up') AS up, count(*) FILTER (WHERE rating = 'down') AS down
      FROM feedback WHERE at >= ? AND ${condition}`;
    return { feedback: { ...((await db.get(sql, from, ...values)) as Record<Rating, number>) } };
  },
};
