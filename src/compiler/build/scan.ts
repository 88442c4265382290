import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import type { CompiledTools } from "../../core/config/definition.ts";
import { hasErrors } from "../../core/errors/diagnostic.ts";
import { isInside, relativePath } from "../../core/system/paths.ts";
import { compileCode } from "../code/compile-code.ts";
import { isHidden, listFolder } from "../project/files.ts";
import { Inputs } from "../project/inputs.ts";
import { projectRoot } from "../project/project.ts";
import { BuildError, emitWarnings } from "../project/report.ts";

/** Compiles a folder of tools without leaving anything behind. The tools find their assets where they are. */
export async function scanFolder(folder: string): Promise<CompiledTools> {
  const real = projectRoot(folder);
  const here = fs.realpathSync(process.cwd());
  const root =
    isInside(here, real) && !isHidden(here, real)
      ? here
      : path.basename(real).startsWith(".")
        ? real
        : path.dirname(real);
  const listing = listFolder(root, relativePath(root, real) || ".");
  const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-")));
  try {
    const outFile = path.join(scratch, "tools.mjs");
    const job = {
      root,
      agents: [{ files: listing.files }],
      outFile,
      isInProject: false,
      inputs: new Inputs(root),
    };
    const { agents, code, map = "{}", diagnostics } = await compileCode(job);
    if (hasErrors(diagnostics)) throw new BuildError(root, [...listing.diagnostics, ...diagnostics]);
    emitWarnings([...listing.diagnostics, ...diagnostics]);
    const mapUrl = `data:application/json;base64,${Buffer.from(map).toString("base64")}`;
    fs.writeFileSync(outFile, `${code}export default ${agents[0]?.expression};\n//# source${"MappingURL"}=${mapUrl}\n`);
    return (await import(pathToFileURL(outFile).href)).default;
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}
