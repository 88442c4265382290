import fs from "node:fs";
import path from "node:path";
import { createFilesMatcher, type FileMatcher, parseTsconfig, type TsConfigJsonResolved } from "get-tsconfig";

export interface Tsconfig {
  file: string;
  options: NonNullable<TsConfigJsonResolved["compilerOptions"]>;
  /** Absolute. `baseUrl` is gone from TypeScript 7, so it is folded into these. */
  paths: Record<string, string[]>;
  references: string[];
  includes: FileMatcher;
  /** Why the file cannot be used. */
  error?: unknown;
}

function pathsOf(file: string, options: Tsconfig["options"]): Tsconfig["paths"] {
  const { baseUrl, paths = {} } = options;
  // Where `paths` was written, when that was in a file that this one extends.
  const [implicitBase] = Object.getOwnPropertySymbols(options).map((symbol) => Reflect.get(options, symbol));
  const base = path.resolve(path.dirname(file), baseUrl ?? implicitBase ?? ".");
  const patterns = Object.entries({ ...(baseUrl && { "*": ["*"] }), ...paths });
  return Object.fromEntries(
    patterns.map(([pattern, targets]) => [pattern, targets.map((target) => path.resolve(base, target))]),
  );
}

/** Which tsconfig.json holds for which file. */
export class Tsconfigs {
  /** With those that they extend. */
  readonly filesRead = new Set<string>();
  readonly #onLook: (file: string) => void;
  readonly #nearest = new Map<string, Tsconfig | undefined>();
  readonly #parsed = new Map<string, Tsconfig>();

  /** `onLook` hears of every file that the answers depend on, also of those that are missing. */
  constructor(onLook: (file: string) => void) {
    this.#onLook = onLook;
  }

  nearest(folder: string): Tsconfig | undefined {
    if (!this.#nearest.has(folder)) {
      const candidates = ["tsconfig.json", "jsconfig.json"].map((name) => path.join(folder, name));
      for (const candidate of candidates) this.#onLook(candidate);
      const file = candidates.find((candidate) => fs.existsSync(candidate));
      const parent = path.dirname(folder);
      this.#nearest.set(folder, file ? this.#parse(file) : parent === folder ? undefined : this.nearest(parent));
    }
    return this.#nearest.get(folder);
  }

  /** The nearest, unless that leaves the file to a project that it refers to. None holds for an installed package. */
  of(file: string): Tsconfig | undefined {
    const nearest = /[/\\]node_modules[/\\]/.test(file) ? undefined : this.nearest(path.dirname(file));
    if (!nearest?.references.length) return nearest;
    const projects = new Set([nearest]);
    for (const { references } of projects) for (const each of references) projects.add(this.#parse(each));
    const hasPaths = ({ file, paths }: Tsconfig): boolean =>
      path.dirname(file) === path.dirname(nearest.file) && Object.keys(paths).length > 0;
    // A new tools folder is in no project yet, and is written like the code beside it.
    return [...projects].find(({ includes }) => includes(file)) ?? [...projects].find(hasPaths) ?? nearest;
  }

  #parse(file: string): Tsconfig {
    let parsed = this.#parsed.get(file);
    if (parsed) return parsed;
    const cache = new Map<string, string>();
    this.#onLook(file);
    try {
      const config = parseTsconfig(file, cache);
      const { compilerOptions: options = {} } = config;
      const references = (config.references ?? []).map((reference) =>
        path.resolve(path.dirname(file), reference.path, reference.path.endsWith(".json") ? "" : "tsconfig.json"),
      );
      const includes = createFilesMatcher({ config, path: file });
      parsed = { file, options, paths: pathsOf(file, options), references, includes };
    } catch (error) {
      parsed = { file, options: {}, paths: {}, references: [], includes: () => undefined, error };
    }
    for (const key of cache.keys()) {
      const read = /^readFileSync:(.*):utf8$/.exec(key)?.[1];
      if (!read) continue;
      this.#onLook(read);
      this.filesRead.add(read);
    }
    this.#parsed.set(file, parsed);
    return parsed;
  }
}
