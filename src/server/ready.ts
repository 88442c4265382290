import { setTimeout as sleep } from "node:timers/promises";
import { AgentfoldError } from "../core/errors/error.ts";
import { isNotReady } from "../core/errors/not-ready.ts";
import { shuttingDown } from "../core/errors/refusals.ts";
import { behaviour } from "./route.ts";

const ANSWER_MS = 2000;

const noAnswer = (): AgentfoldError => new AgentfoldError("storage-busy", "The store does not answer.");

export const ready = behaviour({
  replies: { 200: ["Health"] },
  async handle({ engine }) {
    if (engine.isStopping()) throw shuttingDown();
    // Anyone may ask, so only a cause that is worded for that is passed on.
    const checked = engine.host.store.check().catch((error: unknown) => (isNotReady(error) ? error : noAnswer()));
    const problem = await Promise.race([checked, sleep(ANSWER_MS, undefined, { ref: false }).then(noAnswer)]);
    if (problem) throw problem;
    return { json: { status: "ok" } };
  },
});
