import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../../core/errors/error.ts";
import { isInside } from "../../core/system/paths.ts";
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
  /** Folders that no tree holds, and whose return therefore has to be looked out for. */
  readonly #followed = new Set<string>();
  readonly #isIgnored: (place: string) => boolean;
  readonly #onChange: (place: string) => void;
  #hasWarned = false;

  constructor(isIgnored: (place: string) => boolean, onChange: (place: string) => void) {
    this.#isIgnored = isIgnored;
    this.#onChange = onChange;
  }

  /** Watches the folder, and any that takes its place. True if it was not watched until now. */
  follow(folder: string): boolean {
    if (this.#trees.has(folder)) return false;
    this.#followed.add(folder);
    return !this.#watchers.has(folder) && this.#approach(folder);
  }

  /** Watches the folder or, while it is missing, the nearest one above it. */
  #approach(folder: string): boolean {
    const parent = path.dirname(folder);
    // The second try is for a folder that was made just before its parent was watched.
    return this.#add(folder) || (parent !== folder && this.#approach(parent) && this.#add(folder));
  }

  addTree(folder: string): void {
    if (this.#trees.has(folder) || !this.#add(folder)) return;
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

  #add(folder: string): boolean {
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
    // A watch stays with a folder that is moved or removed, and never sees the one that takes its place.
    // It reports that under the folder's own name.
    const mayBeGone = !this.#trees.has(folder) && path.basename(place) === path.basename(folder);
    if (mayBeGone) this.#drop(folder);
    else if (this.#isIgnored(place)) return;
    if (this.#trees.has(folder)) {
      if (place !== folder && this.#watchers.has(place)) this.#forget(place);
      this.#attempt(() => fs.lstatSync(place).isDirectory() && this.addTree(place));
    } else if (this.#followed.has(place) && !this.#trees.has(place)) this.#drop(place);
    for (const followed of this.#followed) this.#approach(followed);
    this.#onChange(place);
  }

  #forget(top: string): void {
    for (const folder of this.#watchers.keys()) if (isInside(top, folder)) this.#drop(folder);
  }

  #drop(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
    this.#trees.delete(folder);
  }

  #attempt(work: () => unknown): void {
    try {
      work();
    } catch (error) {
      if (this.#hasWarned || GONE.includes((error as NodeJS.ErrnoException).code ?? "")) return;
      this.#hasWarned = true;
      show("warn", "yellow", `Some changes will go unseen: ${messageOf(error)}. Raise the system's limit on watches.`);
    }
  }
}
