import type { PlatformMemory } from "../../core/api/platform.ts";
import { prefixOf } from "../../engine/store/roster.ts";
import type { Store } from "../../engine/store/store.ts";
import { callerFrom } from "../../runtime/access/rules.ts";
import { sourceOf } from "./delivery.ts";

// What format 2 stored has no prefix, and is production's if there is one.
const GET = `SELECT value FROM gateway_values WHERE key IN (?1, ?2) AND expires_at > ?3
  AND (key = ?1 OR NOT EXISTS (SELECT 1 FROM deployments WHERE deployments.key = '')) ORDER BY length(key) DESC`;
const SET = `INSERT INTO gateway_values VALUES (?, ?, ?, ?)
  ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at, owner = excluded.owner`;

export function memoryOf({ sql, roster }: Store, scope: "platform" | "gateway", gateway: string): PlatformMemory {
  const [prefix, start] = [prefixOf(roster.deployment), `${scope} ${gateway} `];
  return {
    async get(key) {
      const row = await sql.get<{ value: string }>(GET, prefix + start + key, start + key, Date.now());
      return row && JSON.parse(row.value);
    },
    set(key, value, keepMs = Number.MAX_SAFE_INTEGER, id) {
      const expiresAt = Math.min(Date.now() + keepMs, Number.MAX_SAFE_INTEGER);
      const owner = id ? callerFrom(sourceOf(gateway), { id, roles: [], attributes: {} }).owner : null;
      return sql.write(false, (tx) => tx.run(SET, prefix + start + key, JSON.stringify(value), expiresAt, owner));
    },
  };
}
