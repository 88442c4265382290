import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { freePort } from "../support/postgres.mjs";
import { until } from "../support/process.mjs";
import { SSHD } from "../support/programs.mjs";
import { cleanUp, read, tempFolder, write } from "../support/project.mjs";

export const TOKEN = "a-token-for-these-tests-0123456789abcdef";
export const isRoot = process.getuid?.() === 0;

export const versioned = (version) => ({
  "Agent.yaml": "name: Shop Desk\nmodel: mock\n",
  "tools/version.ts": `/** @AITool Which one. */\nexport const version = () => "${version}";\n`,
});

export const resultOf = async (server, input) => (await server.run(input)).toolCalls[0].result;

/** A folder and a Node that another user can reach. */
export function openFolder() {
  const folder = tempFolder();
  for (const each of [folder, path.dirname(folder)]) fs.chmodSync(each, 0o755);
  const node = path.join(folder, "the node");
  fs.copyFileSync(process.execPath, node, fs.constants.COPYFILE_FICLONE);
  return { folder, node };
}

export function writeScript(folder, name, text) {
  fs.chmodSync(path.join(write(folder, { [name]: `#!/bin/sh\n${text}\n` }), name), 0o755);
}

export function makeKey(folder, name) {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path.join(folder, name)]);
  return read(folder, `${name}.pub`);
}

/** An sshd on loopback. Its keys, its settings and the home of its logins are all in one scratch folder. */
export async function startSshd(node) {
  const home = tempFolder();
  const port = await freePort();
  const standIn = path.join(home, "systemd.mjs");
  fs.copyFileSync(path.join(import.meta.dirname, "systemd-stand-in.mjs"), standIn);
  for (const name of ["systemctl", "journalctl", "loginctl"])
    writeScript(home, `bin/${name}`, `exec "${node}" "${standIn}" ${name} "$@"`);
  write(home, {
    authorized: makeKey(home, "client key"),
    "known hosts": `[127.0.0.1]:${port} ${makeKey(home, "host")}`,
    ssh_config: "StrictHostKeyChecking no\n",
    sshd_config: `ListenAddress 127.0.0.1:${port}
HostKey ${home}/host
AuthorizedKeysFile ${home}/authorized
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
AuthenticationMethods publickey
SetEnv HOME=${home} PATH=${home}/bin:/usr/bin:/bin
`,
  });
  // As root, sshd confines its unprivileged half to this empty folder.
  if (isRoot) fs.mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
  const child = spawn(SSHD, ["-D", "-e", "-f", `${home}/sshd_config`], { stdio: ["ignore", "ignore", "pipe"] });
  const closed = once(child, "exit");
  const server = { home, log: "" };
  child.stderr.on("data", (text) => (server.log += text));
  cleanUp(async () => {
    for (const name of fs.readdirSync(home).filter((each) => each.endsWith(".pid")))
      execFileSync(`${home}/bin/systemctl`, ["disable", path.parse(name).name], { env: { HOME: home } });
    child.kill();
    await closed;
  });
  await until("sshd to listen", () => server.log.includes("Server listening"));
  server.settings = {
    type: "ssh",
    host: "127.0.0.1",
    port,
    user: os.userInfo().username,
    identityFile: `${home}/client key`,
    knownHosts: `${home}/known hosts`,
    sshConfig: `${home}/ssh_config`,
    node,
    unitFolder: `${home}/units`,
    runAs: isRoot ? "nobody" : undefined,
  };
  return server;
}
