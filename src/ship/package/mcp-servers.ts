import fs from "node:fs";
import path from "node:path";
import type { CompiledAgent } from "../../compiler/agents/agents.ts";
import { settingsFileOf } from "../../compiler/project/project.ts";
import { withDefaults } from "../../core/config/settings.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { isInside, relativePath } from "../../core/system/paths.ts";
import type { Dependencies } from "./dependencies.ts";
import type { ProjectFiles } from "./project-files.ts";

const INSTALLED = /^(?:\.\.?\/)*node_modules\/((?:@[^/]+\/)?[^./][^/]*)/;
const CODE = /\.([cm]?[jt]sx?|py|rb|php|sh|jar)$/i;
const RUNNER = /^(npx|pnpm|yarn)$|node_modules\/\.bin\//;

/** Wants the code that the commands of an agent's MCP servers name, and warns of what is left behind. */
export function wantMcpServers(agent: CompiledAgent, files: ProjectFiles, dependencies: Dependencies): Diagnostic[] {
  const { project, settings } = agent;
  const home = path.resolve(project.root, project.base);
  const warnings: string[] = [];
  for (const { name, command = [], cwd = "." } of settings.mcpServers ?? []) {
    if (RUNNER.test(command[0] ?? ""))
      warnings.push(
        `"${name}" is started by ${command[0]}, which finds no installed commands in a package. Use [node, node_modules/PACKAGE/FILE.js].`,
      );
    for (const [index, word] of command.map(withDefaults).entries()) {
      const file = path.resolve(home, withDefaults(cwd), word);
      const installed = INSTALLED.exec(word)?.[1];
      if (installed) dependencies.wantByName(installed);
      const isWorkingFolder = file === home || file === project.root;
      if (word.includes("node_modules") || !isInside(project.root, file) || !fs.existsSync(file) || isWorkingFolder)
        continue;
      if (index === 0 || CODE.test(word)) {
        files.want(file);
        if (path.dirname(file) !== home) files.want(path.dirname(file));
      } else if (files.refuse(file)) {
        const named = relativePath(project.root, file);
        warnings.push(
          `"${name}" is given ${named}, which may be stored data and is left out. Put it in the app's working directory or, if it is a file that is only read, include it.`,
        );
      }
    }
  }
  const place = { file: settingsFileOf(project), line: 1 };
  return warnings.map((text) => ({
    severity: "warning",
    code: "not-packaged",
    message: `The MCP server ${text}`,
    ...place,
  }));
}
