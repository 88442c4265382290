// When the write-ahead log is checkpointed. Triggers count each deletion in its own transaction, so whichever process
// comes next erases what a crash or a backup has kept another from erasing.
import { setTimeout as sleep } from "node:timers/promises";
import type { Driver } from "../../core/system/sqlite-driver.ts";
import { Checkpointer, type Goal } from "./checkpointer.ts";
import type { Connection } from "./connection.ts";
import { inodeOf } from "./page-file.ts";
import { runInThread } from "./statement-thread.ts";
import { WalFile } from "./wal-file.ts";

const FRAMES_A_CHECKPOINT = 1000;
const LOOK_MS = 1000;
/** Under load, a second's log is so long that its checkpoint would need a thread, whose start costs more than the work. */
const WRITES_A_LOOK = 1200;
const RETRY_MS = 20;
/** Another process's reads pass in a moment. Its backup does not, and is left to finish. */
const TRIES = 8;
const LONGEST_ERASURE_WAIT_MS = 2000;

export const ERASURE_DUE = "SELECT deletions FROM counters WHERE deletions > erased";

export class Upkeep {
  readonly #Driver: Driver;
  readonly #file: string;
  readonly #inode: string;
  readonly #store: Connection;
  #checkpointer: Checkpointer | undefined;
  #wal: WalFile | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #writes = 0;
  #isLooking = false;
  #failure: unknown;
  #hasDeleted = false;
  #isClosing = false;

  constructor(Driver: Driver, file: string, store: Connection) {
    this.#Driver = Driver;
    this.#file = file;
    this.#inode = inodeOf(file);
    this.#store = store;
    store.onCommit = (writes) => {
      // A commit adds pages to the log that the writes of a group would share.
      this.#writes += writes + 1;
      if (this.#writes >= WRITES_A_LOOK) return this.#look();
      this.#timer ??= setTimeout(() => this.#look(), LOOK_MS).unref();
    };
  }

  /** Starts what is due, and throws what went wrong the time before. */
  tidy(): void {
    const failure = this.#failure;
    this.#failure = undefined;
    this.#look();
    if (failure) throw failure;
  }

  /** Resolves when what has been deleted is gone from the files. If that takes long, it goes on in the background. */
  erase(): Promise<void> {
    this.#hasDeleted = true;
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, LONGEST_ERASURE_WAIT_MS);
      this.#inTurn(() => this.#erase(TRIES)).then(() => resolve(clearTimeout(timer)));
    });
  }

  keepUp(): Promise<unknown> {
    return this.#inTurn(async () => {
      if (!this.#isClosing) await this.#restartIfLong();
    });
  }

  async writeAside(sql: string, ...values: (string | number)[]): Promise<void> {
    await this.#inTurn(async () => {
      if (!this.#isClosing) await runInThread(this.#checkedFile(), sql, ...values);
    });
  }

  /** The last process to close leaves everything in the database's own file, and nothing to erase. */
  async close(isLast: boolean): Promise<void> {
    this.#isClosing = true;
    await this.#inTurn(async () => {
      if (isLast || this.#hasDeleted) await this.#erase(TRIES);
      if (isLast && this.#walFile().bytes()) await this.#reach("empty", TRIES);
    });
    clearTimeout(this.#timer);
    this.#checkpointer?.close();
    this.#wal?.close();
  }

  #look(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writes = 0;
    if (this.#isLooking || this.#isClosing) return;
    this.#isLooking = true;
    this.#inTurn(async () => {
      await this.#erase(1);
      await this.#restartIfLong();
    }).then(() => {
      this.#isLooking = false;
    });
  }

  /** Never rejects: all that was committed is safe in the log, and the next look tries again. */
  #inTurn(work: () => Promise<void>): Promise<unknown> {
    this.#last = this.#last.then(work).catch((error: unknown) => {
      this.#failure = this.#store.explain(error);
    });
    return this.#last;
  }

  async #restartIfLong(): Promise<void> {
    if (this.#walFile().isLongerThan(FRAMES_A_CHECKPOINT)) await this.#reach("restart", 1);
  }

  async #erase(tries: number): Promise<void> {
    const due = this.#store.get<{ deletions: number }>(ERASURE_DUE);
    if (!due || !(await this.#reach("erase", tries))) return;
    await this.#store.write(false, () => this.#store.run("UPDATE counters SET erased = max(erased, ?)", due.deletions));
  }

  async #reach(goal: Goal, tries: number): Promise<boolean> {
    const file = this.#checkedFile();
    this.#checkpointer ??= new Checkpointer(this.#Driver, file);
    for (let triesLeft = tries; ; await sleep(RETRY_MS)) {
      const outcome = await this.#checkpointer.step(goal);
      this.#store.checkSound();
      if (outcome === "done" || (outcome === "blocked" && !--triesLeft)) return outcome === "done";
    }
  }

  /** If its path has come to lead to another file, that must not be mixed with this one's log. */
  #checkedFile(): string {
    if (inodeOf(this.#file) !== this.#inode) throw new Error(`${this.#file} has been replaced.`);
    this.#store.checkSound();
    return this.#file;
  }

  #walFile(): WalFile {
    return (this.#wal ??= new WalFile(this.#file));
  }
}
