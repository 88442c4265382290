// The checks that need no build.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import { findSqliteAddon } from "../../compiler/project/package-files.ts";
import { loadDriver } from "../../core/system/sqlite-driver.ts";
import { doubtful, type Finding, faulty, fine } from "./finding.ts";

export function checkNode({ env }: ProjectSetup): Finding {
  try {
    if (!env.AGENTFOLD_DATABASE_URL) loadDriver(findSqliteAddon());
    return fine("node", `Node.js ${process.versions.node}`);
  } catch (error) {
    return faulty("node", error, "Install agentfold again on this machine, or use Node 24.");
  }
}

export function checkEnvFile({ root }: ProjectSetup): Finding[] {
  if (!fs.existsSync(path.join(root, ".env"))) return [];
  // 0 means ignored. Outside a repository, or with no git, it is neither.
  if (spawnSync("git", ["check-ignore", "--quiet", ".env"], { cwd: root }).status !== 1) return [];
  const fix = 'Add .env to .gitignore. If it was committed, run "git rm --cached .env" and replace its keys.';
  return [doubtful("variables", "Git does not ignore .env.", fix)];
}
