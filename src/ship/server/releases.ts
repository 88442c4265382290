// A deployment's folder: releases/ side by side, and a link `current` to the last one that proved good.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Installed, Progress, ReleaseJob } from "./job.ts";
import { withDeployLock } from "./lock.ts";
import { run } from "./programs.ts";

const RELEASE = /^\d{8}T\d{9}Z-[\da-f]{8}$/;

export const releaseFolder = (home: string, release: string): string => path.join(home, "releases", release);

const removeRelease = (home: string, release: string): void =>
  fs.rmSync(releaseFolder(home, release), { recursive: true, force: true });

function currentOf(home: string): string | undefined {
  const link = path.join(home, "current");
  const found = fs.lstatSync(link, { throwIfNoEntry: false });
  if (!found) return undefined;
  const release = found.isSymbolicLink() ? path.basename(fs.readlinkSync(link)) : "";
  if (RELEASE.test(release)) return fs.existsSync(link) ? release : undefined;
  throw new AgentfoldError("foreign-folder", `${link} was not made by a deploy. Move it away, or choose another path.`);
}

function unpack(home: string, release: string, archive: Buffer): void {
  const incoming = releaseFolder(home, "incoming");
  removeRelease(home, "incoming");
  try {
    fs.mkdirSync(incoming);
    fs.chmodSync(incoming, 0o755);
    run("tar", ["-xzpf", "-", "--strip-components=1"], { cwd: incoming, input: archive });
    fs.renameSync(incoming, releaseFolder(home, release));
  } finally {
    removeRelease(home, "incoming");
  }
}

function makeCurrent(home: string, release: string): void {
  const next = releaseFolder(home, "next");
  fs.rmSync(next, { force: true });
  fs.symlinkSync(path.join("releases", release), next, "dir");
  fs.renameSync(next, path.join(home, "current"));
}

function prune({ path: home, keep }: ReleaseJob, release: string, previous?: string): string[] {
  const all = fs.readdirSync(path.join(home, "releases")).filter((name) => RELEASE.test(name));
  // These two come first even if the clock has been put back.
  const byWorth = new Set([release, ...(previous ? [previous] : []), ...all.sort().reverse()]);
  const removed = [...byWorth].slice(keep);
  for (const name of removed) removeRelease(home, name);
  return removed;
}

/** Unpacks a release and, unless `activate` throws, makes it the current one. */
export async function installRelease(
  job: ReleaseJob,
  archive: Buffer,
  progress: Progress,
  activate?: (release: string, previous?: string) => Promise<void>,
): Promise<Installed> {
  const { path: home, sha256 } = job;
  if (createHash("sha256").update(archive).digest("hex") !== sha256)
    throw new AgentfoldError("damaged-package", "The package did not arrive whole. Nothing was changed. Try again.");
  fs.mkdirSync(path.join(home, "releases"), { recursive: true });
  return withDeployLock(path.join(home, "releases"), async () => {
    const previous = currentOf(home);
    const release = `${new Date().toISOString().replace(/[-:.]/g, "")}-${sha256.slice(0, 8)}`;
    progress(`Unpacking ${release}`);
    unpack(home, release, archive);
    try {
      await activate?.(release, previous);
    } catch (error) {
      removeRelease(home, release);
      throw error;
    }
    makeCurrent(home, release);
    return { release, previous, removed: prune(job, release, previous) };
  });
}
