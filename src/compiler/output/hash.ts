import { createHash } from "node:crypto";
import fs from "node:fs";
import { CLOCK_LAG_MS, stampFrom } from "../inputs.ts";

export const sha256 = (content: string | Uint8Array): string => createHash("sha256").update(content).digest("hex");

const known = new Map<string, { stamp: string; hash: string }>();

/** A process that builds again reads only the files that have changed. */
export function hashFile(file: string): { hash: string; isExecutable: boolean } {
  const stats = fs.statSync(file);
  const stamp = stampFrom(stats);
  const isSettled = stats.ctimeMs < Date.now() - CLOCK_LAG_MS;
  const earlier = known.get(file);
  const hash = earlier?.stamp === stamp ? earlier.hash : sha256(fs.readFileSync(file));
  if (isSettled) known.set(file, { stamp, hash });
  return { hash, isExecutable: !!(stats.mode & 0o100) };
}
