import { BACKGROUND_SESSIONS } from "../../core/api/session.ts";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { Engine } from "../../engine/engine.ts";
import { copyWorkspace } from "../../engine/workspaces.ts";
import { ownReach } from "../../runtime/access/rules.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import { Wait } from "../../runtime/calls/wait.ts";
import { argumentsOf } from "../../runtime/log/run-state.ts";
import { isTemporaryStoreError, type RunRecord, STORE_RETRY_MS } from "../../runtime/store/store.ts";
import { destinationOf, followJob } from "../gateways/delivery.ts";
import { type Origin, type Outcome, QUEUE, WORK } from "./brief.ts";
import type { Watched } from "./report.ts";

/** Or a model that answers each outcome with another call would never stop. */
const DEEPEST = 20;

const NOTE =
  "The call goes on in the background. Its outcome will reach you in a later turn, so do not wait for it or repeat it.";

/** Each part is skipped or done again harmlessly when this is repeated after a crash. */
async function storeWork(
  { host, runs, deletions }: Engine,
  { run, call, trace }: CallSite,
  origin: Origin,
  { approval }: ToolContext,
): Promise<RunRecord> {
  const { store, settings } = host;
  const { caller } = run;
  const sessionId = BACKGROUND_SESSIONS + call.part.id;
  const stored = await runs.current(caller, sessionId);
  if (stored) return stored;
  const find = async (id: string) => (await store.sessions.find(id, ownReach(caller)))[0];
  const source = await find(run.sessionId);
  if (!source) throw notFound("session");
  const title = call.part.name;
  const { key } = (await find(sessionId)) ?? (await store.sessions.fork({ ...source, title }, 0, sessionId, caller));
  try {
    await copyWorkspace(store, run.session, key);
    const { agent } = origin;
    const cleared = { ...origin.call, cleared: { approval } };
    const request = { text: title, driver: WORK, call: cleared, agent, brief: origin, trace: trace() };
    const where = { sessionId, session: key, caller, agent: agent ?? settings.name, parent: run.id };
    return await runs.store({ ...where, request, uploads: [], isBackground: true });
  } catch (error) {
    if (!isPassing(error)) await deletions.delete([key]);
    throw error;
  }
}

const isPassing = (error: unknown): boolean =>
  isTemporaryStoreError(error) || (isAgentfoldError(error) && error.code === "shutting-down");

/** Gives the call a run in a session of its own, and resolves to the model's receipt. */
export async function startWork(engine: Engine, site: CallSite, context: ToolContext): Promise<object> {
  const { run, call, journal } = site;
  const { agent, profile, brief } = journal.state.request;
  const depth = ((brief as Outcome | undefined)?.depth ?? 0) + 1;
  if (depth > DEEPEST)
    throw new Error(
      `${DEEPEST} background calls have followed each other with no message between. Ask the user first.`,
    );
  const made = { name: call.part.name, arguments: argumentsOf(call) };
  const origin: Origin = { session: run.session, sessionId: run.sessionId, agent, profile, call: made, depth };
  try {
    const work = await storeWork(engine, site, origin, context);
    const payload: Watched = { runId: work.id, caller: run.caller, origin };
    const lane = `${QUEUE} ${work.id}`;
    const destination = destinationOf(run.caller);
    await engine.host.store.jobs.add([
      { queue: QUEUE, lane, key: lane, owner: run.caller.owner, payload },
      ...(destination ? [followJob(work, destination, { isOnlyForWaits: true })] : []),
    ]);
    return { status: "started", runId: work.id, sessionId: work.sessionId, note: NOTE };
  } catch (error) {
    if (isPassing(error)) return new Wait({ on: "time", until: Date.now() + STORE_RETRY_MS });
    throw error;
  }
}
