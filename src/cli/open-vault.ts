import fs from "node:fs";
import path from "node:path";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { needsSignIn } from "../core/config/settings.ts";
import type { Sql } from "../engine/store/tables.ts";
import type { Vault } from "../engine/vault/vault.ts";
import { storePlaceOf } from "./project.ts";

/** For verbs that run tools with no run. They open no store unless a secret may be in it or a sign-in may need it. */
export async function openVault(
  setup: ProjectSetup,
  { settings }: AgentDefinition,
): Promise<{ vault?: Vault; sql?: Sql; closeVault(): Promise<void> }> {
  const { env, dataFolder } = setup;
  const hasStore = env.AGENTFOLD_DATABASE_URL || fs.existsSync(path.join(dataFolder, "agentfold.db"));
  if (!hasStore && !needsSignIn(settings)) return { closeVault: async () => {} };
  const { openStore } = await import("../store/open-store.ts");
  const { Vault } = await import("../engine/vault/vault.ts");
  const store = await openStore(storePlaceOf(setup));
  return { vault: new Vault(store.credentials, env, dataFolder), sql: store.sql, closeVault: () => store.close() };
}
