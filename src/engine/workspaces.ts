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

/** Of calls that have no run. */
export const callWorkspaceOf = (dataFolder: string, sessionId: string): string =>
  path.join(dataFolder, "workspaces", sessionId);
