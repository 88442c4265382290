import type { Server } from "node:http";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentDefinition } from "../core/config/definition.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { endProcess } from "../core/system/end-process.ts";
import { dataFolderOf, type Env, loadEnvFile } from "../core/system/env-file.ts";
import { roleOf } from "../core/system/node-role.ts";
import { describeFailure } from "../core/text/terminal.ts";
import { timerDelay } from "../core/time/duration.ts";
import type { Host } from "../engine/host.ts";
import { addressOf, portOf, urlOf } from "../server/address.ts";
import type { Handler } from "../server/exchange.ts";
import { Gate, isLoopback, isProduction } from "../server/gate.ts";
import { createHandler } from "../server/handler.ts";
import { createServer, listen } from "../server/node-server.ts";
import type { Route, ServingFeature } from "../server/route.ts";
import { checkEnvironment } from "./check-environment.ts";
import { guardProcess } from "./guard/guard-process.ts";
import { type EngineOptions, type OpenEngine, openEngine } from "./open-engine.ts";

const LAST_REPLIES_MS = 1000;

/** How `dev` runs the server behind a listener of its own. */
export interface Supervision extends Pick<EngineOptions, "writeLog"> {
  /** Where callers reach that listener, which is what the access rules go by. */
  hostname: string;
  routes: Route[];
  /** In place of the environment and `.env`. */
  env?: Env;
}

export interface OpenServer {
  engine: OpenEngine;
  server: Server;
  hostname: string;
  access: string;
  /** Lets steps and replies finish, then ends the process. */
  stop(): Promise<void>;
}

export async function openServer(definition: AgentDefinition, supervision?: Supervision): Promise<OpenServer> {
  const env = supervision?.env ?? loadEnvFile(process.cwd());
  // `dev` has just built for the environment that was chosen, perhaps with a flag.
  if (!supervision) checkEnvironment(definition, env);
  const { port, hostname } = supervision ? { port: 0, ...supervision } : addressOf(env);
  let status = 0;
  let onOwnFault = (): unknown => endProcess(1);
  guardProcess({
    ownFolders: [path.join(definition.folder, "runtime")],
    isServer: true,
    onOwnFault: () => onOwnFault(),
  });
  let server!: Server;
  let gate!: Gate;
  let handler!: Handler;
  // A server that cannot listen must not take up stored runs and then drop them.
  const beforeStart = async (host: Host): Promise<void> => {
    gate = new Gate(host, isProduction(definition.environment, env));
    if (!isLoopback(hostname) && (await gate.isOpen())) {
      const message = `A server with no credentials listens only on this machine, not on ${hostname}. Run "agentfold token create NAME", or set AGENTFOLD_TOKEN.`;
      throw new AgentfoldError("open-server", message);
    }
    if (!(await gate.isOpen())) await host.store.roster.markClosed();
    server = createServer((request) => handler(request), host.log);
    await listen(server, port, supervision ? "127.0.0.1" : hostname);
    // Sign-in links need the port that 0 has turned into.
    if (!supervision) env.PORT = String(portOf(server));
  };
  const dataFolder = dataFolderOf(process.cwd(), env);
  const { writeLog, routes = [] } = supervision ?? {};
  const feature: ServingFeature = { routes };
  const engine = await openEngine(definition, {
    env,
    dataFolder,
    scope: "all",
    isDev: !!supervision,
    logLevel: "info",
    writeLog,
    feature,
    beforeStart,
  });
  handler = createHandler(engine, gate, roleOf(env) === "worker");

  let isStopping = false;
  const stop = async (): Promise<void> => {
    if (isStopping) return;
    isStopping = true;
    engine.host.log.info("stopping");
    const closed = new Promise((resolve) => server.close(resolve));
    await engine.close().catch(exitWith);
    setInterval(() => server.closeIdleConnections(), 10);
    await Promise.race([closed, sleep(LAST_REPLIES_MS)]);
    endProcess(status);
  };
  // Calls under way may still finish, but the stop itself can no longer be relied on.
  onOwnFault = () => {
    status = 1;
    setTimeout(endProcess, timerDelay(engine.host.limits.shutdownGrace + 2 * LAST_REPLIES_MS), status);
    return stop();
  };
  const access = (await gate.isOpen()) ? "this machine, without credentials" : "credentials required";
  return { engine, server, hostname, access, stop };
}

async function start(definition: AgentDefinition): Promise<void> {
  const { engine, server, hostname, access, stop } = await openServer(definition);
  process.on("SIGTERM", stop).once("SIGINT", stop);
  const { log, settings } = engine.host;
  const { environment } = definition;
  log.info("listening", { url: urlOf(server, hostname), agent: settings.name, environment, access });
}

function exitWith(error: unknown): never {
  process.stderr.write(`${describeFailure(error)}\n`);
  return endProcess(1);
}

/** The whole of `app.mjs`. */
export const serve = (definition: AgentDefinition): Promise<void> => start(definition).catch(exitWith);
