import { setTimeout as sleep } from "node:timers/promises";
import { AgentfoldError } from "../core/errors/error.ts";
import { shuttingDown } from "../core/errors/refusals.ts";
import type { Store } from "../runtime/store/store.ts";
import { behaviour } from "./route.ts";

const ANSWER_MS = 2000;

/** Anyone may ask, so those who ask at the same time share one query. */
const probes = new WeakMap<Store, Promise<boolean>>();

function answers(store: Store): Promise<boolean> {
  const probe =
    probes.get(store) ??
    Promise.race([store.runs.countQueued().then(() => true), sleep(ANSWER_MS, false, { ref: false })])
      .catch(() => false)
      .finally(() => probes.delete(store));
  probes.set(store, probe);
  return probe;
}

export const ready = behaviour({
  replies: { 200: ["Health"] },
  async handle({ engine }) {
    if (engine.isStopping()) throw shuttingDown();
    if (!(await answers(engine.host.store))) throw new AgentfoldError("storage-busy", "The store does not answer.");
    return { json: { status: "ok" } };
  },
});
