import { recordDeletion, type Sql } from "../../engine/store/tables.ts";
import type { SignInProof } from "../../server/route.ts";

interface SignInStore {
  /** Durable. Also removes those that have expired. */
  create(hash: string, owner: string, proof: SignInProof, expiresAt: number): Promise<void>;
  /** Only one that has not expired. */
  find(hash: string): Promise<SignInProof | undefined>;
  /** Durable. */
  delete(hash: string): Promise<void>;
}

export function createSignInStore(db: Sql): SignInStore {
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
