// Stands in for systemctl, journalctl and loginctl. It runs what the unit file in $HOME/units says, and never restarts it.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const [program, ...args] = process.argv.slice(2);
const [verb, unit] = args.filter((arg) => !arg.startsWith("-"));
const place = (name) => path.join(process.env.HOME, name);
const pidFile = place(`${unit}.pid`);
fs.appendFileSync(place("calls"), `${program} ${args.join(" ")}\n`);

function runningPid() {
  try {
    const pid = Number(fs.readFileSync(pidFile, "utf8"));
    return /\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8")) ? undefined : pid;
  } catch {
    return undefined;
  }
}

async function stop() {
  const pid = runningPid();
  if (pid) process.kill(pid, "SIGTERM");
  while (runningPid()) await sleep(20);
  fs.rmSync(pidFile, { force: true });
}

function start() {
  const text = fs.readFileSync(place(`units/${unit}`), "utf8").replaceAll("%%", "%");
  const all = (key) => [...text.matchAll(new RegExp(`^${key}=(.*)`, "gm"))].map(([, value]) => value);
  const [node, app] = JSON.parse(`[${all("ExecStart")[0].replace('" "', '","')}]`);
  const variables = all("Environment").map((pair) => JSON.parse(pair).split(/=(.*)/));
  const [uid, gid] = all("User").flatMap((user) =>
    ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, user]))),
  );
  const log = fs.openSync(place("journal"), "w");
  const options = { cwd: all("WorkingDirectory")[0], env: Object.fromEntries(variables), uid, gid };
  const child = spawn(node, [app.replaceAll("$$", "$")], { ...options, detached: true, stdio: ["ignore", log, log] });
  fs.writeFileSync(pidFile, String(child.pid));
  child.unref();
}

if (program === "loginctl") console.log("yes");
if (program === "journalctl") console.log(fs.readFileSync(place("journal"), "utf8"));
if (verb === "is-active" && !runningPid()) process.exitCode = 3;
// A restart that leaves the old process answering, and one that waits to be let go.
const isIgnored = verb === "restart" && fs.existsSync(place("ignore-restart"));
while (verb === "restart" && fs.existsSync(place("hold-restart"))) await sleep(20);
if (["restart", "disable"].includes(verb) && !isIgnored) await stop();
if (verb === "restart" && !isIgnored) start();
