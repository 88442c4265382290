import fs from "node:fs";
import path from "node:path";
import type { McpServerSettings } from "../../core/config/feature-config.ts";
import { projectOf } from "../../core/system/site.ts";

/** A subagent's packages, and those that a workspace has hoisted, are in a folder above. */
function inPackages(word: string, folder: string): string | undefined {
  if (!/^(\.\/)?node_modules\//.test(word)) return undefined;
  const file = path.join(folder, word);
  if (fs.existsSync(file)) return file;
  return path.dirname(folder) === folder ? undefined : inPackages(word, path.dirname(folder));
}

/** Where a server's command is started, and with which words. `base` is its agent's folder in the project. */
export function placeCommand(
  { command, cwd = "." }: McpServerSettings,
  agentFolder: string,
  base: string,
): { command?: string[]; cwd: string } {
  const appFolder = path.resolve(agentFolder).replace(/([/\\]subagents[/\\][^/\\]+)+$/, "");
  const project = projectOf(appFolder);
  const isPackage = !project && fs.existsSync(path.join(appFolder, "manifest.json"));
  if (!isPackage || path.isAbsolute(cwd)) {
    const folder = path.resolve(project || ".", base, cwd);
    return { command: command?.map((word) => inPackages(word, folder) ?? word), cwd: folder };
  }
  // The code comes from the package, but what the server writes must outlive the release.
  const inPackage = (word: string): string => {
    const folder = path.resolve(appFolder, base, cwd);
    const file = inPackages(word, folder) ?? path.resolve(folder, word);
    return fs.existsSync(file) && fs.statSync(file).isFile() ? file : word;
  };
  return { command: command?.map(inPackage), cwd: process.cwd() };
}
