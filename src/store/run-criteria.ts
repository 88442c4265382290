// What each part of a filter asks of a run, and which index leads to such runs.

import { RUN_STATUSES, type RunStatus } from "../core/api/run.ts";
import type { RunFilter } from "../engine/store/store.ts";
import { withinReach } from "../engine/store/tables.ts";
import { FEATURE_TABLES } from "../features/list.ts";
import type { Reach } from "../runtime/access/rules.ts";
import { completionsOf } from "./completions.ts";
import type { Database, Query, Value } from "./database.ts";
import { START_AT } from "./rows.ts";
import { labelOf, TOOL_ERROR } from "./run-labels.ts";

/** At least all the runs that meet a criterion. The query ends where its LIMIT goes. */
export type Lead =
  /** Gives `id`, the newest first. Its last value, which is left out here, is the id to start below. */
  | { byId: Query }
  /** Gives `id` and `at`, the newest first by `at`, a time by which the run had been stored. */
  | { byTime: Query }
  /** Gives `id` in no order, and so helps only once it has given all. */
  | { unordered: Query };

export interface Criterion {
  /** On the run `r` and its session `s`. */
  condition: Query;
  lead?: Lead;
  /** Whether its lead gives nothing but runs that meet it. */
  isLeadExact?: boolean;
}

/** `rows` is a table with a WHERE. */
export const byId = (column: string, rows: string, ...values: Value[]): Lead => ({
  byId: [`SELECT ${column} AS id FROM ${rows} AND ${column} < ? ORDER BY ${column} DESC`, ...values],
});

/** For a table that names runs in its column `run`. */
const namedIn = (rows: string, ...values: Value[]): Criterion => ({
  condition: [`EXISTS (SELECT 1 FROM ${rows} AND run = r.id)`, ...values],
  lead: byId("run", rows, ...values),
  isLeadExact: true,
});

const labelled = (label: string): Criterion => namedIn("run_labels WHERE label = ?", label);

function waiting(condition: string, value: string): Criterion {
  const pending = `is_pending = 1 AND ${condition}`;
  return {
    condition: [`EXISTS (SELECT 1 FROM waits WHERE session = r.session AND run = r.id AND ${pending})`, value],
    lead: byId("run", `waits INDEXED BY waits_pending WHERE ${pending}`, value),
  };
}

function within(reach: Reach): Criterion {
  const [condition, ...values] = withinReach(reach);
  const sql = `SELECT r.id, s.updated_at AS at FROM sessions s CROSS JOIN runs r
    WHERE s.${condition} AND s.updated_at > 0 AND r.session = s.key ORDER BY s.updated_at DESC`;
  return { condition: [`s.${condition}`, ...values], lead: { byTime: [sql, ...values] } };
}

const OPEN_RUNS = `(SELECT open_run FROM sessions INDEXED BY sessions_held WHERE holder IS NOT NULL
  UNION ALL SELECT open_run FROM sessions INDEXED BY sessions_due WHERE wake_at IS NOT NULL) AS unended`;

/** Most runs have completed, so no index leads to those. */
const RUNS_OF_STATUS: Partial<Record<RunStatus, string>> = {
  queued: "runs INDEXED BY runs_queued_starts WHERE request IS NOT NULL",
  running: `${OPEN_RUNS} CROSS JOIN runs WHERE id = open_run AND status = 'running'`,
  waiting: "runs WHERE status = 'waiting'",
  failed: "runs WHERE status = 'failed'",
  cancelled: "runs WHERE status = 'cancelled'",
};

function leadToStatuses(statuses: readonly RunStatus[]): Lead | undefined {
  const [first, ...more] = RUN_STATUSES.filter((each) => statuses.includes(each)).map((each) => RUNS_OF_STATUS[each]);
  if (!first || more.includes(undefined)) return undefined;
  const union = [first, ...more].map((rows) => `SELECT id FROM ${rows}`).join(" UNION ALL ");
  return byId("id", more.length ? `(${union}) AS chosen WHERE TRUE` : first);
}

async function saying(db: Database, search: string, reach: Reach): Promise<Criterion> {
  const { ofRun, runs, isByTime, value } = await db.search.matching(search, await completionsOf(db, search, reach));
  const query: Query = [runs, value];
  return { condition: [ofRun, value], lead: isByTime ? { byTime: query } : { unordered: query }, isLeadExact: true };
}

/** The one that costs most to check comes last. */
export async function criteriaOf(db: Database, filter: RunFilter): Promise<Criterion[]> {
  const { statuses, owner, since, workflow, waitsFor, signal, tool, model, toolError, search } = filter;
  const { reach = { of: "all" } } = filter;
  const criteria: Criterion[] = [];
  if (statuses && statuses.length < RUN_STATUSES.length)
    criteria.push({ condition: ["r.status = ANY(?)", statuses], lead: leadToStatuses(statuses) });
  if (since) criteria.push({ condition: [`${START_AT} >= ?`, since] });
  if (reach.of !== "all") criteria.push(within(reach));
  if (owner !== undefined) criteria.push(within({ of: "owner", owner }));
  for (const [kind, name] of Object.entries({ workflow, tool, model }))
    if (name !== undefined) criteria.push(labelled(labelOf(kind, name)));
  if (toolError) criteria.push(labelled(TOOL_ERROR));
  for (const [key, rows] of FEATURE_TABLES.flatMap(({ findsRuns = {} }) => Object.entries(findsRuns))) {
    const value = filter[key as keyof RunFilter] as Value | undefined;
    if (value) criteria.push(namedIn(rows, value));
  }
  if (waitsFor) criteria.push(waiting("kind = ?", waitsFor));
  if (signal !== undefined) criteria.push(waiting("details = ?", JSON.stringify({ signal })));
  if (search) criteria.push(await saying(db, search, reach));
  return criteria;
}
