import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentDefinition } from "../core/definition.ts";
import { dataFolderOf, type Env, loadEnvFile } from "../core/env-file.ts";
import { AgentfoldError } from "../core/errors.ts";
import { describeFailure } from "../core/terminal.ts";
import type { Host } from "../runtime/host.ts";
import { framesOf } from "../runtime/logger.ts";
import type { Handler } from "../server/exchange.ts";
import { Gate, isLoopback } from "../server/gate.ts";
import { createHandler } from "../server/handler.ts";
import { createServer, listen } from "../server/node-server.ts";
import { openEngine } from "./open-engine.ts";

const LAST_REPLIES_MS = 1000;

function addressOf({ PORT, HOST }: Env): { port: number; hostname: string } {
  const port = Number(PORT || 8080);
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new AgentfoldError("invalid-setting", `The port must be a number from 0 to 65535, not "${PORT}".`);
  }
  return { port, hostname: HOST || "127.0.0.1" };
}

async function start(definition: AgentDefinition): Promise<void> {
  const env = loadEnvFile(process.cwd());
  const { port, hostname } = addressOf(env);
  const isProduction = [definition.environment, env.AGENTFOLD_ENV].some((name) => name?.toLowerCase() === "production");
  let server!: Server;
  let gate!: Gate;
  let handler!: Handler;
  // A server that cannot listen must not take up stored runs and then drop them.
  const beforeStart = async (host: Host): Promise<void> => {
    process.on("unhandledRejection", (error) =>
      host.log.error("A promise was rejected unseen.", { error, at: framesOf(error) }),
    );
    gate = new Gate(host, isProduction);
    if (!isLoopback(hostname) && (await gate.isOpen())) {
      const message = `A server with no credentials listens only on this machine, not on ${hostname}. Run "agentfold token create NAME", or set AGENTFOLD_TOKEN.`;
      throw new AgentfoldError("open-server", message);
    }
    server = createServer((request) => handler(request), host.log);
    await listen(server, port, hostname);
  };
  const dataFolder = dataFolderOf(process.cwd(), env);
  const engine = await openEngine(definition, { env, dataFolder, scope: "all", logLevel: "info", beforeStart });
  handler = createHandler(engine, gate);

  let isStopping = false;
  const stop = async (): Promise<void> => {
    if (isStopping) return;
    isStopping = true;
    engine.host.log.info("stopping");
    const closed = new Promise((resolve) => server.close(resolve));
    await engine.close().catch(exitWith);
    setInterval(() => server.closeIdleConnections(), 10);
    await Promise.race([closed, sleep(LAST_REPLIES_MS)]);
    process.exit(0);
  };
  process.on("SIGTERM", stop).once("SIGINT", stop);
  const url = `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${(server.address() as AddressInfo).port}`;
  const access = (await gate.isOpen()) ? "this machine, without credentials" : "credentials required";
  engine.host.log.info("listening", { url, agent: engine.host.settings.name, access });
}

function exitWith(error: unknown): never {
  process.stderr.write(`${describeFailure(error)}\n`);
  process.exit(1);
}

/** The whole of `app.mjs`. */
export const serve = (definition: AgentDefinition): Promise<void> => start(definition).catch(exitWith);
