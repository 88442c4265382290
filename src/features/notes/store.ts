import type { Note } from "../../core/api/session.ts";
import type { Sql, Writer } from "../../engine/store/tables.ts";
import { checkRunExists, recordDeletion } from "../../engine/store/tables.ts";

export interface NoteStore {
  /** Durable. Resolves to false if the owner has `most` notes already. An id that exists changes nothing. */
  add(owner: string, note: Note, most: number, runId: string): Promise<boolean>;
  /** Durable. Makes it the newest. Resolves to whether there was a note with its id. */
  replace(owner: string, note: Note): Promise<boolean>;
  /** Newest first. */
  list(owner: string): Promise<Note[]>;
  /** Durable. Resolves to whether there was such a note. */
  delete(owner: string, id: string): Promise<boolean>;
}

const DELETE = "DELETE FROM notes WHERE owner = ? AND id = ? RETURNING 1";

function insert(tx: Writer, owner: string, { id, text, createdAt }: Note): void {
  tx.run("INSERT INTO notes VALUES (?, ?, ?, ?)", id, owner, JSON.stringify(text), createdAt);
}

export function createNoteStore(db: Sql): NoteStore {
  return {
    add: (owner, note, most, runId) =>
      db.write(true, async (tx) => {
        await checkRunExists(tx, runId);
        tx.exclude(`notes ${owner}`);
        if (await tx.get("SELECT 1 FROM notes WHERE id = ?", note.id)) return true;
        if (await tx.get("SELECT 1 FROM notes WHERE owner = ? LIMIT 1 OFFSET ?", owner, most - 1)) return false;
        insert(tx, owner, note);
        return true;
      }),
    replace: (owner, note) =>
      db.write(true, async (tx) => {
        tx.exclude(`notes ${owner}`);
        if (!(await tx.get(DELETE, owner, note.id))) return false;
        insert(tx, owner, note);
        return true;
      }),
    async list(owner) {
      const sql = "SELECT * FROM notes WHERE owner = ? ORDER BY rowid DESC";
      const rows = await db.all<{ id: string; text: string; created_at: string }>(sql, owner);
      return rows.map(({ id, text, created_at }) => ({ id, text: JSON.parse(text), createdAt: created_at }));
    },
    async delete(owner, id) {
      const deleted = await db.write(true, async (tx) => {
        tx.exclude(`notes ${owner}`);
        const row = await tx.get(DELETE, owner, id);
        if (row) recordDeletion(tx, "note", id);
        return row;
      });
      if (deleted) await db.eraseHistory();
      return deleted !== undefined;
    },
  };
}
