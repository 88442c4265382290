import type { NoteStore } from "../runtime/store.ts";
import type { Database } from "./database.ts";

export function createNoteStore(db: Database): NoteStore {
  return {
    add: (owner, { id, text, createdAt }, most) =>
      db.write(true, () => {
        if (db.get("SELECT 1 FROM notes WHERE id = ?", id)) return true;
        if (db.get("SELECT 1 FROM notes WHERE owner = ? LIMIT 1 OFFSET ?", owner, most - 1)) return false;
        db.run("INSERT INTO notes VALUES (?, ?, ?, ?)", id, owner, JSON.stringify(text), createdAt);
        return true;
      }),
    list: async (owner) =>
      db
        .all<{ id: string; text: string; created_at: string }>(
          "SELECT * FROM notes WHERE owner = ? ORDER BY rowid DESC",
          owner,
        )
        .map(({ id, text, created_at }) => ({ id, text: JSON.parse(text), createdAt: created_at })),
    async delete(owner, id) {
      const { changes } = await db.write(true, () => db.run("DELETE FROM notes WHERE owner = ? AND id = ?", owner, id));
      if (changes) db.eraseHistory();
      return changes > 0;
    },
  };
}
