import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { type Machine, thisMachine } from "../../core/system/machine.ts";

/** A file in this package's `dist/`. All of the compiler is bundled into `dist/lib/`. */
export const packageFile = (name: string): string => fileURLToPath(new URL(`../${name}`, import.meta.url));

/** What the package's own build recorded about the prebuilt runtime. */
export interface RuntimeIndex {
  /** Changes whenever the compiler or the runtime does. */
  buildId: string;
  /** The files that each entry needs, itself included. */
  entries: Record<string, string[]>;
  /** Of each file, which spares every build reading some megabytes. */
  hashes: Record<string, string>;
}

export const readRuntimeIndex = (): RuntimeIndex =>
  JSON.parse(fs.readFileSync(packageFile("runtime/index.json"), "utf8"));

/** The prebuilt SQLite addon for a platform, if that optional dependency is installed. */
export function findSqliteAddon({ os, cpu, libc }: Machine = thisMachine()): string | undefined {
  try {
    const entry = createRequire(import.meta.url).resolve("@photostructure/sqlite");
    const file = path.join(entry, `../../prebuilds/${os}-${cpu}/@photostructure+sqlite.${libc}.node`);
    return fs.existsSync(file) ? file : undefined;
  } catch {
    return undefined;
  }
}
