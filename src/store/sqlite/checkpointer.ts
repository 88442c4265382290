// Every page reaches the database's file through the write-ahead log. So each checkpoint notes the pages in the log that
// hold leftovers (see page-gaps.ts) and wipes them in the file, and erasing costs the same at any size of store. If
// anything else has written to the file, such as another program or an earlier release, all of it is swept once.
import fs from "node:fs";
import path from "node:path";
import type { DatabaseSync } from "node:sqlite";
import type { Driver } from "../../core/system/sqlite-driver.ts";
import { whenFree } from "./busy.ts";
import { COUNT_A_CHANGE } from "./overwrite-watch.ts";
import { PageFile } from "./page-file.ts";
import type { Layout } from "./page-gaps.ts";
import { runInThread, WRITER_SETTINGS } from "./statement-thread.ts";
import { WalFile } from "./wal-file.ts";

/** To let the log start again; to leave it empty; or also to leave no copy of a deleted row anywhere. */
export type Goal = "restart" | "empty" | "erase";
/** `blocked` is by a reader, such as a backup, that still needs the pages as they were. */
export type Outcome = "done" | "more" | "blocked";

/** Where the file may hold leftovers, apart from the pages that are in the log. */
interface Unwiped {
  pages: Set<number>;
  /** Anywhere after this page. */
  after: number | null;
}

/** What `PRAGMA wal_checkpoint` answers, in frames. Both counts are -1 if another checkpoint was under way. */
interface Checkpointed {
  busy: number;
  log: number;
  checkpointed: number;
}

const FRAMES_ON_THE_LOOP = 4000;
const WIPED_AT_ONCE = 2000;
const SWEPT_AT_ONCE: Record<Goal, number> = { restart: 256, empty: 256, erase: 8192 };
/** Cutting off a longer file would block the event loop. */
const LONG_WAL_BYTES = 64 * 1024 * 1024;

/** A commit that changes nothing of substance. It also makes every other connection drop the pages it has cached. */
const NUDGE = "UPDATE counters SET nudges = nudges + 1";
const CHECKPOINT = "PRAGMA wal_checkpoint(PASSIVE)";
const LAYOUT = `SELECT page_size AS pageSize, page_count AS pageCount, auto_vacuum AS hasPointerMaps
  FROM pragma_page_size, pragma_page_count, pragma_auto_vacuum`;

function connect(Driver: Driver, file: string): DatabaseSync {
  const connection = new Driver(file);
  try {
    connection.exec(`PRAGMA busy_timeout = 0; ${WRITER_SETTINGS}; SELECT 1 FROM counters`);
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

export class Checkpointer {
  readonly #Driver: Driver;
  readonly #file: string;
  readonly #folder: string;
  /** Holds the snapshot or the write lock, under which a connection cannot checkpoint. */
  readonly #holder: DatabaseSync;
  readonly #mover: DatabaseSync;
  readonly #pages: PageFile;
  readonly #wal: WalFile;
  /** How far the last checkpoint got. */
  #reached = { salt: "", frames: 0 };

  constructor(Driver: Driver, file: string) {
    this.#Driver = Driver;
    this.#file = file;
    this.#folder = path.join(path.dirname(file), "checkpoints");
    this.#holder = connect(Driver, file);
    this.#mover = connect(Driver, file);
    this.#wal = new WalFile(file);
    this.#pages = new PageFile(file);
  }

  /** Does a bounded part of the work. Processes take turns. */
  async step(goal: Goal): Promise<Outcome> {
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const turn = new this.#Driver(path.join(this.#folder, "lock"));
    try {
      await whenFree(() => turn.exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE"));
      // Under a snapshot the log cannot start again, so nobody's checkpoint escapes both the stamp and the salt.
      this.#takeSnapshot();
      const unwiped = this.#load();
      const outcome = await this.#advance(goal, unwiped);
      this.#save(unwiped);
      return outcome;
    } finally {
      this.#letGo();
      turn.close();
    }
  }

  close(): void {
    this.#holder.close();
    this.#mover.close();
    this.#wal.close();
    this.#pages.close();
  }

  async #advance(goal: Goal, unwiped: Unwiped): Promise<Outcome> {
    // So that every earlier copy of the file can be told from what this makes of it.
    await whenFree(() => this.#mover.exec(COUNT_A_CHANGE));
    const scanned = await this.#moveMost();
    if (scanned === undefined) return "blocked";
    const salt = this.#wal.salt();
    const layout = this.#get<Layout>(LAYOUT);
    this.#letGo();
    await this.#wal.scan(0, scanned, layout, unwiped.pages);
    if (unwiped.after !== null && unwiped.pages.size < WIPED_AT_ONCE)
      unwiped.after = await this.#pages.sweep(unwiped.after, SWEPT_AT_ONCE[goal], layout, unwiped.pages);

    await whenFree(() => this.#holder.exec("BEGIN IMMEDIATE"));
    if (this.#wal.salt() !== salt) {
      unwiped.after = 0;
      return "more";
    }
    const { log, checkpointed } = await this.#checkpoint();
    if (log < 0 || checkpointed < log) return "blocked";
    await this.#wal.scan(scanned, log, layout, unwiped.pages);
    const some = [...unwiped.pages].slice(0, WIPED_AT_ONCE);
    this.#pages.wipe(some, this.#get(LAYOUT));
    for (const page of some) unwiped.pages.delete(page);
    if (this.#wal.bytes() > LONG_WAL_BYTES) await this.#wal.keepOnly(log);

    const isClean = unwiped.after === null && !unwiped.pages.size;
    if (goal !== "restart" && (isClean || goal === "empty") && this.#wal.bytes() <= LONG_WAL_BYTES) {
      await this.#pages.sync();
      return this.#empty(unwiped);
    }
    this.#letGo();
    await this.#pages.sync();
    await whenFree(() => this.#mover.exec(NUDGE));
    return goal === "restart" && !unwiped.pages.size ? "done" : "more";
  }

  /**
   * Moves most of the log while others go on writing. Resolves to how many frames it has, or to undefined if it is stuck.
   * With a commit after the snapshot the checkpoint is partial, so SQLite leaves syncing the file to us, off the event loop.
   */
  async #moveMost(): Promise<number | undefined> {
    for (let round = 1; ; round++) {
      await whenFree(() => this.#mover.exec(NUDGE));
      await this.#wal.sync();
      const before = this.#moved();
      const { log, checkpointed } = await this.#checkpoint();
      await this.#pages.sync();
      const isFarBehind = log - checkpointed > FRAMES_ON_THE_LOOP;
      if (log < 0 || (isFarBehind && checkpointed === before)) return undefined;
      if (!isFarBehind || round === 3) return log;
      this.#letGo();
      this.#takeSnapshot();
    }
  }

  /** Gives up the write lock and truncates the log. Only another process can get a commit in between. */
  #empty(unwiped: Unwiped): Outcome {
    const version = (): number => this.#get<{ data_version: number }>("PRAGMA data_version").data_version;
    const before = version();
    this.#holder.exec(`${NUDGE}; COMMIT`);
    const { busy, checkpointed, log } = this.#get<Checkpointed>("PRAGMA wal_checkpoint(TRUNCATE)");
    // Its pages may have reached the file unseen, and are no longer sure to be in the log.
    if (version() !== before && checkpointed === log) {
      unwiped.after = 0;
      return "more";
    }
    return busy ? "blocked" : "done";
  }

  async #checkpoint(): Promise<Checkpointed> {
    const result = this.#wal.isLongerThan(this.#moved() + FRAMES_ON_THE_LOOP)
      ? await runInThread<Checkpointed>(this.#file, CHECKPOINT)
      : (this.#mover.prepare(CHECKPOINT).get() as unknown as Checkpointed);
    this.#reached = { salt: this.#wal.salt(), frames: Math.max(result.checkpointed, 0) };
    return result;
  }

  #moved(): number {
    return this.#reached.salt === this.#wal.salt() ? this.#reached.frames : 0;
  }

  #get<Row>(sql: string): Row {
    return this.#holder.prepare(sql).get() as Row;
  }

  #takeSnapshot(): void {
    this.#holder.exec("BEGIN; SELECT 1 FROM counters");
  }

  #letGo(): void {
    if (this.#holder.isTransaction) this.#holder.exec("ROLLBACK");
  }

  /** A step that breaks off saves nothing, so the stamp differs then too. */
  #load(): Unwiped {
    try {
      const { stamp, pages, after } = JSON.parse(fs.readFileSync(path.join(this.#folder, "unwiped.json"), "utf8"));
      if (stamp === this.#pages.stamp()) return { pages: new Set(pages), after };
    } catch {
      // Whatever is wrong with the record, a sweep makes up for it.
    }
    return { pages: new Set(), after: 0 };
  }

  #save({ pages, after }: Unwiped): void {
    const record = JSON.stringify({ stamp: this.#pages.stamp(), pages: [...pages], after });
    fs.writeFileSync(path.join(this.#folder, "unwiped.json"), record, { mode: 0o600 });
  }
}
