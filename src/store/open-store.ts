import type { Env } from "../core/env-file.ts";
import { AgentfoldError } from "../core/errors.ts";
import type { Store } from "../runtime/store.ts";
import { openSqliteStore } from "./sqlite-store.ts";

export function openStore(dataFolder: string, env: Env, addonFile: string | undefined): Store {
  // Falling back to a local file would scatter runs that the operator expects in one database.
  if (env.AGENTFOLD_DATABASE_URL) {
    const message =
      "AGENTFOLD_DATABASE_URL is set, but this version stores runs only in SQLite. Unset it and use AGENTFOLD_DATA.";
    throw new AgentfoldError("unsupported-store", message);
  }
  return openSqliteStore(dataFolder, addonFile);
}
