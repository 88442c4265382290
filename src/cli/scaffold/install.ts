import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { packageFile } from "../../compiler/project/package-files.ts";
import { VERSION } from "../../core/system/version.ts";
import { npm } from "../npm.ts";
import { toJsonFile } from "./files.ts";
import { ownManifest } from "./templates.ts";

/** Installs the running copy, and so never some other package that a registry has under this name. */
export async function install(folder: string): Promise<void> {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-"));
  const tarball = `agentfold-${VERSION}.tgz`;
  try {
    const { scripts: _scripts, devDependencies: _development, overrides: _overrides, ...manifest } = ownManifest();
    fs.writeFileSync(path.join(scratch, "package.json"), toJsonFile(manifest));
    for (const name of [...manifest.files, "LICENSE", "README.md"])
      fs.cpSync(packageFile(`../${name}`), path.join(scratch, name), { recursive: true });
    await npm(scratch, "pack");
    fs.cpSync(path.join(scratch, tarball), path.join(folder, "vendor", tarball));
    await npm(folder, "install", "--no-audit", "--no-fund", `./vendor/${tarball}`);
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}
