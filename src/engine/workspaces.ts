import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { workspaceOf } from "../runtime/store/files.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Store } from "./store/store.ts";

/** This machine's folder. A store that several share has copied its own when the session was forked. */
export async function copyWorkspace(store: Store, from: SessionKey, to: SessionKey): Promise<void> {
  const copies = await store.largeUploads.copiesIn(from);
  const options = { recursive: true, verbatimSymlinks: true, filter: (file: string) => !copies.includes(file) };
  await fs.cp(workspaceOf(store, from), workspaceOf(store, to), options).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
  });
}

/** Stands for the session in a user's calls over MCP, which share one workspace. */
export const callSessionOf = (owner: string): string =>
  `mcp-${createHash("sha256").update(owner).digest("hex").slice(0, 32)}`;

/** Of calls that have no run. */
export const callWorkspaceOf = (dataFolder: string, sessionId: string): string =>
  path.join(dataFolder, "workspaces", sessionId);
