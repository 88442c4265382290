// A server needs its store, its vault's key and its build. Without one of them it takes no run, and says why.
import path from "node:path";
import type { Log } from "../core/api/run.ts";
import type { AgentfoldError } from "../core/errors/error.ts";
import { asNotReady } from "../core/errors/not-ready.ts";
import type { Env } from "../core/system/env-file.ts";
import type { Store } from "../engine/store/store.ts";
import type { Vault } from "../engine/vault/vault.ts";
import type { BuildCheck } from "./build-check.ts";

const CHECK_MS = 2000;

/** The same store, whose `check` covers all three, and which neither accepts runs nor hands out work while that fails. */
export async function whileReady(store: Store, vault: Vault, build: BuildCheck | undefined, log: Log): Promise<Store> {
  let problem: AgentfoldError | undefined;
  let checking: Promise<void> | undefined;

  async function checkAll(): Promise<void> {
    try {
      build?.check();
      await store.check();
      await vault.checkKey();
    } catch (thrown) {
      const error = asNotReady(thrown);
      if (!error) throw thrown;
      if (error.cause !== problem?.cause) log.error(`Not ready. ${error.cause}`);
      problem = error;
      throw error;
    }
    if (problem) log.info("ready again");
    problem = undefined;
  }

  const check = (): Promise<void> => (checking ??= checkAll().finally(() => (checking = undefined)));
  // A store that does not answer is reported by the work that needs it.
  const checkQuietly = (): Promise<void> => check().catch(() => {});
  /** Work can come upon a problem before the next check does. */
  async function checkAfter(error: unknown): Promise<never> {
    if (asNotReady(error)) await checkQuietly();
    throw asNotReady(error) ?? error;
  }
  await checkQuietly();
  const timer = setInterval(checkQuietly, CHECK_MS).unref();
  return {
    ...store,
    check,
    runs: {
      ...store.runs,
      async submit(...details) {
        if (problem || build?.hasChanged()) await check();
        return store.runs.submit(...details).catch(checkAfter);
      },
      async reap(...details) {
        try {
          return !problem && (await store.runs.reap(...details));
        } catch (error) {
          await checkQuietly();
          if (problem) return false;
          throw error;
        }
      },
      claim: async (...details) => (problem ? [] : store.runs.claim(...details)),
    },
    // Or they would use up their attempts here, while another node could do them.
    jobs: { ...store.jobs, claim: async (...details) => (problem ? [] : store.jobs.claim(...details)) },
    close() {
      clearInterval(timer);
      return store.close();
    },
  };
}

/** A start from the wrong folder, or without the volume, otherwise looks like any other. */
export async function announceIfEmpty(store: Store, env: Env, dataFolder: string, say: Log["info"]): Promise<void> {
  if ((await store.tokens.everIssued()) || (await store.credentials.page(undefined, 1)).length) return;
  if ((await store.sessions.list({ reach: { of: "all" }, limit: 1 })).length) return;
  const url = env.AGENTFOLD_DATABASE_URL;
  const [setting, place] = url
    ? ["AGENTFOLD_DATABASE_URL", url.replace(/^.*@|\?.*$/gs, "")]
    : ["AGENTFOLD_DATA", path.join(dataFolder, "agentfold.db")];
  say(`The store is new and empty. If it should not be, check ${setting}.`, { store: place });
}
