import { API } from "typescript/sync";

/** TypeScript's own process. One that is kept spares the next reading its start and the parsing of unchanged files. */
export class CheckerProcess {
  readonly api: API;
  #earlier: { dispose(): void }[] = [];
  #current: { dispose(): void }[] = [];

  constructor(root: string) {
    this.api = new API({ cwd: root });
  }

  /** Parsed files stay cached while a program holds them, so each lives until the next reading is over. */
  hold<Held extends { dispose(): void }>(held: Held): Held {
    this.#current.push(held);
    return held;
  }

  endReading(): void {
    for (const held of this.#earlier) held.dispose();
    [this.#earlier, this.#current] = [this.#current, []];
  }
}

/** Where a process that builds again and again keeps the checker between readings. */
export interface KeptChecker {
  checker?: CheckerProcess;
}
