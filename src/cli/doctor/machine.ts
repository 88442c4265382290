// The checks that need no build.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { findSqliteAddon } from "../../compiler/package-files.ts";
import type { Workplace } from "../../compiler/workplace.ts";
import { loadDriver } from "../../core/sqlite-driver.ts";
import { withStore } from "../stored.ts";
import { type Finding, faulty, fine } from "./finding.ts";

export function checkNode({ env }: Workplace): Finding {
  try {
    if (!env.AGENTFOLD_DATABASE_URL) loadDriver(findSqliteAddon());
    return fine("node", `Node.js ${process.versions.node}`);
  } catch (error) {
    return faulty("node", error, "Install agentfold again on this machine, or use Node 24.");
  }
}

export function checkEnvFile({ root }: Workplace): Finding[] {
  if (!fs.existsSync(path.join(root, ".env"))) return [];
  // 0 means ignored. Outside a repository, or with no git, it is neither.
  if (spawnSync("git", ["check-ignore", "--quiet", ".env"], { cwd: root }).status !== 1) return [];
  const fix = 'Add .env to .gitignore. If it was committed, run "git rm --cached .env" and replace its keys.';
  return [{ check: "variables", status: "warning", message: "Git does not ignore .env.", fix }];
}

const nearestExisting = (place: string): string =>
  fs.existsSync(place) ? place : nearestExisting(path.dirname(place));

function checkWritable(folder: string): void {
  if (!fs.statSync(folder).isDirectory()) throw new Error(`${folder} is not a folder.`);
  fs.accessSync(folder, fs.constants.W_OK | fs.constants.X_OK);
}

function checkPages(file: string): void {
  const connection = new (loadDriver(findSqliteAddon()))(file);
  try {
    connection.exec("PRAGMA busy_timeout = 10000");
    const verdict = connection.prepare("PRAGMA quick_check(1)").get()?.quick_check;
    if (verdict !== "ok") throw new Error(`${file} is damaged. Restore it from a backup, or move it away.`);
  } finally {
    connection.close();
  }
}

/** It creates no store. `hasTokens` is undefined if the store cannot be read. */
export async function checkStore(workplace: Workplace): Promise<{ finding: Finding; hasTokens?: boolean }> {
  const { env, dataFolder } = workplace;
  const file = env.AGENTFOLD_DATABASE_URL ? undefined : path.join(dataFolder, "agentfold.db");
  try {
    checkWritable(nearestExisting(dataFolder));
    if (file && !fs.existsSync(file))
      return { finding: fine("store", `${file} is created by the first run.`), hasTokens: false };
    if (file) fs.accessSync(file, fs.constants.R_OK | fs.constants.W_OK);
    const hasTokens = await withStore(workplace, (store) => store.tokens.everIssued());
    if (file) checkPages(file);
    return { finding: fine("store", file ? `${file} is sound.` : "The database answers."), hasTokens };
  } catch (error) {
    const fix = file
      ? "Restore the store or its permissions, or set AGENTFOLD_DATA to a writable folder."
      : "Check AGENTFOLD_DATABASE_URL, and that the database is up.";
    return { finding: faulty("store", error, fix) };
  }
}
