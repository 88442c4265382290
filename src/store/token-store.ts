import { AgentfoldError } from "../core/errors/error.ts";
import type { TokenRecord, TokenStore } from "../engine/store/credential-stores.ts";
import type { Database, Transaction } from "./database.ts";

interface TokenRow {
  name: string;
  roles: string;
  tenant: string | null;
  created_at: number;
  expires_at: number | null;
  revoked_at: number | null;
}

const IS_VALID = "revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?)";

const toRecord = (row: TokenRow): TokenRecord => ({
  name: row.name,
  roles: JSON.parse(row.roles),
  tenant: row.tenant ?? undefined,
  createdAt: row.created_at,
  expiresAt: row.expires_at ?? undefined,
  revokedAt: row.revoked_at ?? undefined,
});

/** Leaves a nameless row, so that losing the last token does not open the server. */
export function keepClosed(tx: Transaction): void {
  tx.run("INSERT INTO tokens VALUES ('', '', '[]', NULL, 0, NULL, 0) ON CONFLICT DO NOTHING");
}

/** Resolves to whether there were any. */
export async function deleteTokens(tx: Transaction, name: string, tenant = ""): Promise<boolean> {
  const sql = "DELETE FROM tokens WHERE name = ? AND coalesce(tenant, '') = ? RETURNING 1";
  if (!(await tx.all(sql, name, tenant)).length) return false;
  keepClosed(tx);
  return true;
}

export function createTokenStore(db: Database): TokenStore {
  async function validBy(column: "hash" | "name", value: string): Promise<TokenRecord | undefined> {
    const row = await db.get<TokenRow>(`SELECT * FROM tokens WHERE ${column} = ? AND ${IS_VALID}`, value, Date.now());
    return row && toRecord(row);
  }
  return {
    create: ({ name, roles, tenant, createdAt, expiresAt }, hash) =>
      db.write(true, async (tx) => {
        tx.exclude(`token ${name}`);
        if (await tx.get(`SELECT 1 FROM tokens WHERE name = ? AND ${IS_VALID}`, name, Date.now())) {
          throw new AgentfoldError(
            "token-exists",
            `A token named "${name}" exists. Revoke it first, or use another name.`,
          );
        }
        const sql = "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, NULL)";
        tx.run(sql, hash, name, JSON.stringify(roles), tenant ?? null, createdAt, expiresAt ?? null);
      }),
    find: (hash) => validBy("hash", hash),
    named: (name) => validBy("name", name),
    list: async () =>
      (await db.all<TokenRow>("SELECT * FROM tokens WHERE name <> '' ORDER BY created_at")).map(toRecord),
    revoke: (name) =>
      db.write(true, async (tx) => {
        const sql = "UPDATE tokens SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL RETURNING 1";
        return (await tx.all(sql, Date.now(), name)).length > 0;
      }),
    everIssued: async () => (await db.get("SELECT 1 FROM tokens LIMIT 1")) !== undefined,
  };
}
