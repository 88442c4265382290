// What can be told from a thrown value without quoting it.
import path from "node:path";
import { pathToFileURL } from "node:url";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { OWN_SCRIPT, placesOf } from "../../core/errors/frames.ts";
import type { Activity } from "../../runtime/calls/tools/supervisor.ts";

const SYSTEM_CODE = /^(E[A-Z_]{2,60}|\d[\dA-Z]{4})$/;

/** Its class, and its code if that is the system's, a database's or ours. */
export function kindOf(thrown: unknown): { kind: string; code?: string } {
  try {
    if (!(thrown instanceof Error)) return { kind: typeof thrown };
    const { code } = thrown as { code?: unknown };
    if (isAgentfoldError(thrown)) return { kind: thrown.name, code: thrown.code };
    return { kind: thrown.constructor.name, ...(typeof code === "string" && SYSTEM_CODE.test(code) && { code }) };
  } catch {
    return { kind: "unreadable" };
  }
}

/** Whether only code from `ownFolders` was on the stack, and the error is none that we hand to tools. */
export function isOwnFault(thrown: unknown, frames: string[], ownFolders: string[]): boolean {
  const files = placesOf(frames).map(({ file }) => file);
  const prefixes = [OWN_SCRIPT, ...ownFolders.flatMap((folder) => [folder + path.sep, `${pathToFileURL(folder)}/`])];
  if (!files.length || !files.every((file) => prefixes.some((prefix) => file.startsWith(prefix)))) return false;
  return !isAgentfoldError(thrown) && (thrown as Error).name !== "AbortError";
}

/** The source that is defined last before the innermost frame that lies in a file of any. */
export function sourceAt(frames: string[], places: Map<string, Activity["place"]>): string | undefined {
  for (const { file, line } of placesOf(frames)) {
    const [nearest] = [...places]
      .filter(([, place]) => file.replaceAll("\\", "/").endsWith(`/${place?.file}`) && (place?.line ?? 0) <= line)
      .sort(([, a], [, b]) => (b?.line ?? 0) - (a?.line ?? 0));
    if (nearest) return nearest[0];
  }
  return undefined;
}
