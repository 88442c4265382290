// A PostgreSQL server of the tests' own, on loopback.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { PATH_WITH_SERVERS } from "./programs.mjs";

const run = promisify(execFile);
const DEBIAN = "/usr/lib/postgresql";

const versions = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).map((version) => `${DEBIAN}/${version}/bin`) : [];
const programs = [...process.env.PATH.split(path.delimiter), ...versions].find((folder) =>
  fs.existsSync(path.join(folder, "initdb")),
);

export const hasPostgres = programs !== undefined;

export async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** The server refuses to run as root. */
export async function unprivileged() {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = await Promise.all(["-u", "-g"].map((flag) => run("id", [flag, "nobody"])));
  return { uid: Number(uid.stdout), gid: Number(gid.stdout) };
}

async function serverFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-postgres-"));
  const user = await unprivileged();
  if (user.uid) fs.chownSync(folder, user.uid, user.gid);
  const write = (name, text) => {
    fs.writeFileSync(path.join(folder, name), text, { mode: 0o600 });
    if (user.uid) fs.chownSync(path.join(folder, name), user.uid, user.gid);
  };
  return { folder, user, write };
}

/** `files` go into the server's data folder. */
export async function startPostgres(settings = { fsync: "off", max_connections: 400 }, files = {}) {
  const { folder, user, write } = await serverFolder();
  const call = (program, ...args) =>
    run(path.join(programs, program), ["-D", "data", ...args], { ...user, cwd: folder });
  await call("initdb", "--username=agent", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C");
  for (const [name, text] of Object.entries(files)) write(`data/${name}`, text);
  const port = await freePort();
  const all = { port, listen_addresses: "'127.0.0.1'", unix_socket_directories: "''", ...settings };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}\n`);
  fs.appendFileSync(path.join(folder, "data/postgresql.conf"), lines.join(""));
  const start = () => call("pg_ctl", "--wait", "--log=log", "start");
  const crash = () => call("pg_ctl", "--wait", "--mode=immediate", "stop");
  await start();
  return {
    port,
    url: `postgres://agent@127.0.0.1:${port}/postgres`,
    pid: () => Number.parseInt(fs.readFileSync(path.join(folder, "data/postmaster.pid"), "utf8"), 10),
    log: () => fs.readFileSync(path.join(folder, "log"), "utf8"),
    start,
    crash,
    async remove() {
      await crash().catch(() => {});
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** PgBouncer before the server of `url`. Its `through` turns a URL of that server into one of the pooler. */
export async function startPooler(url, settings = {}) {
  const { folder, user, write } = await serverFolder();
  const [target, port] = [new URL(url).port, await freePort()];
  const listening = { listen_addr: "127.0.0.1", listen_port: port, unix_socket_dir: "", max_client_conn: 1000 };
  const all = { ...listening, auth_type: "trust", auth_file: "users", pool_mode: "transaction", ...settings };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}\n`);
  write("users", '"agent" ""\n');
  write("pooler.ini", `[databases]\n* = host=127.0.0.1 port=${target}\n[pgbouncer]\n${lines.join("")}`);
  const env = { PATH: PATH_WITH_SERVERS };
  const child = spawn("pgbouncer", ["pooler.ini"], { ...user, env, cwd: folder, stdio: ["ignore", "ignore", "pipe"] });
  await new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", () => reject(new Error("PgBouncer did not start.")));
    child.stderr.on("data", (text) => String(text).includes("process up") && resolve());
  });
  return {
    pid: child.pid,
    through: (direct) => direct.replace(`:${target}/`, `:${port}/`),
    remove() {
      child.kill("SIGKILL");
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}
