import fs from "node:fs";
import path from "node:path";
import { relativePath } from "../../core/system/paths.ts";

/** By path from the project root. A file that was looked for and not found has the stamp "". */
export type Stamps = Record<string, string>;

/** A change to one of these can change what any import leads to. */
export const PACKAGE_FILES = ["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];

/** File times lag the clock a little. */
export const CLOCK_LAG_MS = 10;

const stampFrom = ({ ino, size, ctimeMs }: fs.Stats): string => `${ino}:${size}:${ctimeMs}`;

export const changedFiles = (root: string, stamps: Stamps): string[] => new Inputs(root).changedSince(stamps);

/**
 * Notes every file that a build depends on, so that the next command can tell whether the build is stale.
 * Each is looked at once. If it is saved after that, the next look finds another stamp.
 */
export class Inputs {
  readonly stamps: Stamps = {};
  readonly #root: string;
  readonly #startedAt = Date.now();
  readonly #seen = new Map<string, { stamp: string; stats?: fs.Stats }>();

  constructor(root: string) {
    this.#root = root;
  }

  changedSince(stamps: Stamps): string[] {
    return Object.keys(stamps).filter((name) => this.#look(name).stamp !== stamps[name]);
  }

  /** What was found, if the file has been looked at. */
  statsOf(file: string): fs.Stats | undefined {
    return this.#seen.get(this.#nameOf(file))?.stats;
  }

  /** With the project's folders above it, where a new file or link can change what an import leads to. */
  addImported(file: string): void {
    const name = this.#nameOf(file);
    this.#note(name);
    // The names of the files in tools/ are part of the build's key.
    if (path.isAbsolute(name) || /^(\.\.|(subagents\/[^/]+\/)*tools)\/|(^|\/)node_modules\//i.test(name)) return;
    for (let folder = path.posix.dirname(name); folder !== "."; folder = path.posix.dirname(folder)) this.#note(folder);
  }

  add(file: string): void {
    this.#note(this.#nameOf(file));
  }

  #nameOf(file: string): string {
    if (this.#seen.has(file)) return file;
    return relativePath(this.#root, path.isAbsolute(file) ? file : path.resolve(this.#root, file));
  }

  #note(name: string): void {
    const { stamp, stats } = this.#look(name);
    // A file saved during the build may have been read before or after.
    this.stamps[name] = (stats?.ctimeMs ?? 0) > this.#startedAt - CLOCK_LAG_MS ? "unsure" : stamp;
  }

  #look(name: string): { stamp: string; stats?: fs.Stats } {
    let found = this.#seen.get(name);
    if (found) return found;
    try {
      const stats = fs.statSync(path.isAbsolute(name) ? name : `${this.#root}/${name}`, { throwIfNoEntry: false });
      found = { stamp: stats ? stampFrom(stats) : "", stats };
    } catch {
      found = { stamp: "" };
    }
    this.#seen.set(name, found);
    return found;
  }
}
