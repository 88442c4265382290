import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { sha256 } from "../project/hash.ts";
import { readRuntimeIndex } from "../project/package-files.ts";
import { cannotWrite, type Project } from "../project/project.ts";

/** An entry that this build does not need may be one that another build is about to copy. */
const GRACE_MS = 10 * 60_000;

/** Files in a feature's folder under `.build`, each named after all that it was made from. */
export class Cache {
  readonly #folder: string;
  readonly #buildId = readRuntimeIndex().buildId;
  readonly #needed = new Set<string>();

  /** Each agent has a cache of its own, because it prunes what it does not need. */
  constructor({ root, base }: Project, feature: string) {
    this.#folder = path.join(root, ".build", base, feature);
  }

  /** The place of an entry, which `prune` then spares. */
  place(...sources: string[]): string {
    const file = path.join(this.#folder, sha256(JSON.stringify([this.#buildId, sources])));
    this.#needed.add(file);
    return file;
  }

  /** Undefined if the entry is missing or damaged. */
  readJson<Value>(file: string): Value | undefined {
    try {
      return JSON.parse(fs.readFileSync(file, "utf8"));
    } catch {
      return undefined;
    }
  }

  /** Whether the entry is there and whole. If so, other builds spare it for a while. */
  claim(file: string, hash: string): boolean {
    try {
      fs.utimesSync(file, new Date(), new Date());
      return sha256(fs.readFileSync(file)) === hash;
    } catch {
      return false;
    }
  }

  write(file: string, content: string | Uint8Array): void {
    const draft = `${file}.${randomUUID()}`;
    try {
      fs.mkdirSync(this.#folder, { recursive: true });
      fs.writeFileSync(draft, content);
      fs.renameSync(draft, file);
    } catch (error) {
      throw cannotWrite(error);
    }
  }

  prune(): void {
    for (const name of fs.existsSync(this.#folder) ? fs.readdirSync(this.#folder) : []) {
      const file = path.join(this.#folder, name);
      if (this.#needed.has(file)) continue;
      const usedAt = fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (usedAt < Date.now() - GRACE_MS) fs.rmSync(file, { force: true, recursive: true });
    }
  }
}
