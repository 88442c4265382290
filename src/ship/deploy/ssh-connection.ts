import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createInterface } from "node:readline";
import { packageFile } from "../../compiler/project/package-files.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { Job, Progress, Report } from "../server/job.ts";
import { localPath } from "./plan.ts";
import type { TargetOf } from "./target-file.ts";

type SshTarget = TargetOf<"ssh">;

// All that a shell on the server ever parses. Node's path, the installer and the job follow on standard input.
const REMOTE_COMMAND = `sh -c 'IFS= read -r node && IFS= read -r code && exec "$node" -e "$code"'`;

// On the command line these win over any ssh_config.
const OPTIONS = [
  "StrictHostKeyChecking=yes",
  "NoHostAuthenticationForLocalhost=no",
  "UpdateHostKeys=no",
  "BatchMode=yes",
  "ForwardAgent=no",
  "ClearAllForwardings=yes",
  "RemoteCommand=none",
  "ConnectTimeout=20",
  "ServerAliveInterval=15",
];

export function sshArguments(target: SshTarget, root: string): string[] {
  const { host, user, port, identityFile, knownHosts, sshConfig } = target;
  const fileAt = (key: string, given: string): string => {
    const file = localPath(root, given);
    if (fs.existsSync(file)) return file;
    throw new AgentfoldError("unreadable-file", `"${key}" in the deploy file names ${file}, which does not exist.`);
  };
  const asOption = (key: string, given: string): string => JSON.stringify(fileAt(key, given).replaceAll("%", "%%"));
  const options = [
    ...OPTIONS,
    ...(identityFile ? [`IdentityFile=${asOption("identityFile", identityFile)}`, "IdentitiesOnly=yes"] : []),
    ...(knownHosts ? [`UserKnownHostsFile=${asOption("knownHosts", knownHosts)}`, "GlobalKnownHostsFile=none"] : []),
  ];
  return [
    "-T",
    ...(sshConfig ? ["-F", fileAt("sshConfig", sshConfig)] : []),
    ...options.flatMap((option) => ["-o", option]),
    ...(user ? ["-l", user] : []),
    ...(port ? ["-p", String(port)] : []),
    "--",
    host,
    REMOTE_COMMAND,
  ];
}

function explain({ host, node = "node" }: SshTarget, job: Job, status: number | null, said: string): AgentfoldError {
  const fail = (code: ErrorCode, problem: string): AgentfoldError =>
    new AgentfoldError(code, `${said.trim()}\n${problem}`.trim());
  if (said.includes("Host key verification failed")) {
    const advice = `Compare its fingerprint with the server's own, then add it to your known_hosts or to the file that "knownHosts" names.`;
    return fail("unknown-host", `The key of ${host} is unknown or has changed, so nothing was sent. ${advice}`);
  }
  if (job.action === "install")
    return fail(
      "ssh-failed",
      `The connection to ${host} ended early. If the package had arrived, the server goes on by itself: ${job.path}/current shows which release won.`,
    );
  if (status === 255)
    return fail(
      "ssh-failed",
      `ssh could not log in to ${host}. It needs a key that asks for no passphrase, or an agent.`,
    );
  return fail(
    "no-node",
    `${host} could not run "${node}". Install Node.js 20.19 or later there, or give its path as "node".`,
  );
}

/** Has the installer carry out one job on the server. */
export async function askServer<Result>(
  target: SshTarget,
  args: string[],
  job: Job,
  progress: Progress,
  archive?: Buffer,
): Promise<Result> {
  const installer = `import("data:text/javascript;base64,${fs.readFileSync(packageFile("lib/installer.mjs"), "base64")}")`;
  const ssh = spawn("ssh", args);
  let said = "";
  let last: Report | undefined;
  ssh.stderr.setEncoding("utf8").on("data", (text) => {
    said += text;
  });
  createInterface({ input: ssh.stdout }).on("line", (line) => {
    // A login script may print too.
    if (!/^\{"(step|result|error)":.*\}$/.test(line)) return;
    last = JSON.parse(line) as Report;
    if ("step" in last) progress(last.step);
  });
  // If ssh ends without reading, its own words say why.
  ssh.stdin.on("error", () => {}).write(`${target.node ?? "node"}\n${installer}\n${JSON.stringify(job)}\n`);
  ssh.stdin.end(archive);
  const [status] = await once(ssh, "close").catch((error: unknown) => {
    throw new AgentfoldError("no-ssh", `ssh cannot be started: ${messageOf(error)}. Install OpenSSH's client.`);
  });
  if (last && "result" in last) return last.result as Result;
  if (last && "error" in last) throw new AgentfoldError(last.error.code, `On ${target.host}: ${last.error.message}`);
  throw explain(target, job, status, said);
}
