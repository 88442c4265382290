// The process that serves one build under `dev`. It is started before that build exists, and waits to be told.
import { setFlagsFromString } from "node:v8";
import type { OpenServer, openServer } from "../../app/serve.ts";
import { builtFileUrl, importAgent } from "../../compiler/build/import-build.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { useCodeCache } from "../../core/system/code-cache.ts";
import { endProcess } from "../../core/system/end-process.ts";
import { loadEnvFile } from "../../core/system/env-file.ts";
import { describeFailure } from "../../core/text/terminal.ts";
import { hasAnyRole } from "../../runtime/access/rules.ts";
import { portOf } from "../../server/address.ts";
import type { Route, RouteInput } from "../../server/route.ts";
import { checksFor } from "./checks.ts";
import { toFailure } from "./failure.ts";
import { show } from "./lines.ts";
import { type Order, RETIRED, type Report, STATUS_HEADER } from "./messages.ts";
import { rehearse } from "./rehearsal.ts";
import { showEntries, showLog } from "./run-lines.ts";

process.getBuiltinModule("node:module").enableCompileCache?.();
useCodeCache();

const root = process.cwd();
let prepared: Promise<void> | undefined;
let isWanted = false;
let opened: OpenServer | undefined;

const report = (message: Report | typeof RETIRED, then?: () => void): unknown =>
  process.send?.(message, undefined, undefined, then);

const statusRoute = (path: string, form: "application/json" | "text/event-stream"): Route => ({
  method: "GET",
  path,
  summary: "The build's diagnostics, and how often it has been reloaded. For admins, under `agentfold dev`.",
  replies: { 200: [form] },
  handle({ caller }: RouteInput<unknown, unknown>) {
    if (!hasAnyRole(caller.user, ["admin"])) throw new AgentfoldError("forbidden", "Only admins see the build.");
    return { headers: { [STATUS_HEADER]: form } };
  },
});

const ROUTES = [statusRoute("/api/dev", "application/json"), statusRoute("/api/dev/events", "text/event-stream")];

async function prepare(output: string, modules: string[]): Promise<void> {
  await rehearse(root, output);
  // V8 would compile each module's body only when it is run, which is after the edit.
  setFlagsFromString("--no-lazy");
  try {
    for (const name of modules) if (!isWanted) await importAgent(builtFileUrl(root, name, output));
  } finally {
    setFlagsFromString("--lazy");
  }
}

async function start(output: string, hostname: string): Promise<void> {
  isWanted = true;
  await prepared;
  loadEnvFile(root);
  const runtime: { openServer: typeof openServer } = await import(builtFileUrl(root, "runtime/serve.mjs", output));
  const { definition } = await importAgent(builtFileUrl(root, "agent.mjs", output));
  for (const agent of [definition, ...Object.values(definition.subagents ?? {})])
    for (const tool of agent.tools) tool.checks = checksFor(tool.inputSchema);
  // The server has rules of its own for these.
  process.off("uncaughtException", fail);
  opened = await runtime.openServer(definition, { hostname, routes: ROUTES, writeLog: showLog });
  const { engine, server, access } = opened;
  // Closing an idle connection could cross with the next request on it.
  server.keepAliveTimeout = 0;
  engine.observe((feed, entries) => showEntries(feed, entries, engine.host.secrets.mask));
  report({ type: "started", port: portOf(server), name: engine.host.settings.name, access });
}

function retire(): Promise<void> | undefined {
  const retiring = opened?.engine.retire();
  report(RETIRED, () => {});
  return retiring;
}

function fail(error: unknown): void {
  if (!opened) return void report(toFailure(root, error), () => endProcess(1));
  show("crash", "red", opened.engine.host.secrets.mask(describeFailure(error)));
  endProcess(1);
}

async function obey(order: Order): Promise<unknown> {
  switch (order.type) {
    case "prepare":
      // Whatever is wrong with the output, `start` meets it again and reports it.
      return (prepared = prepare(order.output, order.modules).catch(() => {}));
    case "start":
      return start(order.output, order.hostname);
    case "retire":
      return retire();
    case "finish":
      await retire();
      return opened?.stop();
    default:
      return opened ? opened.stop() : endProcess(0);
  }
}

for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
process.on("message", (order: Order) => obey(order).catch(fail));
process.on("uncaughtException", fail);
process.on("disconnect", () => endProcess(1));
