// The packages that a project has installed, and how it would install more.
import fs from "node:fs";
import path from "node:path";
import { relativePath } from "../../core/system/paths.ts";
import type { Inputs } from "./inputs.ts";
import { foldersFrom } from "./packages.ts";
import type { Project } from "./project.ts";

const INSTALL_COMMANDS = { "pnpm-lock.yaml": "pnpm add", "yarn.lock": "yarn add", "bun.lock": "bun add" };

export function installCommand(root: string): string {
  const commands = foldersFrom(root).flatMap((folder) =>
    Object.entries(INSTALL_COMMANDS).filter(([lock]) => fs.existsSync(path.join(folder, lock))),
  );
  return commands[0]?.[1] ?? "npm install";
}

/** Looks where Node would. Returns the package's folder from the root, with links left as they are. */
export function findPackage({ root, base }: Project, name: string, inputs: Inputs): string | undefined {
  for (const folder of foldersFrom(path.resolve(root, base))) {
    const place = path.join(folder, "node_modules", name);
    inputs.add(place);
    if (fs.existsSync(path.join(place, "package.json"))) return relativePath(root, place);
  }
  return undefined;
}
