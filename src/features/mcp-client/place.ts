import fs from "node:fs";
import path from "node:path";
import type { McpServerSettings } from "../../core/feature-config.ts";

/** Where a server's command is started, and with which words. `base` is its agent's folder in the project. */
export function placeCommand(
  { command, cwd = "." }: McpServerSettings,
  appFolder: string,
  base: string,
): { command?: string[]; cwd: string } {
  // A built app knows its project only while it lies in it.
  const project = /^(.*)[/\\]\.build[/\\]([^/\\]+[/\\])?app[/\\]?$/.exec(appFolder)?.[1];
  const isPackage = !project && fs.existsSync(path.join(appFolder, "manifest.json"));
  if (!isPackage || path.isAbsolute(cwd)) return { command, cwd: path.resolve(project || ".", base, cwd) };
  // The code comes from the package, but what the server writes must outlive the release.
  const inPackage = (word: string): string => {
    const file = path.resolve(appFolder, base, cwd, word);
    return fs.existsSync(file) && fs.statSync(file).isFile() ? file : word;
  };
  return { command: command?.map(inPackage), cwd: process.cwd() };
}
