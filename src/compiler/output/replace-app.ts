import fs from "node:fs";
import path from "node:path";
import { type Diagnostic, warningIn } from "../../core/errors/diagnostic.ts";
import { relativePath } from "../../core/system/paths.ts";
import { forgetHash, hashFile, isExecutableFile, sha256 } from "../project/hash.ts";
import type { Inputs } from "../project/inputs.ts";
import type { Content } from "./app-files.ts";

/** What a build wrote: the hash of each file, by its path in `.build/app`. */
export type Written = Record<string, string>;

const GENERATED = /^(runtime\/|types\/|agent\.((\w+\.)?mjs(\.map)?|d\.mts)$|app\.mjs$|sbom\.cdx\.json$)/;

const parentOf = (name: string): string => name.slice(0, Math.max(0, name.lastIndexOf("/")));

type Entry = { name: string; entry: fs.Dirent };

/** Each folder comes after what it holds. */
function listEntries(folder: string, prefix = "", found: Entry[] = []): Entry[] {
  for (const entry of fs.readdirSync(path.join(folder, prefix), { withFileTypes: true })) {
    if (entry.isDirectory()) listEntries(folder, `${prefix}${entry.name}/`, found);
    found.push({ name: prefix + entry.name, entry });
  }
  return found;
}

const hashOf = (content: Content, stats?: fs.Stats): string =>
  content.hash ?? ("text" in content ? sha256(content.text) : hashFile(content.from, stats).hash);

/** Returns the hash of what it has written. */
function stage(content: Content, file: string, mode: number): string {
  if ("from" in content && content.hash) {
    fs.copyFileSync(content.from, file, fs.constants.COPYFILE_FICLONE);
    // A copy has its source's mode. The new folder shows what the umask allows.
    fs.chmodSync(file, mode & fs.statSync(path.dirname(file)).mode);
    return content.hash;
  }
  const bytes = "text" in content ? content.text : fs.readFileSync(content.from);
  fs.writeFileSync(file, bytes, { mode });
  // Of the very bytes that are written, since their file may be saved again at any time.
  return content.hash ?? sha256(bytes);
}

function rescue(root: string, file: string, place: string): Diagnostic {
  fs.mkdirSync(path.dirname(place), { recursive: true, mode: 0o700 });
  fs.cpSync(file, place, { verbatimSymlinks: true });
  const message = `This file was written into the build output, which each build replaces. It is now ${relativePath(root, place)}. Have the tool write to context.workspace or to a place of its own.`;
  return warningIn(relativePath(root, file), "rescued-file", message);
}

/**
 * Makes `.build/app` hold exactly `files`. Each is replaced by a rename and unchanged ones are left alone,
 * so a running server never finds one missing or half written.
 */
export function replaceApp(
  root: string,
  dataFolder: string,
  files: Map<string, Content>,
  previous: Written,
  output = ".build",
  inputs?: Inputs,
): { written: Written; diagnostics: Diagnostic[] } {
  const app = path.join(root, output, "app");
  const staging = path.join(root, output, "staging");
  const rescued = path.join(dataFolder, "rescued", new Date().toISOString().replaceAll(":", "-"));
  fs.rmSync(staging, { recursive: true, force: true });
  for (const folder of [app, staging]) fs.mkdirSync(folder, { recursive: true });
  const existing = listEntries(app);
  const found = new Map(
    existing.filter(({ entry }) => entry.isFile()).map(({ name }) => [name, hashFile(`${app}/${name}`)]),
  );

  // Everything that can fail for lack of room happens before the output is touched.
  const written: Written = {};
  const staged = new Map<string, string>();
  for (const [name, content] of files) {
    const present = found.get(name);
    const stats = "from" in content ? (inputs?.statsOf(content.from) ?? fs.statSync(content.from)) : undefined;
    const isExecutable = !!stats && isExecutableFile(stats);
    if (present?.isExecutable === isExecutable && present.hash === hashOf(content, stats)) {
      written[name] = present.hash;
      continue;
    }
    const file = path.join(staging, String(staged.size));
    written[name] = stage(content, file, isExecutable ? 0o755 : 0o644);
    staged.set(name, file);
  }
  const isForeign = (name: string): boolean =>
    ![previous[name], written[name]].includes(found.get(name)?.hash ?? "") && !GENERATED.test(name);
  const diagnostics = existing
    .filter(({ name, entry }) => (entry.isFile() || entry.isSymbolicLink()) && isForeign(name))
    .map(({ name }) => rescue(root, path.join(app, name), path.join(rescued, name)));

  const folders = new Set([...files.keys()].map(parentOf));
  for (const folder of folders) folders.add(parentOf(folder));
  const obsolete = existing.filter(({ name, entry }) => !(entry.isDirectory() ? folders : files).has(name));
  // Old files go last, unless one stands where a folder is needed, or the other way round, or differs only in case.
  const needed = new Set([...folders, ...files.keys()].map((name) => name.toLowerCase()));
  const isInTheWay = ({ name }: { name: string }): boolean => needed.has(name.toLowerCase());
  const remove = ({ name }: { name: string }): void => {
    fs.rmSync(path.join(app, name), { recursive: true, force: true });
    forgetHash(`${app}/${name}`);
  };
  const inTheWay = obsolete.filter(isInTheWay);
  inTheWay.forEach(remove);
  for (const folder of folders) fs.mkdirSync(path.join(app, folder), { recursive: true });
  for (const [name, file] of staged) fs.renameSync(file, path.join(app, name));
  const isGone = ({ name }: { name: string }): boolean => inTheWay.some((other) => name.startsWith(`${other.name}/`));
  obsolete.filter((entry) => !isInTheWay(entry) && !isGone(entry)).forEach(remove);
  fs.rmdirSync(staging);
  return { written, diagnostics };
}
