import type { Database } from "../database.ts";
import { FORMAT } from "./formats.ts";
import type { Identity } from "./identity.ts";

/** How long a process leaves work to a later one that has gone, which may only be restarting. */
const RESTART_MS = 15_000;

interface WorkerRow {
  holder: string;
  deployment: string;
  format: number;
  abilities: string;
  /** In the order of joining. */
  place: number;
  has_left: number;
}

/** The processes that take up stored work, and which of them should take what. */
export class Workers {
  readonly self: Identity;
  readonly #db: Database;
  readonly #namesByDigest = new Map<string, Set<string>>();
  /** When this process first found each gone. */
  readonly #goneAt = new Map<string, number>();

  constructor(db: Database, self: Identity) {
    this.#db = db;
    this.self = self;
  }

  async join(): Promise<void> {
    const rows = await this.#all();
    const { holders } = this.#db;
    if (rows.some(({ holder }) => holder === holders.self)) return;
    const gone: string[] = [];
    for (const row of rows)
      if (row.deployment === this.self.deployment && !(await this.#isPresent(row))) gone.push(row.holder);
    await this.#db.write(false, (tx) => {
      tx.run(
        `INSERT INTO workers (holder, deployment, format, abilities, place)
          VALUES (?, ?, ${FORMAT}, ?, (SELECT coalesce(max(place), 0) + 1 FROM workers)) ON CONFLICT DO NOTHING`,
        ...[holders.enlist(), this.self.deployment, this.self.abilities],
      );
      tx.run("DELETE FROM workers WHERE holder = ANY(?)", gone);
    });
  }

  leave(): Promise<void> {
    const sql = "UPDATE workers SET has_left = 1 WHERE holder = ?";
    return this.#db.write(false, (tx) => tx.run(sql, this.#db.holders.self));
  }

  async isServed(deployment: string, format: number): Promise<boolean> {
    for (const row of await this.#all())
      if (row.deployment === deployment && row.format >= format && (await this.#isPresent(row))) return true;
    return false;
  }

  /**
   * Whether this process should carry on work that a build with these abilities began. It should unless another is
   * there that lacks only some of what this one lacks, so that of all who are there, one always does.
   */
  async isBestFor(abilities: string): Promise<boolean> {
    const { self } = this;
    if (abilities === self.abilities) return true;
    const needed = [...(await this.#namesOf(abilities))];
    const own = await this.#namesOf(self.abilities);
    const lacking = needed.filter((name) => !own.has(name));
    if (!lacking.length) return true;
    const rows = await this.#all();
    const ownPlace = rows.find(({ holder }) => holder === this.#db.holders.self)?.place ?? Infinity;
    for (const row of rows.filter(({ deployment, format }) => deployment === self.deployment && format >= FORMAT)) {
      const theirs = await this.#namesOf(row.abilities);
      const isBetter =
        lacking.some((name) => theirs.has(name)) && needed.every((name) => theirs.has(name) || !own.has(name));
      if (!isBetter) continue;
      if (await this.#isPresent(row)) return false;
      if (!this.#goneAt.has(row.holder)) this.#goneAt.set(row.holder, performance.now());
      if (row.place > ownPlace && performance.now() < (this.#goneAt.get(row.holder) as number) + RESTART_MS)
        return false;
    }
    return true;
  }

  #all(): Promise<WorkerRow[]> {
    return this.#db.all("SELECT * FROM workers");
  }

  async #isPresent({ holder, has_left }: WorkerRow): Promise<boolean> {
    return !has_left && this.#db.holders.isAlive(holder);
  }

  async #namesOf(digest: string): Promise<Set<string>> {
    let names = this.#namesByDigest.get(digest);
    if (!names) {
      const row = await this.#db.get<{ names: string }>("SELECT names FROM abilities WHERE digest = ?", digest);
      names = new Set<string>(row && JSON.parse(row.names));
      if (row) this.#namesByDigest.set(digest, names);
    }
    return names;
  }
}
