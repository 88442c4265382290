// A server loads much of its build on first use, such as routes, skills and the knowledge index.
import fs from "node:fs";
import path from "node:path";
import type { Log } from "../core/api/run.ts";
import { buildLost } from "../core/errors/not-ready.ts";

/** The tools' code is bundled into the first of these, which is in memory. */
const NOT_NEEDED_AGAIN = /^agent\.|^types$|(^|\/)node_modules$|(^|\/)tools\/.*\.[cm]?[jt]sx?$/;

async function filesIn(root: string, folder = ""): Promise<string[]> {
  const entries = await fs.promises.readdir(path.join(root, folder), { withFileTypes: true }).catch(() => []);
  const found = entries.map((entry) => {
    const name = path.posix.join(folder, entry.name);
    if (NOT_NEEDED_AGAIN.test(name)) return [];
    return entry.isDirectory() ? filesIn(root, name) : [name];
  });
  return (await Promise.all(found)).flat();
}

export interface BuildCheck {
  /** Quick enough to ask for every run. */
  hasChanged(): boolean;
  /** Throws `not-ready` from the moment that a file is missed, since an import that has failed is not tried again. */
  check(): Promise<void>;
}

/** Undefined for an agent that has been bundled into another program. */
export function watchBuild(folder: string, log: Log): BuildCheck | undefined {
  const timeOf = (name: string): number | undefined =>
    fs.statSync(path.join(folder, name), { throwIfNoEntry: false })?.mtimeMs;
  const stamp = (): string => ["", "runtime"].map(timeOf).join();
  let builtAt = timeOf("agent.mjs");
  if (builtAt === undefined) return undefined;
  const needed = filesIn(folder);
  let seen = stamp();
  let missing: string | undefined;
  return {
    hasChanged: () => stamp() !== seen,
    async check() {
      const now = stamp();
      if (now !== seen && !missing) {
        const present = new Set(await filesIn(folder));
        missing = (await needed).find((name) => !present.has(name));
        if (!missing && builtAt !== timeOf("agent.mjs"))
          log.warn("The build has been replaced. This process serves the old one until it is restarted.", { folder });
        builtAt = timeOf("agent.mjs");
      }
      seen = now;
      if (missing) throw buildLost(`${path.join(folder, missing)} is gone. Restart.`);
    },
  };
}
