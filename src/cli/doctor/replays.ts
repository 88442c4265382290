import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import { fillIn, limitsOf } from "../../core/config/resolve-settings.ts";
import { createLog } from "../../core/system/logger.ts";
import { siteOf } from "../../core/system/site.ts";
import type { Host } from "../../engine/host.ts";
import type { RunOwner } from "../../engine/store/roster.ts";
import type { ListedRun, Store } from "../../engine/store/store.ts";
import { findMismatch } from "../../features/workflows/check-replay.ts";
import { loadAbilities } from "../../loading/feature.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import { counted } from "../output.ts";
import { withStore } from "../stored.ts";
import { type Finding, fine } from "./finding.ts";

const PAGE = 500;
const NAMED_RUNS = 3;
/** The features whose calls can hold a workflow. */
const WITH_CHILD_RUNS = ["workflows", "subagents", "run-code"];
const FIX =
  'Put the change behind flow.since(), or take it back. Otherwise these runs fail when they go on. "agentfold runs cancel --force" ends them.';

/** All that a replay needs. It has no store, services or models, so nothing can take effect. */
async function hostOf(root: AgentDefinition, { env, dataFolder }: ProjectSetup, secrets: Secrets): Promise<Host> {
  const log = createLog("error", secrets.mask);
  const subagents = new Map<string, Host>();
  const open = async (agent: AgentDefinition): Promise<Host> => {
    const features = agent.features.filter(({ name }) => WITH_CHILD_RUNS.includes(name));
    const { toolbox } = await loadAbilities({ ...agent, features }, { env, secrets, dataFolder, log });
    const limits = limitsOf(agent.settings, env);
    return { toolbox, limits, secrets, log, subagents } as Host;
  };
  for (const [id, agent] of Object.entries(root.subagents ?? {})) subagents.set(id, await open(agent));
  return open(root);
}

async function* unfinishedWorkflows({ runs, roster }: Store): AsyncGenerator<[runId: string, RunOwner]> {
  for (let page: ListedRun[] | undefined; !page || page.length === PAGE; ) {
    page = await runs.list({ statuses: ["running", "waiting"], before: page?.at(-1)?.id, limit: PAGE });
    const ids = page.flatMap(({ id, workflows }) => (workflows ? id : []));
    yield* await roster.ownersOf(ids);
  }
}

/** Replays this agent's unfinished workflows against the build. It says nothing if there are none. */
export const checkReplays = (setup: ProjectSetup, root: AgentDefinition, secrets: Secrets): Promise<Finding[]> =>
  withStore(setup, async (store) => {
    const name = fillIn(root.settings.name, setup.env, "name");
    const { address } = siteOf(setup.root, setup.dataFolder, setup.env);
    const byCause = new Map<string, string[]>();
    let [host, count]: [Host | undefined, number] = [undefined, 0];
    for await (const [id, { deployment }] of unfinishedWorkflows(store)) {
      const run = (deployment?.agent === name || deployment?.address === address) && (await store.runs.read(id));
      if (!run) continue;
      count++;
      const cause = await findMismatch((host ??= await hostOf(root, setup, secrets)), run);
      if (cause && !byCause.get(cause)?.push(id)) byCause.set(cause, [id]);
    }
    if (!byCause.size)
      return count ? [fine("workflows", `The build can go on with ${counted(count, "unfinished run")}.`)] : [];
    return [...byCause].map(([cause, ids]): Finding => {
      const named = [...ids.slice(0, NAMED_RUNS), ...(ids.length > NAMED_RUNS ? ["…"] : [])].join(", ");
      return {
        check: "workflows",
        status: "error",
        message: `${counted(ids.length, "run")} (${named}): ${cause}`,
        fix: FIX,
      };
    });
  });
