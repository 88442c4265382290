// Which tool files a build has to read again.
import fs from "node:fs";
import path from "node:path";
import { relativePath } from "../../core/system/paths.ts";
import { DECLARATION_FILE, type ProjectFile } from "../project/files.ts";
import { PACKAGE_FILES } from "../project/inputs.ts";
import type { ToolReading } from "../types/tool-reading.ts";

/** An earlier reading, and which inputs have changed since. */
export interface EarlierReading {
  reading: ToolReading;
  changed: string[];
}

const stemOfSegment = (segment: string): string => segment.replace(/\..*/, "").toLowerCase();

/** Whether a new file can declare globals, or take the place of one that an import led to. */
function mayReachOthers(added: ProjectFile[], { shared }: ToolReading): boolean {
  const stems = new Set(shared.flatMap((name) => name.split("/").map(stemOfSegment)));
  const importedAs = (real: string): string => stemOfSegment(path.basename(real.replace(/[/\\]index\.[^/\\]*$/, "")));
  return added.some(
    ({ real }) =>
      DECLARATION_FILE.test(real) ||
      /\.json$/.test(real) ||
      (/\.[cm]?[jt]sx?$/.test(real) && stems.has(importedAs(real))),
  );
}

/** The files to read again, or undefined if a change may reach any of them. */
export function staleAmong(
  root: string,
  files: ProjectFile[],
  sources: ProjectFile[],
  { reading, changed }: EarlierReading,
): ProjectFile[] | undefined {
  const { listed = {} } = reading;
  const isNew = ({ name, real }: ProjectFile): boolean => listed[name] !== real;
  const added = files.filter(isNew);
  // A link that leads elsewhere now changes what others import by its name.
  if (added.some(({ name, real }) => real !== path.join(root, name)) || mayReachOthers(added, reading))
    return undefined;
  const typed = new Set(reading.inputs);
  const shared = new Set(reading.shared);
  // Through links, one file can have several names.
  const places = sources.map(({ real }) => relativePath(root, real));
  const known = new Set([...places, ...Object.keys(reading.files)]);
  const touched = new Set(changed);
  const stale = sources.filter((file, index) => isNew(file) || touched.has(places[index] as string));
  const reachesOthers = (name: string): boolean =>
    shared.has(name) ||
    name.includes("node_modules/") ||
    reading.inputs.some((input) => input.startsWith(`${name}/`)) ||
    /[tj]sconfig\.json$/.test(name) ||
    PACKAGE_FILES.includes(name) ||
    (typed.has(name) && !known.has(name));
  const declaresGlobals = ({ real }: ProjectFile): boolean =>
    /\bdeclare\s+(global|module)\b/.test(fs.readFileSync(real, "utf8"));
  return changed.some(reachesOthers) || stale.some(declaresGlobals) ? undefined : stale;
}
