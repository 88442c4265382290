import fs from "node:fs/promises";
import path from "node:path";
import { FIRST_KEY, type Member, type Roster, type RunOwner, type StrandedWork } from "../../engine/store/roster.ts";
import type { Database } from "../database.ts";
import { unlessGone } from "../workspace-rows.ts";
import { FORMAT } from "./formats.ts";
import { digestOf, type Identity, identify, NOBODY, ownsOldWork, readDeployments, toDeployment } from "./identity.ts";
import { Workers } from "./workers.ts";

/** Work that has been due for less may be about to be taken. */
const OVERDUE_MS = 3000;

/** What the names of format 2's processes start with. */
const OLDER_PROCESS = "process_";

/** This process's standing among those that share its store. */
class StoreRoster implements Roster {
  readonly self: Identity;
  readonly workers: Workers;
  readonly #db: Database;
  readonly #dataFolder: string;
  readonly #member: Member | undefined;
  #takesWork = false;
  #awaitsInheritance = false;
  #hasSignedInUsers: boolean | undefined;

  constructor(db: Database, dataFolder: string, self: Identity, member?: Member) {
    this.#db = db;
    this.#dataFolder = dataFolder;
    this.#member = member;
    this.self = { ...self };
    this.workers = new Workers(db, this.self);
  }

  get deployment(): string {
    return this.self.deployment;
  }

  get processes(): Roster["processes"] {
    return this.#db.holders;
  }

  get awaitsInheritance(): boolean {
    return this.#awaitsInheritance;
  }

  async join(abilities: string[], takesWork: boolean): Promise<void> {
    const db = this.#db;
    const names = JSON.stringify(abilities.toSorted());
    const digest = (this.self.abilities = digestOf(names));
    this.#takesWork = takesWork;
    const { address, name, environment, build } = this.#member as Member;
    const rows = await readDeployments(db);
    const own = rows.find((row) => row.agent === name && row.environment === environment);
    const movesHere = takesWork || (!own?.was_served && own?.address !== address);
    if (movesHere || !(await db.get("SELECT 1 FROM abilities WHERE digest = ?", digest))) {
      await db.write(false, (tx) => {
        tx.run("INSERT INTO abilities (digest, names) VALUES (?, ?) ON CONFLICT DO NOTHING", digest, names);
        const sql =
          "UPDATE deployments SET address = ?, was_served = ?, seen_at = ? WHERE agent = ? AND environment = ?";
        if (movesHere) tx.run(sql, address, Number(takesWork), Date.now(), name, environment);
        if (takesWork) tx.run("UPDATE deployments SET served_build = ? WHERE key = ?", build, this.self.deployment);
      });
    }
    const isSettled = rows.some(({ key, has_inherited }) => key === this.self.deployment && has_inherited);
    this.#awaitsInheritance = !isSettled && (await this.#isHeir());
    await this.tend();
  }

  async leave(): Promise<void> {
    if (!this.#takesWork) return;
    this.#takesWork = false;
    await this.workers.leave();
  }

  async tend(): Promise<void> {
    // Also puts back a process that was taken for dead.
    if (this.#takesWork) await this.workers.join();
    if (!this.#awaitsInheritance || (await this.#hasOlderProcess())) return;
    const { inherit } = await import("./inherit.ts");
    await this.#db.write(false, (tx) => inherit(tx, this.self.deployment));
    this.#awaitsInheritance = false;
  }

  async stranded(): Promise<StrandedWork[]> {
    const keys = [FIRST_KEY, ...(await readDeployments(this.#db)).map(({ key }) => key)];
    // Naming every value of the index's first columns spares reading the sessions that are not due.
    const groups = await this.#db.all<{ deployment: string; format: number; sessions: number }>(
      `SELECT deployment, format, count(*) AS sessions FROM sessions INDEXED BY sessions_to_claim
        WHERE deployment = ANY(?) AND is_background % 2 IN (0, 1) AND wake_at <= ? GROUP BY deployment, format`,
      keys,
      Date.now() - OVERDUE_MS,
    );
    const stranded: StrandedWork[] = [];
    for (const { deployment: key, format, sessions } of groups) {
      const { deployment, isServed } = await this.#ownerOfWork(key, format);
      if (isServed) continue;
      // An older release has been back since this deployment inherited.
      if (!deployment && (await this.#isHeir())) this.#awaitsInheritance = true;
      else stranded.push({ deployment, sessions, isTooNew: format > FORMAT });
    }
    return stranded;
  }

  async ownerOf(runId: string): Promise<RunOwner> {
    return (await this.ownersOf([runId])).get(runId) ?? this.#ownerOfWork(FIRST_KEY, 0);
  }

  async ownersOf(runIds: string[]): Promise<Map<string, RunOwner>> {
    const sql = `SELECT r.id, s.deployment, s.format FROM runs r JOIN sessions s ON s.key = r.session
      WHERE r.id = ANY(?) ORDER BY r.id DESC`;
    const rows = await this.#db.all<{ id: string; deployment: string; format: number }>(sql, runIds);
    const [byWork, byRun] = [new Map<string, RunOwner>(), new Map<string, RunOwner>()];
    for (const { id, deployment, format } of rows) {
      const work = `${format} ${deployment}`;
      const owner = byWork.get(work) ?? (await this.#ownerOfWork(deployment, format));
      byWork.set(work, owner);
      byRun.set(id, owner);
    }
    return byRun;
  }

  async isServed(environment: string): Promise<boolean> {
    for (const row of await readDeployments(this.#db))
      if (row.environment === environment && (await this.workers.isServed(row.key, FORMAT))) return true;
    return false;
  }

  async servedBuilds(environment: string): Promise<(string | null)[]> {
    const rows = await readDeployments(this.#db);
    return rows.filter((row) => row.environment === environment && row.was_served).map((row) => row.served_build);
  }

  async markClosed(): Promise<void> {
    const { deployment } = this.self;
    if (await this.#db.get("SELECT 1 FROM deployments WHERE key = ? AND was_closed = 1", deployment)) return;
    await this.#db.write(true, (tx) => tx.run("UPDATE deployments SET was_closed = 1 WHERE key = ?", deployment));
  }

  async wasEverClosed(): Promise<boolean> {
    // Production also counts where it lives in another program, which has no gate of ours.
    const marked = `SELECT 1 FROM deployments
      WHERE was_closed = 1 OR (was_served = 1 AND lower(environment) = 'production')`;
    if (await this.#db.get(marked)) return true;
    // Servers of format 2 left no mark but their users' sessions.
    const signedIn = "SELECT 1 FROM sessions WHERE owner LIKE 'env/%' OR owner LIKE 'jwt%' LIMIT 1";
    return (this.#hasSignedInUsers ??= !!(await this.#db.get(signedIn)));
  }

  async #ownerOfWork(key: string, format: number): Promise<RunOwner> {
    const row = (await readDeployments(this.#db)).find((each) => each.key === key);
    const hasOlderServer = key === FIRST_KEY && (await this.#hasOlderProcess());
    const isServed = (hasOlderServer && format < 3) || (await this.workers.isServed(key, format));
    const isOwn = !!this.#member && key === this.self.deployment && format <= FORMAT;
    return { deployment: row && toDeployment(row), isOwn, isServed, hasOlderServer };
  }

  async #isHeir(): Promise<boolean> {
    if (!this.#member?.mayInherit || (await readDeployments(this.#db)).some(({ key }) => key === FIRST_KEY))
      return false;
    return ownsOldWork(this.#db, this.#member);
  }

  async #hasOlderProcess(): Promise<boolean> {
    const db = this.#db;
    const holders =
      db.dialect === "postgres"
        ? (await db.all<{ id: string }>("SELECT id FROM nodes")).map(({ id }) => id)
        : await fs.readdir(path.join(this.#dataFolder, "holders")).catch(unlessGone);
    for (const holder of holders ?? [])
      if (holder.startsWith(OLDER_PROCESS) && (await db.holders.isAlive(holder))) return true;
    return false;
  }
}

/** Closes the database if it fails. */
export async function openRoster(db: Database, dataFolder: string, member?: Member): Promise<StoreRoster> {
  try {
    return new StoreRoster(db, dataFolder, member ? await identify(db, member) : NOBODY, member);
  } catch (error) {
    await db.close();
    throw error;
  }
}
