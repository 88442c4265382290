import type { Store } from "../../engine/store/store.ts";
import { checkRunExists, recordDeletion, type Value, type Writer } from "../../engine/store/tables.ts";
import { FIRING, FiringStore, IS_OPEN } from "./firing-store.ts";
import { setNextTime, timersOf } from "./own-timers.ts";
import type { RoutineTimer, ScheduleStore, Timer } from "./timers.ts";

const KEPT_WHEN_DONE = 20;
const NEXT_AT = "coalesce(next_at, own_next_at)";
const SELECT = `SELECT id, cron, timezone, ${NEXT_AT} AS "nextAt", paused_for AS "pausedFor", routine FROM timers`;
const IS_DONE = `${NEXT_AT} IS NULL AND paused_for IS NULL`;

type TimerRow = Omit<Timer, "routine"> & { routine: string | null };

interface SchedulerRow {
  holder: string;
  place: number;
  is_leading: number;
}

function deleteTimer(tx: Writer, id: string): void {
  tx.run("DELETE FROM firings WHERE timer = ?", id);
  tx.run("DELETE FROM timers WHERE id = ?", id);
}

export function createScheduleStore(store: Store): ScheduleStore {
  const { sql: db, roster } = store;
  const own = timersOf(roster.deployment);
  const firings = new FiringStore(store);
  const { deployment, nextColumn, schedulers, isOwnScheduler } = own;
  const holders = roster.processes;
  const { self } = holders;
  const timers = async <Found = Timer>(where: string, ...values: Value[]): Promise<Found[]> =>
    (await db.all<TimerRow>(`${SELECT} WHERE ${where}`, ...values)).map(
      ({ id, routine, ...rest }) =>
        ({ ...rest, id: own.nameOf(id), routine: routine ? JSON.parse(routine) : undefined }) as Found,
    );
  const dismiss = (holder: string): Promise<void> =>
    db.write(false, (tx) => tx.run(`DELETE FROM ${schedulers} WHERE holder = ?`, holder));
  const leads = `SELECT 1 FROM ${schedulers} WHERE holder = ? AND is_leading = 1`;
  /** A process that was taken for dead comes back in its old place. */
  let place: number | undefined;

  async function standing(): ReturnType<ScheduleStore["standing"]> {
    // The leader of format 2 may be firing these very schedules.
    if (roster.awaitsInheritance && (await db.get("SELECT 1 FROM schedulers"))) return "following";
    const sql = `SELECT * FROM ${schedulers} WHERE ${isOwnScheduler} ORDER BY place DESC, holder DESC`;
    const rows = await db.all<SchedulerRow>(sql, deployment);
    if (!rows.some(({ holder }) => holder === self)) {
      const mine = (place ??= (rows[0]?.place ?? 0) + 1);
      await db.write(false, (tx) => own.addScheduler(tx, holders.enlist(), mine));
      for (const { holder } of rows) if (!(await holders.isAlive(holder))) await dismiss(holder);
      return standing();
    }
    for (const { holder, is_leading } of rows) {
      if (holder === self) return is_leading ? "leading" : "new";
      if (await holders.isAlive(holder)) break;
      await dismiss(holder);
    }
    return "following";
  }

  return {
    firings,
    standing,
    isLeading: async () => !!(await db.get(leads, self)),
    leave: () => dismiss(self),
    declare: (schedules) =>
      db.write(true, (tx) => {
        tx.exclude("timers");
        const lead = `UPDATE ${schedulers} SET is_leading = CASE WHEN holder = ? THEN 1 ELSE 0 END WHERE ${isOwnScheduler}`;
        tx.run(lead, self, deployment);
        const ids = schedules.map(({ id }) => own.idOf(id));
        const drop = `UPDATE timers SET ${nextColumn} = NULL WHERE owner IS NULL AND deployment = ? AND NOT id = ANY(?)`;
        tx.run(drop, deployment, ids);
        // An unchanged timetable keeps the stored time, which the last leader may just have moved on.
        const sql = `INSERT INTO timers (id, deployment, cron, timezone, ${nextColumn}) VALUES (?, ?, ?, ?, ?)
          ON CONFLICT (id) DO UPDATE SET cron = excluded.cron, timezone = excluded.timezone, ${nextColumn} = excluded.${nextColumn}
          WHERE timers.${nextColumn} IS NULL OR timers.cron <> excluded.cron OR timers.timezone <> excluded.timezone`;
        for (const { id, cron, timezone, nextAt } of schedules)
          tx.run(sql, own.idOf(id), deployment, cron, timezone, nextAt);
      }),
    timer: async (id) => (await timers("id = ?", own.idOf(id)))[0],
    due: (now, limit) =>
      timers(`deployment = ? AND ${nextColumn} <= ? ORDER BY ${nextColumn} LIMIT ?`, deployment, now, limit),
    advance: (advances) =>
      db.write(true, async (tx) => {
        tx.exclude("timers");
        const opened: string[] = [];
        if (!(await tx.get(leads, self))) return opened;
        for (const { timer, nextAt, missed, fire } of advances) {
          const id = own.idOf(timer.id);
          const sql = `UPDATE timers SET ${nextColumn} = ? WHERE id = ? AND ${nextColumn} = ? RETURNING 1`;
          if (!(await tx.get(sql, nextAt, id, timer.nextAt))) continue;
          if (missed) await firings.add(tx, timer.id, { ...missed, status: "missed" });
          if (!fire) continue;
          const { dueAt, mayOverlap } = fire;
          const firing = await firings.open(tx, timer.id, mayOverlap, dueAt);
          if (firing) opened.push(firing);
          else await firings.add(tx, timer.id, { dueAt, status: "skipped", reason: "The one before had not ended." });
        }
        return opened;
      }),
    addRoutine: ({ id, cron, timezone, nextAt, routine }, most, runId) =>
      db.write(true, async (tx) => {
        await checkRunExists(tx, runId);
        const { owner, user } = routine.caller;
        tx.exclude(`routines ${owner}`);
        if (await tx.get("SELECT 1 FROM timers WHERE id = ?", id)) return true;
        const unfinished = `SELECT 1 FROM timers WHERE owner = ? AND NOT (${IS_DONE}) LIMIT 1 OFFSET ?`;
        if (await tx.get(unfinished, owner, most - 1)) return false;
        const done = `SELECT id FROM timers WHERE owner = ? AND ${IS_DONE}
          AND NOT EXISTS (SELECT 1 FROM firings WHERE timer = timers.id AND ${IS_OPEN}) ORDER BY id DESC`;
        for (const old of (await tx.all<{ id: string }>(done, owner)).slice(KEPT_WHEN_DONE)) deleteTimer(tx, old.id);
        tx.run(
          `INSERT INTO timers (id, deployment, owner, tenant, cron, timezone, ${nextColumn}, routine) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
          ...[id, deployment, owner, user.tenant ?? null, cron, timezone, nextAt, JSON.stringify(routine)],
        );
        return true;
      }),
    routines(reach, limit, before = "~") {
      const page = "AND id < ? ORDER BY id DESC LIMIT ?";
      if (reach.of === "all") return timers<RoutineTimer>(`routine IS NOT NULL ${page}`, before, limit);
      const key = reach.of === "owner" ? reach.owner : reach.tenant;
      return timers<RoutineTimer>(`${reach.of} = ? ${page}`, key, before, limit);
    },
    updateRoutine: ({ id, nextAt, pausedFor, routine }) =>
      db.write(true, (tx) => {
        const sql = "UPDATE timers SET paused_for = ?, routine = ?, failures = 0 WHERE id = ?";
        tx.run(sql, pausedFor, JSON.stringify(routine), id);
        setNextTime(tx, id, nextAt);
      }),
    async deleteRoutine(id) {
      await db.write(true, (tx) => {
        tx.exclude("timers");
        deleteTimer(tx, id);
        recordDeletion(tx, "routine", id);
      });
      await db.eraseHistory();
    },
    async lastSeen(owner) {
      // Several sessions, because renaming one also counts as using it.
      const sql = `SELECT caller, start_at FROM runs WHERE session IN (SELECT key FROM sessions
        WHERE owner = ? AND id NOT LIKE '${FIRING}%' ORDER BY updated_at DESC LIMIT 10)
        AND start_at <= ? ORDER BY id DESC LIMIT 1`;
      const row = await db.get<{ caller: string; start_at: number }>(sql, owner, Date.now());
      return row && { caller: JSON.parse(row.caller), at: row.start_at };
    },
  };
}
