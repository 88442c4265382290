import fs from "node:fs";
import path from "node:path";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { type Diagnostic, warningIn } from "../../core/errors/diagnostic.ts";
import { isInside, relativePath } from "../../core/system/paths.ts";
import { failToRead } from "../../core/system/text-file.ts";

export interface ProjectFile {
  /** From the project root, as the user sees it. */
  name: string;
  /** With links resolved. */
  real: string;
  /** The start of `name` that is the folder of a subagent or an extension, with its slash. */
  base?: string;
  /** The package that it comes from. */
  extension?: string;
}

/** The name that the file would have if its agent or extension were a project of its own. */
export const localName = ({ name, base = "" }: ProjectFile): string => name.slice(base.length);

/** Whether it lies directly in the folder of its convention. */
export const isAtTop = (file: ProjectFile): boolean => localName(file).split("/").length === 2;

/** Where the copy of a convention's file lies, from its agent's folder in the app. */
export const placeOf = (file: ProjectFile): string =>
  file.extension
    ? `extensions/${file.extension}/${localName(file)}`
    : localName(file).replace(/^[^/]*/, (folder) => folder.toLowerCase());

interface Listing {
  files: ProjectFile[];
  /** Their real paths. */
  folders: string[];
  diagnostics: Diagnostic[];
}

export const SOURCE_FILE = /\.m?[jt]s$/i;
export const DECLARATION_FILE = /\.d\.[cm]?ts$/i;

export const isSearched = (file: ProjectFile): boolean =>
  !DECLARATION_FILE.test(file.name) && !/(^|\/)node_modules\/|\.(test|spec)\.[^/]*$/i.test(localName(file));

/** Whether the way from the project root to `file` passes a name that starts with a dot. */
export function isHidden(root: string, file: string): boolean {
  const segments = relativePath(root, file).split("/");
  const packages = segments.indexOf("node_modules");
  return segments.slice(0, packages < 0 ? undefined : packages).some((name) => name[0] === "." && name !== "..");
}

/** Lists every file that belongs to the folder, in a fixed order. */
export function listFolder(
  root: string,
  folder: string,
  { place = path.join(root, folder), admits }: { place?: string; admits?(place: string): boolean } = {},
): Listing {
  const listing: Listing = { files: [], folders: [], diagnostics: [] };
  const skip = (file: string, code: ErrorCode, message: string): undefined =>
    void listing.diagnostics.push(warningIn(file, code, message));

  function follow(name: string, link: string, ancestors: string[]): string | undefined {
    let real: string;
    try {
      real = fs.realpathSync(link);
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "ELOOP"
        ? skip(name, "link-loop", "This link is part of a loop, so it is left out. Remove it.")
        : skip(name, "broken-link", "This link leads nowhere, so it is left out. Repair or remove it.");
    }
    if (isHidden(root, real)) {
      return skip(name, "hidden-link", "This link leads to a name that starts with a dot, so it is left out.");
    }
    if (!ancestors.some((ancestor) => isInside(real, ancestor))) return real;
    return skip(name, "link-loop", "This link leads to a folder that holds it, which makes a loop, so it is left out.");
  }

  function visit(name: string, place: string, found: fs.Dirent | fs.Stats, ancestors: string[]): void {
    const real = found.isSymbolicLink() ? follow(name, place, ancestors) : place;
    if (!real) return;
    const entry = real === place ? found : fs.statSync(real);
    if (entry.isFile()) listing.files.push({ name, real });
    if (!entry.isDirectory()) return;
    listing.folders.push(real);
    const children = fs
      .readdirSync(real, { withFileTypes: true })
      .filter((child) => !child.name.startsWith(".") && (admits?.(path.join(real, child.name)) ?? true));
    // `path.join` for each file would take longer than reading the folder.
    const [prefix, inside] = [name === "." ? "" : `${name}/`, path.join(real, path.sep)];
    for (const child of children.sort((a, b) => (a.name < b.name ? -1 : 1)))
      visit(prefix + child.name, inside + child.name, child, [...ancestors, real]);
  }

  try {
    visit(folder, place, fs.lstatSync(place), place === root ? [] : [root]);
  } catch (error) {
    failToRead(error);
  }
  return listing;
}
