// A server loads much of its runtime on first use. Its tools and knowledge are in memory, and its assets may change.
import fs from "node:fs";
import path from "node:path";
import type { Log } from "../core/api/run.ts";
import { buildLost } from "../core/errors/not-ready.ts";

export interface BuildCheck {
  /** Quick enough to ask for every run. */
  hasChanged(): boolean;
  /** Throws `not-ready` from the moment that a file is missed, since an import that has failed is not tried again. */
  check(): void;
}

const timeOf = (file: string): number | undefined => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs;

/** Undefined for an agent that has been bundled into another program. */
export function watchBuild(folder: string, log: Log): BuildCheck | undefined {
  const [agent, runtime] = [path.join(folder, "agent.mjs"), path.join(folder, "runtime")];
  let [builtAt, seenAt] = [timeOf(agent), timeOf(runtime)];
  if (builtAt === undefined || seenAt === undefined) return undefined;
  // The name of a shared file changes with its content.
  const needed = fs.readdirSync(runtime).map((name) => path.join(runtime, name));
  // While this file stays, the build is of the same agentfold, and has dropped only what the project no longer uses.
  const own = path.join(runtime, path.basename(import.meta.url));
  let missing: string | undefined;
  return {
    hasChanged: () => timeOf(runtime) !== seenAt,
    check() {
      const [built, now] = [timeOf(agent), timeOf(runtime)];
      if (now !== seenAt && !fs.existsSync(own)) missing ??= needed.find((file) => !fs.existsSync(file));
      if (built !== builtAt && !missing)
        log.warn("The build has been replaced. This process serves the old one until it is restarted.", { folder });
      [builtAt, seenAt] = [built, now];
      if (missing) throw buildLost(`${missing} is gone. Restart.`);
    },
  };
}
