import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { loadEnvFile } from "../../core/system/env-file.ts";
import { awaitHealth } from "./health.ts";
import type { Progress, Service } from "./job.ts";
import { attempt } from "./programs.ts";
import { releaseFolder } from "./releases.ts";
import { type Launch, Unit, variablesOf } from "./systemd.ts";

interface Account {
  uid?: number;
  gid?: number;
  home?: string;
}

const LEAST_LOADING_MS = 60_000;

// A server loads a tool's file at its first call, so a health check alone would pass a release whose tools cannot load.
const LOAD_TOOLS = `try {
  const { definition } = await import(process.argv[1]);
  for (const { tools, modules } of [definition, ...Object.values(definition.subagents ?? {})])
    for (const { file } of tools) await modules[file]().catch((error) => { throw new Error(file + ": " + (error?.message ?? error)); });
  process.exit(0);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}`;

const launchFile = (home: string, release: string): string => path.join(releaseFolder(home, release), "launch.json");
const saveLaunch = (home: string, launch: Launch): void =>
  fs.writeFileSync(launchFile(home, launch.release), JSON.stringify(launch));

function readLaunch(home: string, release: string | undefined): Launch | undefined {
  // A release that a folder target put there has none.
  if (!release || !fs.existsSync(launchFile(home, release))) return undefined;
  return JSON.parse(fs.readFileSync(launchFile(home, release), "utf8"));
}

function accountOf({ runAs }: Service): Account {
  const refuse = (message: string): never => {
    throw new AgentfoldError("wrong-user", message);
  };
  const isRoot = process.getuid?.() === 0;
  if (!runAs) return isRoot ? refuse('The agent must not run as root. Set "runAs", or log in as another user.') : {};
  if (!isRoot) refuse('"runAs" needs a login as root. Leave it out to run the agent as the user who logs in.');
  const { ok, output } = attempt("getent", ["passwd", runAs]);
  if (!ok) refuse(`The server has no user ${runAs}. Run "useradd --system ${runAs}" there.`);
  const [, , uid, gid, , home] = output.split(":");
  if (uid === "0") refuse('The agent must not run as root. Set "runAs" to another user.');
  return { uid: Number(uid), gid: Number(gid), home };
}

/** What outlives the releases is private to the agent's user. */
function prepareShared(home: string, { uid, gid }: Account): void {
  const [data, env] = [path.join(home, "data"), path.join(home, ".env")];
  fs.mkdirSync(data, { recursive: true, mode: 0o700 });
  if (!fs.existsSync(env)) fs.writeFileSync(env, "", { mode: 0o600 });
  if (uid !== undefined) for (const place of [data, env]) fs.lchownSync(place, uid, gid as number);
}

function loadTools(home: string, launch: Launch, { uid, gid, home: userHome }: Account): void {
  const agent = pathToFileURL(path.join(releaseFolder(home, launch.release), "agent.mjs")).href;
  const before = { ...process.env };
  const env = { ...loadEnvFile(home), ...(userHome && { HOME: userHome }), ...variablesOf(home, launch) };
  // The agent's variables are not for the programs that this process starts as root.
  for (const name of Object.keys(process.env)) if (!(name in before)) delete process.env[name];
  const options = {
    cwd: home,
    env,
    uid,
    gid,
    timeout: Math.max(launch.healthMs, LEAST_LOADING_MS),
    killSignal: "SIGKILL" as const,
  };
  const { ok, output } = attempt(
    launch.node ?? process.execPath,
    ["--input-type=module", "-e", LOAD_TOOLS, agent],
    options,
  );
  if (ok) return;
  const message = `The new release's tools do not load on the server, so it was not started. Its variables come from ${home}/.env.\n${output}`;
  throw new AgentfoldError("broken-release", message);
}

/** The failed release may have migrated the store. Migrations only add, so the old one is told to go on with it. */
async function rollBack(home: string, unit: Unit, old: Launch, failed: Launch): Promise<void> {
  const newest = Math.max(failed.format, old.acceptFormat ?? 0);
  const launch = { ...old, acceptFormat: newest > old.format ? newest : undefined };
  saveLaunch(home, launch);
  unit.start(launch);
  await awaitHealth(unit, launch);
}

/** Has systemd run the release. If it does not prove healthy, brings back the one before, and throws. */
export async function activate(
  home: string,
  service: Service,
  progress: Progress,
  release: string,
  previous?: string,
): Promise<void> {
  const old = readLaunch(home, previous);
  if (old && (old.name !== service.name || old.runAs !== service.runAs)) {
    const message = `${home} is run by the service ${old.name}${old.runAs ? ` as ${old.runAs}` : ""}. Keep "service" and "runAs" as they were, or remove that unit and ${home}/current first.`;
    throw new AgentfoldError("other-service", message);
  }
  const account = accountOf(service);
  const unit = new Unit(home, service);
  unit.check();
  prepareShared(home, account);
  const acceptFormat = old?.acceptFormat && old.acceptFormat > service.format ? old.acceptFormat : undefined;
  const launch = { ...service, release, acceptFormat };
  saveLaunch(home, launch);
  progress("Loading its tools");
  loadTools(home, launch, account);

  const startedAt = Date.now();
  try {
    progress(`Starting it as ${service.name}.service`);
    unit.start(launch);
    progress("Waiting for it to answer");
    await awaitHealth(unit, launch);
  } catch (error) {
    const failure = `The new release failed. ${messageOf(error)}\n${unit.logSince(startedAt)}`.trim();
    if (!old) {
      unit.remove();
      const message = `${failure}\nThere is no earlier release, so nothing runs. Its variables come from ${home}/.env.`;
      throw new AgentfoldError("broken-release", message);
    }
    progress(`Rolling back to ${old.release}`);
    await rollBack(home, unit, old, launch).catch((second: unknown) => {
      const message = `${failure}\nThe rollback to ${old.release} failed too, so the agent is DOWN. ${messageOf(second)} Check ${home}/.env and the journal of ${old.name}.service.`;
      throw new AgentfoldError("rollback-failed", message);
    });
    throw new AgentfoldError("rolled-back", `${failure}\nRolled back: ${old.release} answers again.`);
  }
}
