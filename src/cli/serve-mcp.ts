import fs from "node:fs";
import net from "node:net";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import tty from "node:tty";
import { builtFileUrl } from "../compiler/build/import-build.ts";
import { outputOf } from "../compiler/build/options.ts";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import type { McpHostingConfig, McpServerConfig } from "../core/config/feature-config.ts";
import { fillIn, limitsOf } from "../core/config/resolve-settings.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { didYouMean } from "../core/errors/suggest.ts";
import { createLog } from "../core/system/logger.ts";
import type { Engine } from "../engine/engine.ts";
import type { ToolHost } from "../features/mcp-server/offered-tool.ts";
import { OpenCalls } from "../features/mcp-server/open-calls.ts";
import { McpServer } from "../features/mcp-server/server.ts";
import { serveLines } from "../features/mcp-server/stdio.ts";
import { loadAbilities } from "../loading/feature.ts";
import { Secrets } from "../runtime/access/secrets.ts";
import { hookModels } from "./hook-models.ts";
import { openVault } from "./open-vault.ts";
import { tell } from "./output.ts";
import { buildIfStale, enterProject, projectSetupOf } from "./project.ts";
import { startToolServices } from "./tool-services.ts";
import type { Command } from "./verb.ts";

interface Opened {
  host: ToolHost;
  engine?: Engine;
  close(): Promise<void>;
}

function isPipe(fd: number): boolean {
  const stats = fs.fstatSync(fd);
  return stats.isFIFO() || stats.isSocket();
}

function readerOf(fd: number): Readable {
  if (tty.isatty(fd)) return new tty.ReadStream(fd);
  return isPipe(fd) ? new net.Socket({ fd, writable: false }) : fs.createReadStream("", { fd });
}

const writerOf = (fd: number): Writable =>
  isPipe(fd) ? new net.Socket({ fd, readable: false }) : fs.createWriteStream("", { fd });

function chooseServer(
  { features, tools, settings }: AgentDefinition,
  place: ProjectSetup,
  name?: string,
): McpServerConfig {
  if (name === undefined) {
    const names = tools.map((tool) => tool.name);
    if (names.length) return { name: fillIn(settings.name, place.env, "name"), tools: names, skills: [] };
    const message = `There is no tool in ${place.root}. Put a function marked @AITool in tools/, or name the folder with --project.`;
    throw new AgentfoldError("no-tools", message);
  }
  const hosted = features.flatMap(({ config }) => (config as Partial<McpHostingConfig>).hosted ?? []);
  const found = hosted.find((server) => server.name === name.toLowerCase());
  if (found) return found;
  const names = hosted.map((server) => server.name);
  const advice = didYouMean(name, names) || " Add it, or leave out the name to serve all tools.";
  throw new AgentfoldError("unknown-server", `There is no mcp/${name}.yaml.${advice}`);
}

async function openTools(definition: AgentDefinition, setup: ProjectSetup): Promise<Opened> {
  const { env, dataFolder } = setup;
  const secrets = new Secrets(env);
  const log = createLog(env.AGENTFOLD_LOG || "info", secrets.mask);
  const limits = limitsOf(definition.settings, env);
  const surroundings = { env, secrets, dataFolder, log, consult: hookModels(definition, setup, secrets, log) };
  const { toolbox, hooks, close: closeFeatures } = await loadAbilities(definition, surroundings);
  const { services, telemetry, stop } = await startToolServices(definition, setup, toolbox, log);
  const { vault, closeVault } = await openVault(setup, definition);
  const close = (): Promise<void> => stop().finally(closeFeatures).finally(closeVault);
  // The person at this machine sees and decides everything, so no setting about access applies.
  return {
    host: { toolbox, hooks, secrets, vault, log, limits, services, dataFolder, telemetry, settings: {} },
    close,
  };
}

async function openAgent(definition: AgentDefinition, setup: ProjectSetup): Promise<Opened> {
  const { root, env, dataFolder } = setup;
  // For the agent itself, the instructions and the model matter.
  await buildIfStale(setup);
  const { openEngine } = (await import(
    builtFileUrl(root, "runtime/agent.mjs", outputOf(setup))
  )) as typeof import("../app/agent.ts");
  const engine = await openEngine(definition, {
    env,
    dataFolder,
    scope: "own",
    logLevel: "warn",
    mayLackModel: setup.toolsOnly,
  });
  return { host: { ...engine.host, dataFolder }, engine, close: engine.close };
}

/** Resolves once the client has gone and everything is closed. */
export async function serveMcp(
  command: Command,
  name: string | undefined,
  descriptors: { input: number; output: number },
): Promise<void> {
  const setup = { ...projectSetupOf(command), forMcp: true };
  const { definition } = await enterProject({ ...setup, toolsOnly: true });
  const config = chooseServer(definition, setup, name);
  const hasWorkflow = definition.tools.some(
    ({ name, isWorkflow, hidden }) => isWorkflow && !hidden && config.tools.includes(name),
  );
  const open = config.agent || hasWorkflow ? openAgent : openTools;
  const { host, engine, close } = await open(definition, { ...setup, toolsOnly: !config.agent });
  try {
    const calls = new OpenCalls(host.limits);
    const server = await McpServer.open(config, { host, engine, calls, appFolder: definition.folder });
    const [input, output] = [readerOf(descriptors.input), writerOf(descriptors.output)];
    if (tty.isatty(descriptors.input)) tell("This server waits for an MCP client's messages. Press Ctrl+C to stop it.");
    const responded = serveLines(server, host.limits, input, output);
    await new Promise<void>((resolve) => {
      const stop = (graceMs: number) => (): void => resolve(calls.close(graceMs));
      // A script may send its requests, close our input, and still read the responses.
      input.on("end", stop(host.limits.shutdownGrace)).on("error", stop(0));
      output.on("error", stop(0));
      process.on("SIGTERM", stop(0)).on("SIGINT", stop(0));
    });
    await responded();
    await finished(output.end(), { readable: false }).catch(() => {});
  } finally {
    await close();
  }
}
