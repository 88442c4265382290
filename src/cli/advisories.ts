// npm does the asking, so the project's registry, credentials and proxy apply.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import satisfies from "semver/functions/satisfies.js";
import type { Bill } from "../compiler/output/bill.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { npm } from "./npm.ts";

interface Advisory {
  name: string;
  version: string;
  severity: string;
  title: string;
  url: string;
}

interface Report {
  message?: string;
  /** In place of a message, if npm itself fails over what the registry has sent. */
  error?: { summary?: string };
  vulnerabilities?: Record<string, { via: (string | (Omit<Advisory, "version"> & { range: string }))[] }>;
}

/** A project that has each library under an alias, since two may be versions of one. */
function writeLockfile(folder: string, libraries: Bill["components"]): void {
  const dependencies = Object.fromEntries(
    libraries.map(({ name, version }, at) => [`p${at}`, `npm:${name}@${version}`]),
  );
  const installed = libraries.map(({ name, version }, at) => [`node_modules/p${at}`, { name, version }]);
  const packages = { "": { dependencies }, ...Object.fromEntries(installed) };
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify({ dependencies }));
  fs.writeFileSync(path.join(folder, "package-lock.json"), JSON.stringify({ lockfileVersion: 3, packages }));
}

async function askNpm(folder: string): Promise<Report> {
  // It also exits with 1 when it has found something.
  const { stdout } = await npm(folder, "audit", "--json", "--package-lock-only", "--no-offline").catch((error) => {
    if (!error.stdout) throw new AgentfoldError("audit-failed", `npm could not be run: ${messageOf(error)}`);
    return error;
  });
  return JSON.parse(stdout);
}

export async function advisoriesFor(libraries: Bill["components"], root: string): Promise<Advisory[]> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-"));
  try {
    writeLockfile(folder, libraries);
    const settings = path.join(root, ".npmrc");
    if (fs.existsSync(settings)) fs.copyFileSync(settings, path.join(folder, ".npmrc"));
    const { vulnerabilities, message, error } = await askNpm(folder);
    if (!vulnerabilities) {
      const why = message || `its answer is not a list of them${error?.summary ? ` (npm: ${error.summary})` : ""}.`;
      throw new AgentfoldError("audit-failed", `Nothing was checked, because the registry gave no advisories: ${why}`);
    }
    const found = Object.values(vulnerabilities).flatMap(({ via }) => via.filter((each) => typeof each === "object"));
    return found.flatMap(({ name, severity, title, url, range }) =>
      libraries
        .filter((library) => library.name === name && satisfies(library.version, range, { includePrerelease: true }))
        .map(({ version }) => ({ name, version, severity, title, url })),
    );
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
