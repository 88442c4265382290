// Everything that needs the network: Node 24 and each subject's packages. What has not changed is left alone.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BENCH_FOLDER, PATH_WITH_NODE_24, SCRATCH_FOLDER, TELEMETRY_OFF, WORK_FOLDER } from "./environment.mjs";
import { projectFolder, writeFiles } from "./project.mjs";

const PACK_FOLDER = join(WORK_FOLDER, "pack");

function npm(args, cwd) {
  const env = { ...process.env, ...TELEMETRY_OFF, PATH: PATH_WITH_NODE_24 };
  const { status, error, stderr } = spawnSync("npm", args, { cwd, env, encoding: "utf8" });
  if (status !== 0) throw new Error(`npm ${args[0]} failed in ${cwd}:\n${error?.message ?? stderr.slice(-2000)}`);
}

export function installIfChanged(folder, tarballs = [], flags = []) {
  const hash = createHash("sha256");
  for (const file of [join(folder, "package.json"), ...tarballs]) hash.update(readFileSync(file));
  const fingerprint = hash.digest("hex");
  const stamp = join(folder, "node_modules/.bench-fingerprint");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === fingerprint) return;

  console.error(`Installing in ${folder}`);
  rmSync(join(folder, "node_modules"), { recursive: true, force: true });
  npm(["install", "--no-audit", "--no-fund", "--no-package-lock", "--no-save", ...flags, ...tarballs], folder);
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  writeFileSync(stamp, fingerprint);
}

function packRepository() {
  rmSync(PACK_FOLDER, { recursive: true, force: true });
  mkdirSync(PACK_FOLDER);
  npm(["pack", "--pack-destination", PACK_FOLDER], join(BENCH_FOLDER, ".."));
  return join(PACK_FOLDER, readdirSync(PACK_FOLDER)[0]);
}

export function prepareWorkFolder() {
  installIfChanged(BENCH_FOLDER);
  rmSync(SCRATCH_FOLDER, { recursive: true, force: true });
  mkdirSync(SCRATCH_FOLDER, { recursive: true });
  // Compilers look upwards for a tsconfig.json and must not find the repository's.
  writeFileSync(join(WORK_FOLDER, "tsconfig.json"), "{}\n");
}

/** The work folder may lie outside the repository, where a project would not find these. */
export function linkPackages(folder, names) {
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  for (const name of names)
    symlinkSync(join(BENCH_FOLDER, "../node_modules", name), join(folder, "node_modules", name));
}

export function installSubject(subject) {
  writeFiles(subject, { "package.json": readFileSync(join(BENCH_FOLDER, "subjects", subject.name, "package.json")) });
  const flags = subject.skipsScripts ? ["--ignore-scripts"] : [];
  installIfChanged(projectFolder(subject), subject.kind === "product" ? [packRepository()] : [], flags);
}

export function installedVersion(subject) {
  if (!subject.mainPackage) return undefined;
  const manifest = join(projectFolder(subject), "node_modules", subject.mainPackage, "package.json");
  return JSON.parse(readFileSync(manifest, "utf8")).version;
}
