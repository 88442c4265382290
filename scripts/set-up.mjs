// Makes a checkout ready to run: installs dependencies and builds, each only if it is missing or outdated.
import { execSync } from "node:child_process";
import fs from "node:fs";
import { buildIfStale } from "./freshness.mjs";

const changedAt = (file) => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isInstalled = changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json");

if (!isInstalled)
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error", { stdio: ["ignore", 2, 2] });
if (!process.argv.includes("--no-build")) buildIfStale();
