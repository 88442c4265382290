// Opens the sandbox that the settings name, and shows that it works. No other is ever tried in its place.
import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import type { Sandbox } from "../../core/api/sandbox.ts";
import {
  CONTAINER_ENGINES,
  type SANDBOX_DEFAULTS,
  type SandboxConfig,
  type SandboxSettings,
} from "../../core/config/sandbox-config.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { whileLoading } from "../../loading/load-tools.ts";
import { bubblewrap } from "./bubblewrap.ts";
import { viewOf } from "./bubblewrap-view.ts";
import { container } from "./container.ts";
import { Copies } from "./copies.ts";
import { host } from "./host.ts";
import { findProgram } from "./programs.ts";
import type { Job, Runner } from "./runner.ts";

const TRIAL_MS = 60_000;
const OTHERWISE = 'set sandbox.type to "container" or write a sandbox.ts';

type Settings = SandboxSettings & typeof SANDBOX_DEFAULTS;

const unusable = (message: string): AgentfoldError => new AgentfoldError("no-sandbox", message);
const sentence = (error: unknown): string =>
  messageOf(error)
    .trim()
    .replace(/\s*\n\s*/g, " ")
    .replace(/\.?$/, ".");

/** Throws unless a shell runs, and a file that it writes comes back. */
async function tryOut(runner: Runner, settings: Settings, mounts: Job["mounts"]): Promise<void> {
  let said = "";
  const stage = await runner.open({
    command: ["bash", "-c", ": > trial"],
    mounts,
    env: {},
    network: settings.network,
    limits: { ...settings, timeoutMs: TRIAL_MS },
    mostFiles: Infinity,
    sessionId: "trial",
    signal: AbortSignal.timeout(TRIAL_MS),
    write: (_, data) => void (said += data),
    stop: () => {},
  });
  try {
    const exitCode = await stage.run();
    if (exitCode !== 0) throw new Error(said || `A shell ended with the code ${exitCode}.`);
    if (!(await fs.readdir(stage.folder)).includes("trial")) throw new Error("It does not share this machine's files.");
  } finally {
    await stage.close();
  }
}

async function openBubblewrap(settings: Settings, mounts: Job["mounts"], setting: FeatureSetting): Promise<Runner> {
  if (process.platform !== "linux")
    throw unusable(`Commands run in bubblewrap, which needs Linux. Install Docker or Podman, and ${OTHERWISE}.`);
  const program = findProgram("bwrap");
  if (!program)
    throw unusable(
      `Commands run in bubblewrap, which is not installed. Install the package "bubblewrap", as with "apt install bubblewrap", or ${OTHERWISE}.`,
    );
  const [project = ""] = setting.folder.split(/\/(?:\.build|subagents)\//);
  const secluded = [project, setting.dataFolder, process.cwd(), os.homedir()];
  const runner = bubblewrap(program, viewOf(settings.folders ?? [], secluded, settings.network));
  await tryOut(runner, settings, mounts).catch((error: unknown) => {
    throw unusable(
      `Commands run in bubblewrap, which does not work here: ${sentence(error)} Check that it is version 0.8 or later, that bash and util-linux are installed, and that this user may make user namespaces, which containers and AppArmor often forbid. Otherwise ${OTHERWISE}.`,
    );
  });
  return runner;
}

async function openContainer(settings: Settings, mounts: Job["mounts"], copies: Copies): Promise<Runner> {
  const { engine, image = "" } = settings;
  const names = engine ? [engine] : CONTAINER_ENGINES;
  const failures: string[] = [];
  for (const name of names) {
    const program = findProgram(name);
    if (!program) continue;
    const runner = copies.runnerOf(container({ name, program, image }));
    try {
      await tryOut(runner, settings, mounts);
      return runner;
    } catch (error) {
      failures.push(`With ${name}: ${sentence(error)}`);
    }
  }
  if (!failures.length)
    throw unusable(`Commands run in a container, but there is no engine. Install ${names.join(" or ")}.`);
  throw unusable(
    `Commands run in a container of ${image}, which does not start. ${failures.join(" ")} Check that the engine runs, that you have pulled or built the image, and that it has bash and timeout.`,
  );
}

function loadOwn(file: string, { modules, env, environment, log }: FeatureSetting): Promise<Sandbox> {
  return whileLoading(file, async () => {
    const made = (await modules[file]?.())?.default;
    const sandbox: Sandbox | undefined = typeof made === "function" ? await made({ env, environment, log }) : made;
    if (typeof sandbox?.run !== "function")
      throw new Error(
        "its default export is no sandbox. Export an object with run(job), or a function that makes one.",
      );
    await sandbox.check?.();
    return sandbox;
  });
}

export async function openRunner(
  { type, file = "" }: SandboxConfig,
  settings: Settings,
  mounts: Job["mounts"],
  setting: FeatureSetting,
): Promise<Runner> {
  if (type === "bubblewrap") return openBubblewrap(settings, mounts, setting);
  const copies = new Copies(path.resolve(setting.dataFolder), setting.log);
  await copies.removeLeftovers();
  if (type === "container") return openContainer(settings, mounts, copies);
  return copies.runnerOf(type === "none" ? host : await loadOwn(file, setting));
}
