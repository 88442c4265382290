import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ensureBuild } from "../../compiler/build/ensure-build.ts";
import { outputOf } from "../../compiler/build/options.ts";
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import { readRecord } from "../../compiler/output/state.ts";
import { BuildError } from "../../compiler/project/report.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { followProxyVariables } from "../../core/system/proxy.ts";
import { loadTools, useServices } from "../../loading/load-tools.ts";
import { Secrets } from "../../runtime/access/secrets.ts";
import { enterProject } from "../project.ts";
import { checkApis } from "./apis.ts";
import { type Finding, faulty, fine } from "./finding.ts";
import { checkEnvFile, checkNode } from "./machine.ts";
import { callMcpServer, callModel } from "./online.ts";
import { checkReplays } from "./replays.ts";
import { checkSandbox } from "./sandbox.ts";
import { checkAccess, checkModels, checkSettings, checkVariables } from "./settings.ts";
import { type CheckedStore, checkStore } from "./store.ts";

interface Requests {
  providers: boolean;
  mcp: boolean;
  apis: boolean;
}

const fromDiagnostic = ({ severity, file, line, message }: Diagnostic): Finding => ({
  ...faulty("build", message, 'Correct that line. "agentfold build" shows it.', `${file}:${line}: `),
  status: severity,
});

async function checkBuild(setup: ProjectSetup): Promise<Finding[]> {
  try {
    await ensureBuild(setup);
    const warnings = readRecord(setup.root, "state.json", outputOf(setup))?.warnings ?? [];
    return [fine("build", `The project builds for ${setup.environment}.`), ...warnings.map(fromDiagnostic)];
  } catch (error) {
    if (error instanceof BuildError) return error.diagnostics.map(fromDiagnostic);
    return [faulty("build", error, 'Run "agentfold build" for the details.')];
  }
}

async function checkMcpServers(setup: ProjectSetup, root: AgentDefinition, secrets: Secrets): Promise<Finding[]> {
  const checks = [root, ...Object.values(root.subagents ?? {})].flatMap((agent) => {
    const client = agent.features.find(({ name }) => name === "mcp-client");
    return (agent.settings.mcpServers ?? []).flatMap((server) =>
      client
        ? callMcpServer(setup, agent, client, server, secrets).catch((error: unknown) =>
            faulty("mcp", error, "Mend the store first.", `${server.name}: `),
          )
        : [],
    );
  });
  return checks.length ? Promise.all(checks) : [fine("mcp", "The settings name no MCP server.")];
}

/** An MCP client needs the vault. An empty one stands in where opening the real one would change its tables. */
async function withUsableStore<Value>(
  setup: ProjectSetup,
  isCurrent: boolean,
  work: (setup: ProjectSetup) => Promise<Value>,
): Promise<Value> {
  if (isCurrent) return work(setup);
  const dataFolder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-"));
  const env = { ...setup.env, AGENTFOLD_DATABASE_URL: undefined };
  return work({ ...setup, dataFolder, env }).finally(() => fs.rmSync(dataFolder, { recursive: true, force: true }));
}

async function checkAgents(
  setup: ProjectSetup,
  requests: Requests,
  { hasTokens, isCurrent }: CheckedStore,
): Promise<Finding[]> {
  const { env } = setup;
  const secrets = new Secrets(env);
  await followProxyVariables();
  const { definition: root } = await enterProject(setup);
  const agents = [root, ...Object.values(root.subagents ?? {})];
  // Services are not started here, and may hold the classes' instances.
  const load = async (agent: AgentDefinition): Promise<unknown> => {
    const tools = await loadTools(agent);
    return agents.some(({ servicesFile }) => servicesFile) || useServices(tools);
  };
  const code = await Promise.all(agents.map(load)).then(
    () => fine("code", "The tool files load."),
    (error: unknown) => faulty("code", error, "Mend what that file does when it is imported."),
  );
  const models = (await Promise.all(agents.map((agent) => checkModels(agent, env, secrets)))).flat();
  // Subagents mostly share their parent's model.
  const distinct = new Map(models.flatMap(({ model, identity }) => (model ? [[identity, model] as const] : [])));
  const findings = [
    code,
    ...checkVariables(agents, env),
    ...agents.flatMap((agent) => checkSettings(agent, env)),
    ...models.map(({ finding }) => finding),
    ...(hasTokens === undefined ? [] : [checkAccess(root, env, hasTokens)]),
    ...(await Promise.all(agents.map((agent) => checkSandbox(setup, agent, secrets)))).flat(),
    ...(await Promise.all(agents.map((agent) => checkApis(agent, env, requests.apis)))).flat(),
    ...(isCurrent && code.status === "ok" ? await checkReplays(setup, root, secrets) : []),
    ...(requests.providers ? await Promise.all([...distinct.values()].map(callModel)) : []),
    ...(requests.mcp ? await withUsableStore(setup, isCurrent, (place) => checkMcpServers(place, root, secrets)) : []),
  ];
  const masked = findings.map((finding) => ({ ...finding, message: secrets.mask(finding.message) }));
  return [...new Map(masked.map((finding) => [finding.message, finding])).values()];
}

/** One fault does not hide the next, except that what needs a build waits for one. */
export async function examine(setup: ProjectSetup, requests: Requests): Promise<Finding[]> {
  const built = await checkBuild(setup);
  const store = await checkStore(setup);
  const agents = built.some(({ status }) => status === "error")
    ? []
    : await checkAgents(setup, requests, store).catch((error: unknown) => [
        faulty("code", error, 'Run "npm install", and check that the package supports this Node.js.'),
      ]);
  return [checkNode(setup), store.finding, ...checkEnvFile(setup), ...built, ...agents];
}
