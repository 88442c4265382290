// The release with store format 2, built once from the repository's history.
import { execFile, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { REPOSITORY, write } from "./project.mjs";

const COMMIT = "5ad3513";
/** Its readers of documents, which are no longer installed and which no test of it uses. */
const GONE = ["mammoth", "unpdf", "html-to-text"];
const run = promisify(execFile);

/** False in a shallow clone. */
export const hasReleased = spawnSync("git", ["cat-file", "-e", COMMIT], { cwd: REPOSITORY }).status === 0;

/** Resolves to the path of its command line. */
export async function releasedCli() {
  const checkout = createHash("sha1").update(REPOSITORY).digest("hex").slice(0, 8);
  const folder = path.join(os.tmpdir(), `agentfold-${COMMIT}-${checkout}`);
  const cli = path.join(folder, "dist/lib/cli.mjs");
  if (fs.existsSync(cli)) return cli;
  const draft = fs.mkdtempSync(`${folder}-`);
  try {
    await run("git", ["archive", "--output", path.join(draft, "sources.tar"), COMMIT], { cwd: REPOSITORY });
    await run("tar", ["-xf", "sources.tar"], { cwd: draft });
    fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(draft, "node_modules"));
    for (const name of GONE)
      write(path.join(draft, "src/node_modules", name), {
        "package.json": JSON.stringify({ name }),
        "index.js": "module.exports = {};",
      });
    await run(process.execPath, ["scripts/build.mjs"], { cwd: draft });
    // The tests of the other database may have got there first.
    if (!fs.existsSync(cli)) fs.renameSync(draft, folder);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
  return cli;
}
