// How an agent's process presents itself to the others that share its store.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { AgentDefinition } from "../core/config/definition.ts";
import type { Env } from "../core/system/env-file.ts";
import { projectOf, siteOf } from "../core/system/site.ts";
import type { BackgroundWork } from "../engine/engine.ts";
import type { Host } from "../engine/host.ts";
import type { Member, StrandedWork } from "../engine/store/roster.ts";
import type { OpenAgent } from "./open-hosts.ts";

const TEND_MS = 5000;

/** What `agentfold build` last built in the project, which is what its servers run. */
function builtEnvironment(project: string): string | undefined {
  try {
    return JSON.parse(fs.readFileSync(path.join(project, ".build", "state.json"), "utf8")).environment;
  } catch {
    return undefined;
  }
}

/** `isServer` is false for `dev` and for commands, which are often pointed at a store that is not theirs. */
export function memberOf(definition: AgentDefinition, dataFolder: string, env: Env, isServer: boolean): Member {
  const { settings, environment, folder, build = "", isNamed = false } = definition;
  const project = projectOf(folder);
  const site = siteOf(project ?? folder, dataFolder, env);
  const isServerBuild = !project || path.resolve(folder) === path.join(project, ".build", "app");
  const mayInherit =
    (isServer || site.isAtHome) && (isServerBuild || (builtEnvironment(project) ?? environment) === environment);
  const { name, instructions } = settings;
  const subagents = Object.keys(definition.subagents ?? {});
  return { ...site, name, isNamed, instructions, subagents, environment, build, mayInherit };
}

/** All that a run may have been promised by the build that began it. */
export function abilitiesOf(agents: OpenAgent[]): string[] {
  return agents.flatMap(
    ({ host: { id = "", toolbox, drivers, waitRules, settings }, definition: { skills }, features }) =>
      [
        "agent",
        ...toolbox.all().flatMap(({ info: { name, inputSchema } }) => {
          const parameters = createHash("sha256").update(JSON.stringify(inputSchema)).digest("base64url").slice(0, 8);
          return [`tool ${name}`, `tool ${name} ${parameters}`];
        }),
        ...features.flatMap(({ promises = [] }) => promises),
        ...Object.keys(drivers).map((name) => `driver ${name}`),
        ...Object.keys(waitRules).map((kind) => `wait ${kind}`),
        ...skills.map(({ name }) => `skill ${name}`),
        ...Object.keys(settings.profiles ?? {}).map((name) => `profile ${name}`),
        ...(settings.mcpServers ?? []).map(({ name }) => `mcp ${name}`),
      ].map((ability) => `${id}/${ability}`),
  );
}

function describe({ deployment, isTooNew }: StrandedWork, own: Pick<Member, "name" | "environment">): string {
  if (isTooNew) return "Runs are due that a newer agentfold began. They wait until it is deployed again.";
  if (!deployment)
    return "Runs are due that agentfold 0.1 stored, with no environment. They wait for a server of their agent.";
  const { agent, environment } = deployment;
  const due = `Runs of "${agent}" in ${environment} are due, and no server of theirs is running.`;
  if (environment !== own.environment)
    return `${due} This one was built for ${own.environment}. Start one that was built with "agentfold build --environment ${environment}".`;
  if (agent === own.name) return `${due} This one only accepts them. Start one with AGENTFOLD_ROLE=worker.`;
  return `${due} This one serves "${own.name}". Start that agent, or if this is it under a new name, set "name: ${agent}" in Agent.yaml.`;
}

/** Keeps a server's place on the roster, and says so when work is due that nobody can take. */
export function keepMembership(host: Host, own: Pick<Member, "name" | "environment">): BackgroundWork {
  const { log } = host;
  const { roster } = host.store;
  let timer: NodeJS.Timeout | undefined;
  let said: string[] = [];
  async function tend(): Promise<void> {
    await roster.tend();
    const stranded = (await roster.stranded()).map((work) => ({ ...work, text: describe(work, own) }));
    for (const { text, sessions } of stranded) if (!said.includes(text)) log.warn(text, { sessions });
    said = stranded.map(({ text }) => text);
  }
  // Whatever ails the store also fails the sweep for due work, which reports it.
  const ignore = (): void => {};
  return {
    start() {
      timer = setInterval(() => tend().catch(ignore), TEND_MS).unref();
    },
    async stop() {
      clearInterval(timer);
      // Not waited for, since a store that is out of reach must not hold up a stop.
      roster.leave().catch(ignore);
    },
  };
}
