import { recordDeletion } from "../engine/store/tables.ts";
import type { SignInStore } from "../engine/store/user-stores.ts";
import type { Database } from "./database.ts";

export function createSignInStore(db: Database): SignInStore {
  return {
    create: (hash, owner, proof, expiresAt) =>
      db.write(true, async (tx) => {
        tx.run("DELETE FROM sign_ins WHERE expires_at <= ?", Date.now());
        tx.run("INSERT INTO sign_ins VALUES (?, ?, ?, ?)", hash, owner, JSON.stringify(proof), expiresAt);
      }),
    async find(hash) {
      const sql = "SELECT proof FROM sign_ins WHERE hash = ? AND expires_at > ?";
      const row = await db.get<{ proof: string }>(sql, hash, Date.now());
      return row && JSON.parse(row.proof);
    },
    delete: (hash) =>
      db.write(true, async (tx) => {
        if (await tx.get("DELETE FROM sign_ins WHERE hash = ? RETURNING 1", hash)) recordDeletion(tx, "sign-in", hash);
      }),
  };
}
