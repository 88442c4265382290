// The installer, which runs on the server. Its input is a job on one line, and then the archive.
import { buffer } from "node:stream/consumers";
import { isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { thisMachine } from "../../core/system/machine.ts";
import { activate } from "./activate.ts";
import type { Installed, Job, Report, ServerFacts } from "./job.ts";
import { installRelease } from "./releases.ts";

const send = (report: Report): void => void process.stdout.write(`\n${JSON.stringify(report)}\n`);
const progress = (step: string): void => send({ step });

async function carryOut(): Promise<Installed | ServerFacts> {
  const input = await buffer(process.stdin);
  const end = input.indexOf("\n");
  const job: Job = JSON.parse(input.toString("utf8", 0, end));
  if (job.action === "probe") return { machine: thisMachine(), nodeVersion: process.versions.node };
  // The agent's user has to reach its code.
  if (job.service.runAs) process.umask(0o022);
  return installRelease(job, input.subarray(end + 1), progress, (release, previous) =>
    activate(job.path, job.service, progress, release, previous),
  );
}

// Once the package has arrived, a lost connection must not stop the health check or the rollback.
process.on("SIGHUP", () => {}).stdout.on("error", () => {});
carryOut().then(
  (result) => send({ result }),
  (error: unknown) =>
    send({ error: { code: isAgentfoldError(error) ? error.code : "system", message: messageOf(error) } }),
);
