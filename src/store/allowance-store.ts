import type { AllowanceStore } from "../runtime/store/store.ts";
import type { Database } from "./database.ts";
import { today } from "./rows.ts";

export function createAllowanceStore(db: Database): AllowanceStore {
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
