import fs from "node:fs";
import path from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { findProject } from "../../compiler/agents/find-project.ts";
import { keyOf } from "../../compiler/build/build-key.ts";
import { outputOf } from "../../compiler/build/options.ts";
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import { DevBuilder } from "../../compiler/dev/dev-builder.ts";
import { claim } from "../../compiler/output/lock.ts";
import { CLOCK_LAG_MS, changedFiles, Inputs, type Stamps } from "../../compiler/project/inputs.ts";
import { type Diagnostic, hasErrors } from "../../core/errors/diagnostic.ts";
import { isInside, relativePath } from "../../core/system/paths.ts";
import { filesNamed } from "../../core/system/text-file.ts";
import { toFailure } from "./failure.ts";
import { Watcher } from "./watcher.ts";

// What an import that leads nowhere may be waiting for: a module, a folder or a package.
const MAY_BE_IMPORTED = /\.([cm]?[jt]sx?|json)$|(^|\/)[^./]+$|(^|\/)node_modules\//;

const MOST_REPEATS = 3;
const LONGEST_EMPTY_MS = 500;
const ENV_FILE = /^\.env$/i;

export interface Attempt {
  /** By path from the project root. */
  changed: string[];
  diagnostics: Diagnostic[];
}

/** The project's files: watches them, and builds when one that matters has changed. */
export class Sources {
  /** Where the latest build went, from the project root. */
  output = "";
  readonly #builder = new DevBuilder();
  readonly #root: string;
  readonly #open: () => ProjectSetup;
  readonly #onChange: () => void;
  readonly #watcher: Watcher;
  readonly #touched = new Set<string>();
  /** Tells apart the output folders, if the project is developed by several processes. */
  #number = 1;
  /** What the latest build read, also if it failed. */
  #stamps: Stamps = {};
  #savedAt = 0;
  #dataFolder: string;
  /** What the last attempt was made from, whether or not it succeeded. */
  #last: { key: string; stamps: Stamps; hasErrors: boolean } | undefined;

  constructor(open: () => ProjectSetup, onChange: () => void) {
    const { root, dataFolder } = open();
    this.#root = root;
    this.#dataFolder = dataFolder;
    this.#open = open;
    this.#onChange = onChange;
    this.#watcher = new Watcher(
      (place) => this.#isIgnored(place),
      (place) => this.#notice(relativePath(root, place)),
    );
    this.#watcher.addTree(root);
  }

  #notice(name: string): void {
    this.#touched.add(name);
    if (this.#last?.stamps[name]) this.#savedAt = Date.now();
    this.#onChange();
  }

  /** What a waiting worker may load of the last build. */
  lendModules(): string[] {
    return this.#builder.lendModules();
  }

  /** Whether a file that the last build read has changed since. */
  hasChanged(): boolean {
    return this.#edited().length > 0 || [...this.#touched].some((name) => ENV_FILE.test(name));
  }

  /** Most editors empty a file before they write it, and a build in between would lack what it holds. */
  async #awaitContent(): Promise<void> {
    const isEmptied = (name: string): boolean => {
      if (!this.#last?.stamps[name] && !ENV_FILE.test(name)) return false;
      const file = path.resolve(this.#root, name);
      return fs.existsSync(file) && fs.statSync(file).size === 0;
    };
    const deadline = Date.now() + LONGEST_EMPTY_MS;
    // A build cannot vouch for a file that was saved a moment before it, and would be made again.
    const isTooSoon = (): boolean => Date.now() <= this.#savedAt + CLOCK_LAG_MS;
    while (Date.now() < deadline && (isTooSoon() || [...this.#touched].some(isEmptied))) await sleep(CLOCK_LAG_MS);
  }

  /** Undefined if there was nothing to do. */
  async build(): Promise<Attempt | undefined> {
    let attempt = await this.#attempt();
    // A file that was saved during the build may have been read half written.
    for (let repeats = 0; attempt && repeats < MOST_REPEATS; repeats++) {
      await nextTurn();
      if (![...this.#touched].some((name) => this.#last?.stamps[name])) break;
      const again = await this.#attempt();
      if (again) attempt = { ...again, changed: [...new Set([...attempt.changed, ...again.changed])] };
    }
    return attempt;
  }

  async #attempt(): Promise<Attempt | undefined> {
    await this.#awaitContent().catch(() => {});
    const root = this.#root;
    const touched = [...this.#touched];
    this.#touched.clear();
    const last = this.#last;
    const inputs = new Inputs(root);
    const edited = inputs.changedSince(last?.stamps ?? {});
    let key = "";
    let diagnostics: Diagnostic[];
    try {
      // The worker reads it later, and may do so in the middle of a save that changes nothing.
      for (const name of filesNamed(root, [".env"])) inputs.add(name);
      const setup = { ...this.#open(), forDev: this.#number };
      const project = findProject(root);
      this.#dataFolder = setup.dataFolder;
      key = JSON.stringify([keyOf(project), setup.env]);
      const mayBeMended = last?.hasErrors && touched.some((name) => MAY_BE_IMPORTED.test(name));
      if (key === last?.key && !edited.length && !mayBeMended) return undefined;
      while (outputOf(setup) !== this.output && !claim(path.join(root, outputOf(setup)))) setup.forDev = ++this.#number;
      this.output = outputOf(setup);
      this.#stamps = inputs.stamps;
      diagnostics = await this.#builder.build(project, setup, inputs);
    } catch (error) {
      // With no key, any change leads to another attempt.
      key = "";
      diagnostics = [toFailure(root, error).diagnostic];
    }
    const stamps = this.#stamps;
    this.#last = { key, stamps, hasErrors: hasErrors(diagnostics) };
    const added = touched.filter((name) => Object.hasOwn(stamps, name) || ENV_FILE.test(name));
    return { changed: [...new Set([...added, ...edited])], diagnostics };
  }

  #edited(): string[] {
    return changedFiles(this.#root, this.#last?.stamps ?? {});
  }

  /** Extends the watch to what the last build read outside the project, or through a link. */
  watchInputs(): void {
    const folders = new Set<string>();
    for (const [name, stamp] of Object.entries({ ...this.#last?.stamps, ".env": "read" })) {
      if (!stamp || name.includes("node_modules/")) continue;
      folders.add(path.dirname(name));
      // Only an agent's settings and instructions, and the like, are noted by the name of their link.
      if (!/^(subagents\/[^/]+\/)*[^/]+$/i.test(name)) continue;
      try {
        folders.add(path.dirname(fs.realpathSync(path.join(this.#root, name))));
      } catch {
        // It is gone, which the watch on its folder tells.
      }
    }
    const added = [...folders].filter((folder) => this.#watcher.follow(path.resolve(this.#root, folder)));
    // A new watch does not report what was saved between the build and now.
    if (added.length) for (const name of this.#edited()) this.#notice(name);
  }

  #isIgnored(place: string): boolean {
    if (place === this.#dataFolder) return !isInside(place, this.#root);
    return /^\.(?!env$)/i.test(path.basename(place)) && !this.#last?.stamps[relativePath(this.#root, place)];
  }
}
