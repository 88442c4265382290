// Names that start with a dot are never packed, except for the code that an installed package loads from one.
import fs from "node:fs";
import path from "node:path";
import { findUp } from "../../compiler/project/packages.ts";
import { isInside } from "../../core/system/paths.ts";

const SCRIPT = /\.[cm]?js$/;
/** A specifier, up to its first part that starts with a dot. */
const LOADED = /\b(?:require\(|import\(?|from)\s*["']((?:[\w.-]+\/)*?\.\w[\w.-]*)["'/]/g;
const ENTRY_POINT = /"((?:[\w.-]+\/)*?\.\w[\w.-]*)\//g;

export interface DottedCode {
  /** The real folders of what is generated into node_modules, such as `.prisma`, by name. */
  generated: Map<string, string>;
  /** Folders within the package. */
  inner: Set<string>;
}

const isFolder = (place: string): boolean => !!fs.statSync(place, { throwIfNoEntry: false })?.isDirectory();

/** What these files of the package in `folder` load. */
export function findDottedCode(folder: string, files: string[]): DottedCode {
  const found: DottedCode = { generated: new Map(), inner: new Set() };
  const addInner = (file: string, named: string): void => {
    const place = path.resolve(path.dirname(file), named);
    if (isInside(folder, place) && isFolder(place)) found.inner.add(place);
  };
  for (const file of files) {
    if (file === path.join(folder, "package.json")) {
      const { main, exports, imports } = JSON.parse(new TextDecoder().decode(fs.readFileSync(file)));
      for (const [, named = ""] of JSON.stringify([main, exports, imports]).matchAll(ENTRY_POINT))
        addInner(file, named);
    }
    if (!SCRIPT.test(file)) continue;
    for (const [, named = ""] of fs.readFileSync(file, "latin1").matchAll(LOADED)) {
      if (/^\.\.?\//.test(named)) addInner(file, named);
      else if (named.startsWith(".")) {
        const generated = findUp(folder, `node_modules/${named}`);
        if (generated && isFolder(generated)) found.generated.set(named, generated);
      }
    }
  }
  return found;
}
