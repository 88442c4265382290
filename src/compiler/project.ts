import fs from "node:fs";
import path from "node:path";
import type { Diagnostic } from "../core/diagnostic.ts";
import { AgentfoldError } from "../core/errors.ts";
import { FOLDER_CONVENTIONS } from "./conventions/folders.ts";
import { listFolder, type ProjectFile } from "./tools-folder.ts";

/** Which files a project has. Nothing has been read yet. */
export interface Project {
  root: string;
  settingsFile?: string;
  instructionsFile?: string;
  servicesFile?: string;
  toolsFolder?: string;
  toolFiles: ProjectFile[];
  /** The files of the other conventions that the project has, by the folder's name in lower case. */
  folders: Record<string, ProjectFile[]>;
  diagnostics: Diagnostic[];
}

const FILES = {
  settingsFile: /^agent\.ya?ml$/i,
  instructionsFile: /^instructions\.md$/i,
  servicesFile: /^services\.m?[jt]s$/i,
};

function kindOf(place: string): "file" | "folder" | undefined {
  if (!fs.existsSync(place)) return undefined;
  return fs.statSync(place).isDirectory() ? "folder" : "file";
}

export function projectRoot(folder: string): string {
  if (kindOf(folder) === "folder") return fs.realpathSync(folder);
  throw new AgentfoldError("no-project", `There is no folder ${path.resolve(folder)}.`);
}

export function findProject(root: string): Project {
  const project: Project = { root, toolFiles: [], folders: {}, diagnostics: [] };
  const entries = fs.readdirSync(root).sort();
  const report = (code: string, message: string, file: string): undefined =>
    void project.diagnostics.push({ severity: "error", code, message, file, line: 1 });

  function find(pattern: RegExp, kind: "file" | "folder"): string | undefined {
    const [first, second] = entries.filter((entry) => pattern.test(entry));
    if (first && kindOf(path.join(root, first)) !== kind) {
      return report(
        "unreadable-file",
        `This is not a ${kind}, nor a link to one. Put a ${kind} in its place, or remove it.`,
        first,
      );
    }
    if (second) report("duplicate-name", `There are both ${first} and ${second}. Keep one.`, second);
    return first;
  }

  function list(folder: string): ProjectFile[] {
    const { files, diagnostics } = listFolder(root, folder);
    project.diagnostics.push(...diagnostics);
    return files;
  }

  for (const [key, pattern] of Object.entries(FILES)) project[key as keyof typeof FILES] = find(pattern, "file");
  project.toolsFolder = find(/^tools$/i, "folder");
  if (project.toolsFolder) project.toolFiles = list(project.toolsFolder);
  for (const name of Object.keys(FOLDER_CONVENTIONS)) {
    const folder = find(new RegExp(`^${name}$`, "i"), "folder");
    if (folder) project.folders[name] = list(folder);
  }
  return project;
}
