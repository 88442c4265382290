// A run that ends appends one row of measures. Those are summed later and in bulk, so no turn waits for a shared row.

import { setImmediate as breathe } from "node:timers/promises";
import { USAGE_PARTS } from "../core/api/usage.ts";
import { withinReach } from "../engine/store/tables.ts";
import { DAY, HOUR, KEPT, type UsageFilter, type UsageStore } from "../engine/store/usage-store.ts";
import { FEATURE_TABLES } from "../features/list.ts";
import type { Measure, RunRecord } from "../runtime/store/store.ts";
import type { Database, Transaction, Value } from "./database.ts";
import { addLabel, labelOf, TOOL_ERROR } from "./run-labels.ts";

const RUNS_AT_ONCE = 200;
const ROWS_A_STATEMENT = 16;
/** Four buckets each time that the time doubles, so none is wider than 19%. */
const bucketOf = (time: number): number => Math.round(4 * Math.log2(Math.max(time, 0) + 1));

const DELETED_USERS = "(deleted)";
const POOLS = FEATURE_TABLES.flatMap(({ pooledOwners = [] }) => pooledOwners);

const KEY = "grain, kind, start, name, tenant, bucket";
const SUMS = ["count", "time", "errors", "input_tokens", "output_tokens", "cost", "unpriced"];
const PART_SUMS = ["cache_read_tokens", "cache_write_tokens", "reasoning_tokens"];
/** Both have the same key. A row of `usage` has one of `usage_parts` only if it has such tokens. */
// The parts come first, because a trigger deletes a user's along with their row of `usage`.
const TABLES = { usage_parts: PART_SUMS, usage: SUMS };
type Table = keyof typeof TABLES;
const TABLE_NAMES = Object.keys(TABLES) as Table[];

const orAdd = (table: Table): string =>
  `ON CONFLICT (${KEY}) DO UPDATE SET ${TABLES[table].map((sum) => `${sum} = ${table}.${sum} + excluded.${sum}`)}`;
const TALLY = `sum(count) AS count, sum(time) AS time, sum(errors) AS errors, sum(input_tokens) AS "inputTokens",
  sum(output_tokens) AS "outputTokens", sum(cost) AS cost, sum(unpriced) AS unpriced,
  ${PART_SUMS.map((sum, index) => `sum(${sum}) AS "${USAGE_PARTS[index]}"`)}`;

/** Nodes of format 2 sum these too. They take each measure's amounts by position, and pass over what follows. */
type Ended = [
  at: number,
  tenant: string,
  owner: string,
  measures: [kind: string, name: string, time: number, ...amounts: number[]][],
  parts?: number[][],
  runId?: string,
];

export function addMeasures(tx: Transaction, { id, caller }: RunRecord, at: number, measures: Measure[]): void {
  const ended: Ended = [
    at,
    caller.user.tenant ?? "",
    POOLS.find((start) => caller.owner.startsWith(start)) ?? caller.owner,
    measures.map(({ kind, name, time, isError, usage, cost, unpriced }) => {
      return [kind, name, time, +isError, usage.inputTokens, usage.outputTokens, cost, unpriced];
    }),
    measures.map(({ usage }) => USAGE_PARTS.map((key) => usage[key] ?? 0)),
    id,
  ];
  tx.run("INSERT INTO new_usage (ended) VALUES (?)", JSON.stringify(ended));
}

function addRows(tx: Transaction, table: Table, rows: Value[][]): void {
  const row = `(?, ?, ?, ?, ?, ?, ${TABLES[table].map(() => "?")})`;
  while (rows.length) {
    const some = rows.splice(-ROWS_A_STATEMENT);
    tx.run(`INSERT INTO ${table} VALUES ${some.map(() => row)} ${orAdd(table)}`, ...some.flat());
  }
}

interface Sum {
  key: [grain: number, kind: string, start: number, name: string, tenant: string, bucket: number];
  amounts: number[];
}

function addTo(sums: Map<string, Sum>, key: Sum["key"], amounts: number[]): void {
  // In hours, since small integers are turned into text much faster.
  const id = `${key[1]}\n${key[2] / HOUR}\n${key[3]}\n${key[4]}\n${key[5]}`;
  const known = sums.get(id)?.amounts;
  if (!known) sums.set(id, { key, amounts: [...amounts] });
  else for (let index = 0; index < known.length; index++) known[index] = (known[index] ?? 0) + (amounts[index] ?? 0);
}

/** A workflow has a measure for each step, so each is added only to its hour, and the few hours to their days. */
function sumsOf(runs: Ended[]): Sum[] {
  const [hours, days] = [new Map<string, Sum>(), new Map<string, Sum>()];
  for (const [at, tenant, owner, measures, parts] of runs) {
    const start = at - (at % HOUR);
    measures.forEach(([kind, name, ...given], index) => {
      const amounts = [1].concat(given, parts?.[index] ?? PART_SUMS.map(() => 0));
      const bucket = bucketOf(given[0]);
      addTo(hours, [HOUR, kind, start, name, tenant, bucket], amounts);
      if (kind === "run") addTo(hours, [HOUR, "user", start, owner, tenant, bucket], amounts);
    });
  }
  for (const { key, amounts } of hours.values()) {
    const [, kind, start, ...rest] = key;
    addTo(days, [DAY, kind, start - (start % DAY), ...rest], amounts);
  }
  const isKept = ({ key: [, , start] }: Sum): boolean => start + HOUR > Date.now() - KEPT[HOUR];
  return [...[...hours.values()].filter(isKept), ...days.values()];
}

function labelRuns(tx: Transaction, runs: Ended[]): void {
  const byLabel = new Map<string, Set<string>>();
  for (const [, , , measures, , runId] of runs) {
    if (!runId) continue;
    const add = (label: string): unknown => byLabel.get(label)?.add(runId) ?? byLabel.set(label, new Set([runId]));
    for (const [kind, name, , isError] of measures) {
      if (kind !== "run") add(labelOf(kind, name));
      if (kind === "tool" && isError) add(TOOL_ERROR);
    }
  }
  for (const [label, runIds] of byLabel) addLabel(tx, label, [...runIds]);
}

/** Resolves to whether there may be more. */
async function sumSome(tx: Transaction): Promise<boolean> {
  tx.exclude("usage");
  const sql = `DELETE FROM new_usage WHERE id IN (SELECT id FROM new_usage ORDER BY id LIMIT ${RUNS_AT_ONCE}) RETURNING ended`;
  const rows = await tx.all<{ ended: string }>(sql);
  const runs = rows.map(({ ended }): Ended => JSON.parse(ended));
  labelRuns(tx, runs);
  const all = sumsOf(runs);
  const withParts = all.filter(({ amounts }) => amounts.slice(SUMS.length).some(Boolean));
  addRows(
    tx,
    "usage",
    all.map(({ key, amounts }) => [...key, ...amounts.slice(0, SUMS.length)]),
  );
  addRows(
    tx,
    "usage_parts",
    withParts.map(({ key, amounts }) => [...key, ...amounts.slice(SUMS.length)]),
  );
  return rows.length === RUNS_AT_ONCE;
}

/** Moves a user's figures to a name that all deleted users share, so the totals hold. Resolves to whether there were any. */
export async function anonymiseUsage(tx: Transaction, owner: string): Promise<boolean> {
  while (await sumSome(tx));
  let hadAny = false;
  for (const grain of [HOUR, DAY]) {
    // The key leads with the time, so naming each period saves reading all other users' rows.
    const periods = `WITH RECURSIVE periods (start) AS (
      SELECT min(start) FROM usage WHERE grain = ?1 AND kind = 'user' UNION ALL
      SELECT (SELECT min(start) FROM usage WHERE grain = ?1 AND kind = 'user' AND start > periods.start)
        FROM periods WHERE start IS NOT NULL) SELECT start FROM periods WHERE start IS NOT NULL`;
    const starts = (await tx.all<{ start: number }>(periods, grain)).map(({ start }) => start);
    for (const table of TABLE_NAMES) {
      const own = `FROM ${table} WHERE grain = ? AND kind = 'user' AND start = ANY(?) AND name = ?`;
      const moved = `SELECT grain, kind, start, '${DELETED_USERS}', tenant, bucket, ${TABLES[table]} ${own}`;
      tx.run(`INSERT INTO ${table} ${moved} ${orAdd(table)}`, grain, starts, owner);
      if ((await tx.all(`DELETE ${own} RETURNING 1`, grain, starts, owner)).length) hadAny = true;
    }
  }
  return hadAny;
}

export function deleteOldUsage(tx: Transaction): void {
  for (const table of TABLE_NAMES) {
    const sql = `DELETE FROM ${table} WHERE grain = ? AND kind IN ('run', 'model', 'tool', 'user') AND start < ?`;
    for (const [grain, kept] of Object.entries(KEPT)) tx.run(sql, Number(grain), Date.now() - kept - Number(grain));
  }
}

function matching({ kind, reach, grain, from, names }: UsageFilter): [string, ...Value[]] {
  const [condition, ...values] = withinReach(reach);
  const sql = `WHERE grain = ? AND kind = ? AND start >= ? AND ${condition} ${names ? "AND name = ANY(?)" : ""}`;
  return [sql, grain, kind, from, ...values, ...(names ? [names] : [])];
}

export function createUsageStore(db: Database): UsageStore {
  return {
    async catchUp() {
      if (!(await db.get("SELECT 1 FROM new_usage LIMIT 1"))) return;
      while (await db.write(false, sumSome)) await breathe();
    },
    async busiest(filter, limit) {
      const [where, ...values] = matching(filter);
      const sql = `SELECT name FROM usage ${where} GROUP BY name ORDER BY sum(count) DESC, name LIMIT ?`;
      return (await db.all<{ name: string }>(sql, ...values, limit)).map(({ name }) => name);
    },
    async nameOf(owner) {
      const sql = `SELECT caller FROM runs WHERE session =
        (SELECT key FROM sessions WHERE owner = ? AND updated_at > 0 ORDER BY updated_at DESC LIMIT 1) ORDER BY id DESC LIMIT 1`;
      const row = await db.get<{ caller: string }>(sql, owner);
      return row && (JSON.parse(row.caller) as RunRecord["caller"]).user.name;
    },
    async tallies(filter, by) {
      const [where, ...values] = matching(filter);
      // SQLite answers on the event loop, so runs get their turn between two queries.
      await breathe();
      return db.all(
        `SELECT ${by}, ${TALLY} FROM usage LEFT JOIN usage_parts USING (${KEY}) ${where} GROUP BY ${by}`,
        ...values,
      );
    },
  };
}
