import fs from "node:fs";
import path from "node:path";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { failToRead } from "../../core/system/text-file.ts";
import { CONVENTIONS } from "../conventions/list.ts";
import { isHidden, listFolder, type ProjectFile } from "../project/files.ts";
import { kindOf, type Project } from "../project/project.ts";

const FILES = {
  settingsFile: /^agent\.ya?ml$/i,
  instructionsFile: /^instructions\.md$/i,
  servicesFile: /^services\.m?[jt]s$/i,
};

const FOLDERS = Object.keys(CONVENTIONS).filter((name) => CONVENTIONS[name]?.folder);

/** Only the project's own are read. */
const isRootFolder = (name: string): boolean =>
  ["deploy", "evals"].includes(name) || CONVENTIONS[name]?.folder === "root only";

/** Reads the entries of one agent's folder. */
class FolderReader {
  readonly #project: Project;
  readonly entries: string[];

  constructor(project: Project) {
    this.#project = project;
    this.entries = fs.readdirSync(path.join(project.root, project.base)).sort();
  }

  report(severity: Diagnostic["severity"], code: ErrorCode, message: string, file: string): undefined {
    this.#project.diagnostics.push({ severity, code, message, file, line: 1 });
  }

  find(pattern: RegExp, kind: "file" | "folder"): string | undefined {
    const { root, base } = this.#project;
    const [first, second] = this.entries.filter((entry) => pattern.test(entry)).map((entry) => base + entry);
    if (first && kindOf(path.join(root, first)) !== kind) {
      const message = `This is not a ${kind}, nor a link to one. Put a ${kind} in its place, or remove it.`;
      return this.report("error", "unreadable-file", message, first);
    }
    if (second) this.report("error", "duplicate-name", `There are both ${first} and ${second}. Keep one.`, second);
    return first;
  }

  list(folder: string): ProjectFile[] {
    const { root, base } = this.#project;
    const { files, diagnostics } = listFolder(root, folder);
    this.#project.diagnostics.push(...diagnostics);
    return base ? files.map((file) => ({ ...file, base })) : files;
  }
}

/** `above` holds the real folders of the agents on the way here. */
function findSubagents(parent: Project, reader: FolderReader, above: string[]): Project[] {
  const { root } = parent;
  const folder = reader.find(/^subagents$/i, "folder");
  if (!folder) return [];
  const names = fs.readdirSync(path.join(root, folder)).filter((name) => !/^(\.|node_modules$)/.test(name));
  const taken = new Map<string, string>();
  return names.sort().flatMap((name) => {
    const place = `${folder}/${name}`;
    const refuse = (code: ErrorCode, message: string): [] => reader.report("error", code, message, place) ?? [];
    const kind = kindOf(path.join(root, place));
    if (!kind) return refuse("broken-link", "This link leads nowhere. Repair or remove it.");
    if (kind === "file") {
      const message = `A subagent is a folder, so this is left out. Move it into ${folder}/<name>/.`;
      if (!/^(readme|licen[cs]e)\b/i.test(name)) reader.report("warning", "stray-file", message, place);
      return [];
    }
    const real = fs.realpathSync(path.join(root, place));
    if (isHidden(root, real))
      return refuse("hidden-link", "This link leads to a name that starts with a dot, which no build reads.");
    if (above.includes(real))
      return refuse("subagent-cycle", "This link leads to an agent that holds it, which makes a loop. Remove it.");
    const twin = taken.get(name.toLowerCase());
    if (twin) return refuse("duplicate-name", `The subagents ${twin} and ${place} differ only in case. Rename one.`);
    taken.set(name.toLowerCase(), place);
    return [findAgent(root, `${place}/`, path.posix.join(parent.id, name), [...above, real])];
  });
}

function findAgent(root: string, base: string, id: string, above: string[]): Project {
  const project: Project = { root, base, id, toolFiles: [], folders: {}, subagents: [], diagnostics: [] };
  const reader = new FolderReader(project);
  for (const [key, pattern] of Object.entries(FILES)) project[key as keyof typeof FILES] = reader.find(pattern, "file");
  project.toolsFolder = reader.find(/^tools$/i, "folder");
  if (project.toolsFolder) project.toolFiles = reader.list(project.toolsFolder);
  for (const name of FOLDERS.filter((each) => !base || !isRootFolder(each))) {
    const folder = reader.find(new RegExp(`^${name}$`, "i"), "folder");
    if (folder) project.folders[name] = reader.list(folder);
  }
  for (const entry of base ? reader.entries : []) {
    const message = `Only the ${entry} at the top of the project is read. Move what this holds there.`;
    if (isRootFolder(entry.toLowerCase())) reader.report("error", "root-only", message, base + entry);
    else if (/^(\.env|tests)$/i.test(entry)) reader.report("warning", "root-only", message, base + entry);
  }
  project.subagents = findSubagents(project, reader, above);
  return project;
}

export function findProject(root: string): Project {
  try {
    return findAgent(root, "", "", [root]);
  } catch (error) {
    return failToRead(error);
  }
}
