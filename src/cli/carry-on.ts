// After a decision, a run goes on in a server. This command is only for the project's own run, where there is none.

import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Agent } from "../core/api/agent.ts";
import type { RunResult } from "../core/api/run.ts";
import { notFound } from "../core/errors/refusals.ts";
import { siteOf } from "../core/system/site.ts";
import type { RunOwner } from "../engine/store/roster.ts";
import type { Store } from "../engine/store/store.ts";
import { resultOf } from "../runtime/log/event-cursor.ts";
import { describeEdits, mayStandInForServer } from "./deployed-code.ts";
import { printJson, tell } from "./output.ts";
import { withAgent } from "./project.ts";
import { report } from "./report.ts";
import { EXIT } from "./verb.ts";

const POLL_MS = 200;
/** Each run holds its log in memory while it is carried on. */
const CARRIED_AT_ONCE = 200;

/** `chosen` is the environment that the user has named, if any. */
function isLeftToProject(
  { deployment, isServed, hasOlderServer }: RunOwner,
  setup: ProjectSetup,
  chosen?: string,
): boolean {
  if (!deployment || isServed || hasOlderServer) return false;
  const { address, isAtHome } = siteOf(setup.root, setup.dataFolder, setup.env);
  const isOwnProject = deployment.address === address || (deployment.isAtHome && isAtHome);
  return isOwnProject && deployment.environment === (chosen ?? deployment.environment);
}

/** Such a run can go on in a project that has no instructions or no key. */
export async function isStartedByCode({ runs }: Store, runId: string): Promise<boolean> {
  const first = (await runs.read(runId))?.entries[0]?.entry;
  return first?.type === "run.started" && !!first.call && !first.brief;
}

/** Says so if only the project's sources stand in the way. */
async function hasRightCode(store: Store, setup: ProjectSetup): Promise<boolean> {
  const isRight = await mayStandInForServer(store.roster, setup);
  if (!isRight) tell(describeEdits(setup.environment));
  return isRight;
}

export async function mayCarryOn(
  store: Store,
  owner: RunOwner,
  setup: ProjectSetup,
  chosen?: string,
): Promise<boolean> {
  if (!owner.deployment || !isLeftToProject(owner, setup, chosen)) return false;
  return hasRightCode(store, { ...setup, environment: owner.deployment.environment });
}

function describeWait({ deployment, hasOlderServer }: RunOwner): string {
  if (hasOlderServer) return "The servers have an older agentfold, so the run goes on once one of them is upgraded.";
  const whose = deployment ? `"${deployment.agent}" in ${deployment.environment}` : "its agent";
  return `No server of ${whose} is running. The run goes on when one starts.`;
}

/** Reports what a server makes of the run, or that none is there. Resolves to the exit status. */
export async function leaveToServers(store: Store, runId: string, asJson: boolean): Promise<number> {
  for (; ; await sleep(POLL_MS)) {
    const owner = await store.roster.ownerOf(runId);
    if (owner.isServed && (await store.runs.record(runId))?.status === "running") continue;
    const run = await store.runs.read(runId);
    if (!run) throw notFound("run");
    if (run.status !== "running") return report(resultOf(run, run), asJson);
    if (owner.isServed) continue;
    tell(`The decision is stored. ${describeWait(owner)}`);
    if (asJson) printJson(resultOf(run, run));
    return EXIT.done;
  }
}

/** Of runs that have just been changed, carries on those that this project may, and resolves to their results. */
export async function carryOnUnserved(
  store: Store,
  runIds: string[],
  setup: ProjectSetup,
  chosen?: string,
): Promise<RunResult[]> {
  const byEnvironment = new Map<string, string[]>();
  const isRightCode = new Map<string, boolean>();
  const waits = new Set<string>();
  const owners = await store.roster.ownersOf(runIds);
  for (const runId of runIds) {
    const owner = owners.get(runId);
    if (!owner || owner.isServed || (await store.runs.record(runId))?.status !== "running") continue;
    const environment = isLeftToProject(owner, setup, chosen) ? owner.deployment?.environment : undefined;
    if (environment && !isRightCode.has(environment))
      isRightCode.set(environment, await hasRightCode(store, { ...setup, environment }));
    if (environment && isRightCode.get(environment))
      byEnvironment.get(environment)?.push(runId) ?? byEnvironment.set(environment, [runId]);
    else waits.add(describeWait(owner));
  }
  for (const wait of waits) tell(wait);
  const results: RunResult[][] = [];
  for (const [environment, ids] of byEnvironment) {
    tell(
      `No server is running, so this command carries them on in ${environment}. If you stop it, the next server does.`,
    );
    let toolsOnly = true;
    for (const id of ids) toolsOnly &&= await isStartedByCode(store, id);
    const carryOn = (agent: Agent): Promise<RunResult[]> => pLimit(CARRIED_AT_ONCE).map(ids, (id) => agent.wait(id));
    results.push(await withAgent({ ...setup, environment, toolsOnly }, carryOn));
  }
  return results.flat();
}
