// Makes a checkout ready to run: installs dependencies if they are missing or outdated, and builds.
import { execSync } from "node:child_process";
import fs from "node:fs";

const changedAt = (file) => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isInstalled = changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json");
const run = (command) => execSync(command, { stdio: ["ignore", process.stderr, process.stderr] });

if (!isInstalled) run("npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error");
run("node scripts/build.mjs");
