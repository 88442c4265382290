import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../../core/errors.ts";
import { show } from "./lines.ts";

const GONE = ["ENOENT", "ENOTDIR", "EACCES", "EPERM"];

/**
 * Watches folders, not files, so a file that is saved by rename stays watched. Node's recursive mode would take in
 * all of node_modules on Linux.
 */
export class Watcher {
  readonly #watchers = new Map<string, fs.FSWatcher>();
  /** The folders whose subfolders are watched too. */
  readonly #trees = new Set<string>();
  readonly #isIgnored: (place: string) => boolean;
  readonly #onChange: (place: string) => void;
  #hasWarned = false;

  constructor(isIgnored: (place: string) => boolean, onChange: (place: string) => void) {
    this.#isIgnored = isIgnored;
    this.#onChange = onChange;
  }

  get size(): number {
    return this.#watchers.size;
  }

  addTree(folder: string): void {
    if (this.#trees.has(folder) || !this.add(folder)) return;
    // An install shows at the top of node_modules.
    if (path.basename(folder) === "node_modules") return;
    this.#trees.add(folder);
    this.#attempt(() => {
      for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
        const place = path.join(folder, entry.name);
        if (entry.isDirectory() && !this.#isIgnored(place)) this.addTree(place);
      }
    });
  }

  add(folder: string): boolean {
    if (this.#watchers.has(folder)) return true;
    this.#attempt(() => {
      const watcher = fs.watch(folder, (_, name) => this.#notice(folder, path.join(folder, name ?? "")));
      this.#watchers.set(
        folder,
        watcher.on("error", () => this.#forget(folder)),
      );
    });
    return this.#watchers.has(folder);
  }

  #notice(folder: string, place: string): void {
    if (this.#isIgnored(place)) return;
    // A watch stays with a folder that is moved or removed, and never sees the one that takes its place.
    if (place !== folder && this.#watchers.has(place)) this.#forget(place);
    this.#attempt(() => {
      if (this.#trees.has(folder) && fs.lstatSync(place).isDirectory()) this.addTree(place);
    });
    this.#onChange(place);
  }

  #forget(top: string): void {
    for (const [folder, watcher] of this.#watchers) {
      if (folder !== top && !folder.startsWith(top + path.sep)) continue;
      watcher.close();
      this.#watchers.delete(folder);
      this.#trees.delete(folder);
    }
  }

  #attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      if (this.#hasWarned || GONE.includes((error as NodeJS.ErrnoException).code ?? "")) return;
      this.#hasWarned = true;
      show("warn", "yellow", `Some changes will go unseen: ${messageOf(error)}. Raise the system's limit on watches.`);
    }
  }
}
