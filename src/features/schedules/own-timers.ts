// Where a deployment keeps its timers. The first shares them with nodes of format 2, which must not see the others'.
import { FIRST_KEY, prefixOf } from "../../engine/store/roster.ts";
import type { Writer } from "../../engine/store/tables.ts";

export interface OwnTimers {
  deployment: string;
  nextColumn: string;
  /** A table, and a condition on it whose value is the deployment. */
  schedulers: string;
  isOwnScheduler: string;
  addScheduler(tx: Writer, holder: string, place: number): void;
  /** Deployments may have schedules of the same name, while a routine's id is unique. */
  idOf(name: string): string;
  nameOf(id: string): string;
}

export function timersOf(deployment: string): OwnTimers {
  const prefix = prefixOf(deployment);
  const isFirst = deployment === FIRST_KEY;
  const mark = isFirst ? "" : "own_";
  return {
    deployment,
    nextColumn: `${mark}next_at`,
    schedulers: `${mark}schedulers`,
    isOwnScheduler: isFirst ? "'' = ?" : "deployment = ?",
    addScheduler: (tx, holder, place) =>
      isFirst
        ? tx.run("INSERT INTO schedulers VALUES (?, ?, 0)", holder, place)
        : tx.run("INSERT INTO own_schedulers VALUES (?, ?, 0, ?)", holder, place, deployment),
    idOf: (name) => (name.startsWith("routine_") ? name : prefix + name),
    nameOf: (id) => (id.startsWith(prefix) ? id.slice(prefix.length) : id),
  };
}

/** For a timer of any deployment. */
export function setNextTime(tx: Writer, id: string, time: number | null): void {
  tx.run("UPDATE timers SET next_at = ? WHERE id = ? AND deployment = ''", time, id);
  tx.run("UPDATE timers SET own_next_at = ? WHERE id = ? AND deployment <> ''", time, id);
}
