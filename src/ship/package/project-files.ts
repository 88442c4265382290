// Files of the project that no build copies, but that the app reads: those beside a helper, and local MCP servers.
import fs from "node:fs";
import path from "node:path";
import { USES_META } from "../../compiler/code/bundle.ts";
import { isHidden } from "../../compiler/project/files.ts";
import { isInside, relativePath } from "../../core/system/paths.ts";
import type { Contents } from "./contents.ts";

const SCRIPT = /\.[cm]?[jt]sx?$/;
const LITERAL = /["'`]([^"'`\n]*)["'`]/g;
/** The literals that follow the first argument of `join` or `resolve`. */
const JOINED = /\b(?:join|resolve)\((?:[^,;]|,\s*import\.meta){1,200},\s*((?:["'`][^"'`\n]*["'`][\s,]*)+)/g;
const WHOLE = /(?:URL\(\s*["'`]|dirname\s*(?:\+\s*["'`]|\})|["'`](?=\.\.?\/))([^"'`\n]*)/g;

/** The paths that a script spells out. Of one with a variable part, the folder before that. */
function pathsIn(text: string): string[] {
  const joined = [...text.matchAll(JOINED)].map(([, list = ""]) =>
    [...list.matchAll(LITERAL)].map(([, part]) => part).join("/"),
  );
  const whole = [...text.matchAll(WHOLE)].map(([, each = ""]) => each);
  return [...joined, ...whole].map((each) => each.replace(/[^/]*\$\{.*/, ""));
}

export class ProjectFiles {
  readonly #root: string;
  readonly #wanted = new Set<string>();
  readonly #refused = new Set<string>();

  constructor(root: string) {
    this.#root = root;
  }

  /** The same as in the project, so that relative paths still lead where they did. */
  placeOf(file: string): string {
    return relativePath(this.#root, file)
      .replace(/^(.*\/)?node_modules\//, "outside/installed/")
      .replace(/^(\.\.\/)+/, (ups) => `outside/${ups.length / 3}/`);
  }

  /** Whether this exists and may be shipped. The project as a whole never is. */
  want(file: string): boolean {
    if (!fs.existsSync(file)) return false;
    const real = fs.realpathSync(file);
    const isDotted = /(^|\/)\./.test(this.placeOf(file)) || isHidden(this.#root, real);
    if (isDotted || isInside(real, this.#root) || path.basename(file) === "node_modules") return false;
    this.#wanted.add(path.resolve(file));
    return true;
  }

  /** Keeps a file out although its folder is wanted. Returns false if the file itself is. */
  refuse(file: string): boolean {
    if (!this.#wanted.has(file)) this.#refused.add(file);
    return this.#refused.has(file);
  }

  /** Returns the files. */
  copyInto(contents: Contents): string[] {
    // The set grows as it is read.
    return Array.from(this.#wanted.values(), (place) => {
      if (SCRIPT.test(place) && fs.statSync(place).isFile()) this.#follow(place);
      return contents.add(this.placeOf(place), fs.realpathSync(place), (each) => !this.#refused.has(each));
    }).flat();
  }

  #follow(script: string): void {
    const folder = path.dirname(script);
    const text = fs.readFileSync(script, "utf8");
    if (USES_META.test(text)) this.want(folder);
    for (const named of pathsIn(text)) {
      const file = path.join(folder, named);
      // The dependencies have a layout of their own.
      if (named.includes("node_modules")) continue;
      for (const ending of ["", ".js", ".json"]) if (this.want(file + ending)) break;
    }
  }
}
