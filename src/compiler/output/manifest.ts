import fs from "node:fs";
import path from "node:path";
import { relativePath } from "../../core/paths.ts";
import type { Settings } from "../../core/settings.ts";
import { VERSION } from "../../core/version.ts";
import type { CompiledCode } from "../code.ts";
import type { Project } from "../project.ts";
import { entryNameOf } from "../tools.ts";
import { sha256 } from "./hash.ts";

function hashOf(file: string): string {
  const bytes = fs.readFileSync(file);
  const isText = !bytes.includes(0) && bytes.includes("\r");
  return sha256(isText ? Buffer.from(bytes.toString("latin1").replace(/\r\n?/g, "\n"), "latin1") : bytes);
}

/** Lists the sources that went into a build. */
export function manifestOf(project: Project, code: CompiledCode, settings: Settings, environment: string): string {
  const { root, instructionsFile, settingsFile, servicesFile, toolFiles } = project;
  const inTools = new Set(toolFiles.map(({ real }) => real));
  const categories = new Map<string | undefined, string>([
    ...code.sources.filter((file) => !inTools.has(file)).map((file) => [relativePath(root, file), "source"] as const),
    ...toolFiles.map(({ name }) => [name, "asset"] as const),
    ...code.toolFiles.map(({ name }) => [name, "tool"] as const),
    ...Object.entries(project.folders).flatMap(([folder, files]) => files.map(({ name }) => [name, folder] as const)),
    [instructionsFile, "instructions"],
    [settingsFile, "settings"],
    [servicesFile, "services"],
  ]);
  const files = [...categories.keys()]
    .filter((file) => file !== undefined)
    .sort()
    .map((file) => ({
      category: categories.get(file),
      name: entryNameOf(file),
      path: file,
      hash: hashOf(path.resolve(root, file)),
    }));
  const { name, description = "", model } = settings;
  const manifest = {
    manifestVersion: 1,
    generator: { name: "agentfold", version: VERSION },
    agent: { name, description, model, environment },
    files,
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}
