import fs from "node:fs";
import path from "node:path";
import type { Diagnostic } from "../core/diagnostic.ts";
import { AgentfoldError } from "../core/errors.ts";
import { listFolder, type ProjectFile } from "./tools-folder.ts";

/** Which files a project has. Nothing has been read yet. */
export interface Project {
  root: string;
  settingsFile?: string;
  instructionsFile?: string;
  servicesFile?: string;
  toolsFolder?: string;
  toolFiles: ProjectFile[];
  diagnostics: Diagnostic[];
}

const CONVENTIONS = {
  settingsFile: /^agent\.ya?ml$/i,
  instructionsFile: /^instructions\.md$/i,
  servicesFile: /^services\.m?[jt]s$/i,
  toolsFolder: /^tools$/i,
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
  const project: Project = { root, toolFiles: [], diagnostics: [] };
  const entries = fs.readdirSync(root).sort();
  for (const [convention, pattern] of Object.entries(CONVENTIONS)) {
    const [first, second] = entries.filter((entry) => pattern.test(entry));
    const kind = convention === "toolsFolder" ? "folder" : "file";
    if (first && kindOf(path.join(root, first)) !== kind) {
      const message = `This is not a ${kind}, nor a link to one. Put a ${kind} in its place, or remove it.`;
      project.diagnostics.push({ severity: "error", code: "unreadable-file", message, file: first, line: 1 });
      continue;
    }
    project[convention as keyof typeof CONVENTIONS] = first;
    if (!second) continue;
    const message = `There are both ${first} and ${second}. Keep one.`;
    project.diagnostics.push({ severity: "error", code: "duplicate-name", message, file: second, line: 1 });
  }
  if (project.toolsFolder) {
    const { files, diagnostics } = listFolder(root, project.toolsFolder);
    project.toolFiles = files;
    project.diagnostics.push(...diagnostics);
  }
  return project;
}
