// Tells whether dist/ was built from the sources as they are now. It goes by content, since Git changes file times freely.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

const ROOT = path.join(import.meta.dirname, "..");
const SOURCES = ["src", "web", "examples", "scripts", "package.json", "package-lock.json", "tsconfig.json"];

/** What running an example leaves behind is no source. */
export const isSource = (name) => !/^(\.|node_modules$)/.test(name);

function filesAt(name) {
  const place = path.join(ROOT, name);
  if (!fs.statSync(place).isDirectory()) return [name];
  const children = fs.readdirSync(place).filter(isSource).sort();
  return children.flatMap((child) => filesAt(`${name}/${child}`));
}

export function hashOfSources() {
  const hash = createHash("sha256");
  for (const name of SOURCES.flatMap(filesAt))
    hash.update(`\0${name}\0`).update(fs.readFileSync(path.join(ROOT, name)));
  return hash.digest("hex");
}

export function buildIfStale() {
  // A build writes this file last, so one that was cut short leaves none.
  const index = path.join(ROOT, "dist/runtime/index.json");
  if (fs.existsSync(index) && JSON.parse(fs.readFileSync(index, "utf8")).sourcesHash === hashOfSources()) return;
  execFileSync(process.execPath, [path.join(ROOT, "scripts/build.mjs")], { stdio: ["ignore", 2, 2] });
}
