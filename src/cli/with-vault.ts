import fs from "node:fs";
import path from "node:path";
import type { Workplace } from "../compiler/workplace.ts";
import type { AgentDefinition } from "../core/definition.ts";
import type { Vault } from "../runtime/vault/vault.ts";

/** For verbs that run tools with no run. They open no store unless a secret may be in it or a sign-in may need it. */
export async function withVault<Value>(
  workplace: Workplace,
  { settings }: AgentDefinition,
  work: (vault?: Vault) => Promise<Value>,
): Promise<Value> {
  const { env, dataFolder } = workplace;
  const hasStore = env.AGENTFOLD_DATABASE_URL || fs.existsSync(path.join(dataFolder, "agentfold.db"));
  if (!hasStore && !settings.mcpServers?.some(({ oauth }) => oauth)) return work();
  const [{ withStore }, { Vault }] = await Promise.all([import("./stored.ts"), import("../runtime/vault/vault.ts")]);
  return withStore(workplace, (store) => work(new Vault(store.credentials, env, dataFolder)));
}
