import fs from "node:fs";
import path from "node:path";
import { relativePath } from "../../core/system/paths.ts";
import { VERSION } from "../../core/system/version.ts";
import type { CompiledAgent } from "../agents/agents.ts";
import { entryNameOf } from "../code/check-tools.ts";
import type { CompiledCode } from "../code/compile-code.ts";
import { sha256 } from "../project/hash.ts";

function hashOf(file: string): string {
  const bytes = fs.readFileSync(file);
  const isText = !bytes.includes(0) && bytes.includes("\r");
  return sha256(isText ? Buffer.from(bytes.toString("latin1").replace(/\r\n?/g, "\n"), "latin1") : bytes);
}

const categoriesOf = ({ project, code }: CompiledAgent): (readonly [string | undefined, string])[] => [
  ...[...project.toolFiles, ...(project.extensionFiles ?? [])].map(({ name }) => [name, "asset"] as const),
  ...code.toolFiles.map(({ name }) => [name, "tool"] as const),
  ...Object.entries(project.folders).flatMap(([folder, files]) => files.map(({ name }) => [name, folder] as const)),
  [project.instructionsFile, "instructions"],
  [project.settingsFile, "settings"],
  [project.servicesFile, "services"],
];

/** Lists the sources that went into a build. The root is the first of `agents`. */
export function manifestOf(agents: CompiledAgent[], code: CompiledCode, environment: string): string {
  const { project, settings } = agents[0] as CompiledAgent;
  const { root } = project;
  const listed = new Set(
    agents.flatMap(({ project }) => [...project.toolFiles, ...(project.extensionFiles ?? [])]).map(({ real }) => real),
  );
  const categories = new Map<string | undefined, string>([
    ...code.sources.filter((file) => !listed.has(file)).map((file) => [relativePath(root, file), "source"] as const),
    ...agents.flatMap(categoriesOf),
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
