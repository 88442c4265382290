import fs from "node:fs";
import { posix } from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import { parseDuration } from "../../core/time/duration.ts";
import { MIGRATIONS } from "../../store/migrations.ts";
import { type App, slugOf } from "../package/collect.ts";
import type { Installed, Job, ServerFacts } from "../server/job.ts";
import { type Plan, switchStep } from "./plan.ts";
import { askServer, sshArguments } from "./ssh-connection.ts";
import type { TargetOf } from "./target-file.ts";

const OLDEST_NODE = "20.19";

function checkNode(version: string, { boundToNode }: App): void {
  const own = Number.parseInt(process.versions.node, 10);
  const refuse = (need: string): never => {
    throw new AgentfoldError(
      "wrong-node",
      `The server has Node.js ${version}, and ${need}. Install that there, or give its path as "node".`,
    );
  };
  if (version.localeCompare(OLDEST_NODE, "en", { numeric: true }) < 0) refuse(`the app needs ${OLDEST_NODE} or later`);
  if (boundToNode.length && Number.parseInt(version, 10) !== own)
    refuse(`the native code of ${boundToNode.join(", ")} is built for ${own}`);
}

export function planSsh(target: TargetOf<"ssh">, root: string): Plan {
  const { host, user, keep, runAs, unitFolder, node, listen, healthTimeout } = target;
  const path = posix.resolve(target.path);
  const name = target.service ?? slugOf(posix.basename(path));
  const args = sshArguments(target, root);
  return {
    steps: [
      `Log in to ${user ? `${user}@` : ""}${host}, checking its host key, and ask for its platform and Node version`,
      "Package the app for that platform",
      `Send it, verify its checksum, and unpack it into a new folder in ${path}/releases`,
      `Create ${path}/data and an empty ${path}/.env if they are missing, and try loading the tools`,
      `Write and restart ${name}.service, ${runAs ? `a unit of the system's that runs as ${runAs}` : "a unit of that user's"}`,
      `Wait up to ${healthTimeout} for this release to answer on port ${listen.port}, or else roll back`,
      switchStep(path, keep),
    ],
    async carryOut({ pack, progress }) {
      progress(`Connecting to ${host}`);
      const { machine, nodeVersion } = await askServer<ServerFacts>(target, args, { action: "probe" }, progress);
      const { app, archive } = await pack(machine);
      checkNode(nodeVersion, app);
      const times = { stopSeconds: app.stopSeconds, healthMs: parseDuration(healthTimeout) as number };
      const service = { name, runAs, unitFolder, node, ...listen, ...times, format: MIGRATIONS.length };
      const { file, sha256, bytes } = archive;
      const job: Job = { action: "install", path, keep, sha256, service };
      progress(`Sending ${(bytes / 1e6).toFixed(1)} MB`);
      const installed = await askServer<Installed>(target, args, job, progress, fs.readFileSync(file));
      const summary = `Deployed ${installed.release} to ${host}, where it answers on ${listen.host} port ${listen.port}.`;
      return { summary, result: { ...installed, host, path, sha256 } };
    },
  };
}
