import { createHash } from "node:crypto";
import fs from "node:fs";
import { CLOCK_LAG_MS } from "./inputs.ts";

export const sha256 = (content: string | Uint8Array): string => createHash("sha256").update(content).digest("hex");

interface Hashed {
  hash: string;
  isExecutable: boolean;
}

export const isExecutableFile = ({ mode }: fs.Stats): boolean => !!(mode & 0o100);

const known = new Map<string, Hashed & { stats: fs.Stats }>();

export const forgetHash = (file: string): boolean => known.delete(file);

/** A process that builds again reads only the files that have changed. */
export function hashFile(file: string, stats: fs.Stats = fs.statSync(file)): Hashed {
  const earlier = known.get(file);
  const { ino, size, ctimeMs } = earlier?.stats ?? {};
  if (earlier && ino === stats.ino && size === stats.size && ctimeMs === stats.ctimeMs) return earlier;
  const isSettled = stats.ctimeMs < Date.now() - CLOCK_LAG_MS;
  const hashed = { stats, hash: sha256(fs.readFileSync(file)), isExecutable: isExecutableFile(stats) };
  if (isSettled) known.set(file, hashed);
  return hashed;
}
