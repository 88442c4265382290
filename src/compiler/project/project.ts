import fs from "node:fs";
import path from "node:path";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { ProjectFile } from "./files.ts";

/** Which files a project has, or one of its subagents. Nothing has been read yet. Every name starts at `root`. */
export interface Project {
  root: string;
  /** A subagent's folder, with a slash at the end. Empty for the root. */
  base: string;
  /** A subagent's names from the root, joined with "/". Empty for the root. */
  id: string;
  settingsFile?: string;
  instructionsFile?: string;
  servicesFile?: string;
  toolsFolder?: string;
  toolFiles: ProjectFile[];
  /** The files of the other conventions that the project has, by the folder's name in lower case. */
  folders: Record<string, ProjectFile[]>;
  subagents: Project[];
  /** All that its extensions hold. Known only once the settings are read. */
  extensionFiles?: ProjectFile[];
  diagnostics: Diagnostic[];
}

export function kindOf(place: string): "file" | "folder" | undefined {
  if (!fs.existsSync(place)) return undefined;
  return fs.statSync(place).isDirectory() ? "folder" : "file";
}

export function projectRoot(folder: string): string {
  if (kindOf(folder) === "folder") return fs.realpathSync(folder);
  throw new AgentfoldError("no-project", `There is no folder ${path.resolve(folder)}.`);
}

export const settingsFileOf = ({ settingsFile, base }: Project): string => settingsFile ?? `${base}Agent.yaml`;

export function cannotWrite(error: unknown): AgentfoldError {
  const message = `The build cannot be written: ${messageOf(error)}. Check the folder's permissions and free space.`;
  return new AgentfoldError("cannot-write", message);
}
