// Unlike SQLite's, this index is written with the log: ids are not committed in order, so nothing could follow them.
import type { SessionKey } from "../../runtime/store/store.ts";
import type { SearchIndex, Transaction } from "../database.ts";
import { saidIn, termsOf } from "../search-terms.ts";

/** A tsvector has positions up to 16,383. */
const WORDS_A_ROW = 16_000;

function addText(tx: Transaction, session: SessionKey, text: string, isTitle = false): void {
  const terms = termsOf(text).split(" ").filter(Boolean);
  for (let from = 0; from < terms.length; from += WORDS_A_ROW) {
    const vector = terms.slice(from, from + WORDS_A_ROW).map((term, index) => `${term}:${index + 1}`);
    tx.run("INSERT INTO search VALUES (?, ?, ?)", session, Number(isTitle), vector.join(" "));
  }
}

export const searchIndex: SearchIndex = {
  add: (tx, session, entry) => addText(tx, session, saidIn(entry)),
  async retitle(tx, session, title) {
    tx.run("DELETE FROM search WHERE session = ? AND is_title = 1", session);
    addText(tx, session, title, true);
  },
  remove: async (tx, sessions) => tx.run("DELETE FROM search WHERE session = ANY(?)", sessions),
  async deleteFromLog(tx, ids) {
    tx.run("DELETE FROM log WHERE id = ANY(?)", ids);
    return true;
  },
  matching: async (search) => [
    "SELECT session FROM search WHERE terms @@ ?::tsquery",
    search
      .split(/\s+/)
      .map((word) => termsOf(word).replaceAll(" ", " <-> "))
      .filter(Boolean)
      .join(" & "),
  ],
};
