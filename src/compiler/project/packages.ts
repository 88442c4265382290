// npm packages stay outside the bundle, so that native addons and the files they read keep working.
import fs from "node:fs";
import path from "node:path";
import { isInside, relativePath } from "../../core/system/paths.ts";

export interface PackageImport {
  name: string;
  /** With links resolved. */
  folder: string;
  /** Whether Node finds the same package by name from the project's root. */
  isReachable: boolean;
  /** Imported through `require`, because Node cannot see all the named exports of a CommonJS module. */
  isCommonJs: boolean;
  /** As `import` needs it: unlike a bundler, Node does not complete "pkg/file" to "pkg/file.js". */
  specifier: string;
}

/** The folder, and all that lie above it. */
export const foldersFrom = (folder: string): string[] =>
  path.dirname(folder) === folder ? [folder] : [folder, ...foldersFrom(path.dirname(folder))];

export function findUp(folder: string, name: string): string | undefined {
  const holder = foldersFrom(folder).find((each) => fs.existsSync(path.join(each, name)));
  return holder && fs.realpathSync(path.join(holder, name));
}

export interface Manifest {
  name?: string;
  version?: string;
  files?: string[];
  type?: string;
  exports?: unknown;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
  os?: string | string[];
  cpu?: string | string[];
  libc?: string | string[];
}

/** The nearest `package.json`. */
export function readManifest(folder: string): Manifest {
  const file = findUp(folder, "package.json");
  return file ? JSON.parse(new TextDecoder().decode(fs.readFileSync(file))) : {};
}

function isCommonJs(file: string): boolean {
  if (!file.endsWith(".js")) return !file.endsWith(".mjs");
  return readManifest(path.dirname(file)).type !== "module";
}

/** Undefined if `specifier` led to a path alias or to a workspace package's TypeScript, which Node cannot load. */
export function asPackageImport(
  specifier: string,
  resolved: string,
  importerFolder: string,
  root: string,
): PackageImport | undefined {
  const packageName = /^(@[^/]+\/)?[^/]+/.exec(specifier)?.[0] ?? "";
  const name = path.join("node_modules", packageName);
  const folder = findUp(importerFolder, name);
  if (!folder || !isInside(folder, resolved) || !/\.([cm]?js|node)$/.test(resolved)) return undefined;
  return {
    name: packageName,
    folder,
    isReachable: findUp(root, name) === folder,
    isCommonJs: isCommonJs(resolved),
    specifier: readManifest(folder).exports ? specifier : `${packageName}/${relativePath(folder, resolved)}`,
  };
}
