import path from "node:path";
import { describerModuleOf, type TypeShape } from "../../core/config/definition.ts";
import type { ProjectFile } from "../project/files.ts";
import type { BundleJob } from "./bundle.ts";

/** What the bundle needs so that the schemas behind these types can be loaded. */
export function schemaModulesOf(
  root: string,
  shapes: TypeShape[],
): Pick<BundleJob, "addedExports" | "ownModules"> & { files: ProjectFile[] } {
  const sources = shapes.flatMap(({ parsers = {} }) => Object.values(parsers).flat());
  const files = sources.map(({ module }) => ({ name: module, real: path.resolve(root, module) }));
  const addedExports: Record<string, string> = {};
  for (const { module, addedExport } of sources) {
    const real = path.resolve(root, module);
    if (addedExport && !addedExports[real]?.includes(addedExport))
      addedExports[real] = (addedExports[real] ?? "") + addedExport;
  }
  const ownModules = [...new Set(sources.flatMap(({ describer }) => (describer ? describerModuleOf(describer) : [])))];
  return { files, addedExports, ownModules };
}
