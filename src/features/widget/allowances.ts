import type { Sql } from "../../engine/store/tables.ts";
import { today } from "../../engine/store/tables.ts";

export interface Allowance {
  name: string;
  most: number;
  /** A later period starts from nothing. */
  endsAt: number;
}

export type GuestPlace = { address: string } | { owner: string };

export interface AllowanceStore {
  /** Takes one of each or, if one is used up, none. Resolves to that one. */
  take(allowances: Allowance[]): Promise<Allowance | undefined>;
  /** Those used in the current UTC day by all owners that start with the prefix. */
  tokensOf(prefix: string): Promise<number>;
  /** For the current UTC day, the guest's tokens count against the first address that is given. */
  placeGuest(owner: string, address: string): Promise<void>;
  /** Those used in the current UTC day by all guests of an address, or of the address of one guest. */
  tokensAt(place: GuestPlace): Promise<number>;
}

export function createAllowanceStore(db: Sql): AllowanceStore {
  return {
    take: (allowances) =>
      db.write(false, async (tx) => {
        tx.exclude("allowances");
        const sql = "SELECT used FROM allowances WHERE name = ? AND ends_at = ?";
        for (const allowance of allowances) {
          const row = await tx.get<{ used: number }>(sql, allowance.name, allowance.endsAt);
          if ((row?.used ?? 0) >= allowance.most) return allowance;
        }
        const add =
          "INSERT INTO allowances VALUES (?, ?, 1) ON CONFLICT (ends_at, name) DO UPDATE SET used = allowances.used + 1";
        for (const { name, endsAt } of allowances) tx.run(add, endsAt, name);
        return undefined;
      }),
    async tokensOf(prefix) {
      const sql = "SELECT sum(tokens) AS tokens FROM spending WHERE day = ?1 AND owner >= ?2 AND owner < ?2 || '~'";
      return (await db.get<{ tokens: number | null }>(sql, today(), prefix))?.tokens ?? 0;
    },
    placeGuest: (owner, address) =>
      db.write(false, (tx) => {
        tx.run("INSERT INTO guest_addresses VALUES (?, ?, ?) ON CONFLICT DO NOTHING", today(), owner, address);
      }),
    async tokensAt(place) {
      const [address, value] =
        "address" in place
          ? ["?2", place.address]
          : ["(SELECT address FROM guest_addresses WHERE day = ?1 AND owner = ?2)", place.owner];
      const sql = `SELECT sum(tokens) AS tokens FROM guest_addresses g CROSS JOIN spending s
        WHERE g.day = ?1 AND g.address = ${address} AND s.day = ?1 AND s.owner >= g.owner AND s.owner < g.owner || '!'`;
      return (await db.get<{ tokens: number | null }>(sql, today(), value))?.tokens ?? 0;
    },
  };
}
