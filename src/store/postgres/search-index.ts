// Unlike SQLite's, this index is written with the log: ids are not committed in order, so nothing could follow them.
import type { SessionKey } from "../../runtime/store/store.ts";
import type { SearchIndex, Transaction } from "../database.ts";
import { isInRun, phrasesOf, saidIn, termsOf } from "../search-terms.ts";

/** A tsvector has positions up to 16,383. */
const WORDS_A_ROW = 16_000;

/** A message that format 2 has indexed counts for all runs of its session. */
const OF_RUN = `search.session = r.session AND is_title = 0 AND coalesce(${isInRun("search.position")}, search.position IS NULL)`;

const MATCHING_SESSIONS =
  "(SELECT * FROM sessions WHERE key IN (SELECT session FROM search WHERE terms @@ ?::tsquery)) AS found";

/** A title has no place in the log. */
function addText(tx: Transaction, session: SessionKey, text: string, position?: number): void {
  const terms = termsOf(text).split(" ").filter(Boolean);
  for (let from = 0; from < terms.length; from += WORDS_A_ROW) {
    const vector = terms.slice(from, from + WORDS_A_ROW).map((term, index) => `${term}:${index + 1}`);
    const values = [session, Number(position === undefined), vector.join(" "), position ?? null];
    tx.run("INSERT INTO search VALUES (?, ?, ?, ?)", ...values);
  }
}

export const searchIndex: SearchIndex = {
  add: (tx, session, { position, entry }) => addText(tx, session, saidIn(entry), position),
  async retitle(tx, session, title) {
    tx.run("DELETE FROM search WHERE session = ? AND is_title = 1", session);
    addText(tx, session, title);
  },
  remove: async (tx, sessions) => tx.run("DELETE FROM search WHERE session = ANY(?)", sessions),
  async deleteFromLog(tx, ids) {
    tx.run("DELETE FROM log WHERE id = ANY(?)", ids);
    return true;
  },
  async matching(search, completions) {
    const value = phrasesOf(search, completions)
      .map((choices) => `(${choices.map((terms) => terms.replaceAll(" ", " <-> ")).join(" | ")})`)
      .join(" & ");
    return {
      value,
      sessions: (list, limit) => list({ limit, from: [MATCHING_SESSIONS, value] }),
      ofRun: `EXISTS (SELECT 1 FROM search WHERE ${OF_RUN} AND terms @@ ?::tsquery)`,
      // This index knows no order. Planned by itself, the search uses it, and does not read all rows in hope of a few.
      isByTime: false,
      runs: `WITH found AS MATERIALIZED (SELECT session, is_title, position FROM search WHERE terms @@ ?::tsquery)
        SELECT r.id FROM found AS search JOIN runs r ON ${OF_RUN}`,
    };
  },
};
