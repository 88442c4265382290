// The command's folder is a file system in memory, whose size the kernel holds it to. The server opens that through /proc
// before the command starts. The descriptor keeps it after the sandbox has ended, and a crash leaves nothing behind.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs, { type FileHandle } from "node:fs/promises";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { checkUsage } from "./bubblewrap-usage.ts";
import type { View } from "./bubblewrap-view.ts";
import { follow, kill, watching } from "./programs.ts";
import type { Job, Runner, Stage } from "./runner.ts";

const LOOK_EVERY_MS = 50;
/** Lets a command pass the limit, by which the server can tell that it has. */
const SPARE_BYTES = 1024 * 1024;
const SHARED_MEMORY_BYTES = 64 * 1024 * 1024;
const [INFO, GATE, PASSWD] = [3, 4, 5];
const DISKS = ["workspace", "tmp", "dev/shm"];

/** Node gives a child sockets, on which `> /dev/stderr` fails. This puts pipes in between. */
const RELAY = `exec cat ${INFO}>&- ${GATE}>&- ${PASSWD}>&-`;
const WITH_PIPES = ["bash", "-c", `exec "$@" > >(${RELAY}) 2> >(${RELAY} >&2)`, "bash"];

/**
 * Under root, the command's user owns the host's /dev/null, and could change its mode. bwrap cannot show a device
 * read-only, but keeps it so if it is so already.
 */
const REMOUNT = 'mount -o remount,bind,ro /dev && exec "$@"';
const WITH_FIXED_DEVICES = ["unshare", "--map-root-user", "--mount", "sh", "-c", REMOUNT, "sh"];

/**
 * The first process. It says that the sandbox is set up, and waits for the files. It closes the descriptors that the
 * server has inherited, which bwrap passes on. When it exits, the kernel ends all others before bwrap learns of it.
 */
const FIRST = `echo >&${GATE}; read -r <&${GATE} || exit
for fd in /proc/self/fd/*; do fd=\${fd##*/}; ((fd > 2)) && exec {fd}>&-; done
exec </dev/null; "$@"; exit $?`;

function argumentsOf({ command, mounts, env, network, limits }: Job, view: View): string[] {
  const diskBytes = limits.diskBytes + SPARE_BYTES;
  const disk = (place: string, bytes: number): string[] => ["--size", `${bytes}`, "--tmpfs", place];
  const variables = { ...env, PATH: view.path, HOME: "/tmp", USER: "sandbox" };
  return [
    ...["--unshare-all", "--unshare-user", "--disable-userns", ...(network ? ["--share-net"] : [])],
    ...["--cap-drop", "ALL", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox"],
    ...["--die-with-parent", "--new-session", "--as-pid-1", "--info-fd", `${INFO}`],
    ...["--clearenv", ...Object.entries(variables).flatMap((variable) => ["--setenv", ...variable])],
    ...["--proc", "/proc", "--dev", "/dev", ...disk("/dev/shm", SHARED_MEMORY_BYTES), "--remount-ro", "/dev"],
    // Under root, the kernel's settings belong to the command's user too.
    ...["--remount-ro", "/proc"],
    ...[...disk("/tmp", diskBytes), ...disk("/workspace", diskBytes), ...view.args],
    ...Object.entries(mounts).flatMap(([place, folder]) => ["--ro-bind", folder, place]),
    ...["--ro-bind-data", `${PASSWD}`, "/etc/passwd", "--remount-ro", "/", "--chdir", "/workspace", "--"],
    // Limiting the address space, in place of the data, would keep Node and Java from starting.
    ...["prlimit", `--data=${limits.memoryBytes}`, `--fsize=${diskBytes}`, "--core=0", "--nofile=1024"],
    // Above the limit, so that the server sees it passed and can say so.
    ...[`--nproc=${2 * limits.processes}`, "--", "nice", "-n", "10", "bash", "-c", FIRST, "bash", ...command],
  ];
}

async function open(program: string, view: View, job: Job): Promise<Stage> {
  const [launcher = "", ...args] = [...WITH_PIPES, ...(process.getuid?.() === 0 ? WITH_FIXED_DEVICES : []), program];
  const child = spawn(launcher, [...args, ...argumentsOf(job, view)], {
    env: {},
    stdio: ["ignore", ...Array(5).fill("pipe")],
  });
  let complaint = "";
  let write: Job["write"] = (_, data) => void (complaint += data);
  const exited = follow(child, { write: (...piece) => write(...piece) });
  const pipe = (descriptor: number): Duplex => (child.stdio[descriptor] as Duplex).on("error", () => {});
  const handles: FileHandle[] = [];
  let first: number | undefined;
  const end = (): void => {
    if (child.exitCode === null && child.signalCode === null && child.pid) kill(first ?? child.pid);
  };
  const close = async (): Promise<void> => {
    end();
    await exited.catch(() => {});
    await Promise.all(handles.map((handle) => handle.close()));
  };
  const hold = async (place: string): Promise<string> => {
    const handle = await fs.open(`/proc/${first}/root/${place}`);
    handles.push(handle);
    return `/proc/self/fd/${handle.fd}`;
  };
  job.signal.addEventListener("abort", end);
  try {
    const failed = exited.then(() => Promise.reject(new Error(complaint.trim() || "bwrap ended at once.")));
    failed.catch(() => {});
    pipe(PASSWD).end("sandbox:x:1000:1000::/tmp:/bin/bash\n").resume();
    const [info] = await Promise.race([Promise.all([text(pipe(INFO)), once(pipe(GATE), "data")]), failed]);
    first = JSON.parse(info)["child-pid"];
    // If the machine runs out of memory, the command goes before the server does.
    await fs.writeFile(`/proc/${first}/oom_score_adj`, "1000");
    const proc = await hold("proc");
    const disks: string[] = [];
    for (const disk of DISKS) disks.push(await hold(disk));

    const run = async (): Promise<number> => {
      write = job.write;
      pipe(GATE).end("\n");
      const code = await watching(exited, LOOK_EVERY_MS, () => checkUsage(proc, disks, job), job.stop);
      // Only an exit of its own shows that nothing inside still runs.
      if (child.signalCode) throw new Error(`The sandbox was ended by ${child.signalCode}.`);
      return code;
    };
    return { folder: disks[0] as string, run, close };
  } catch (error) {
    await close();
    throw error;
  }
}

export const bubblewrap = (program: string, view: View): Runner => ({ open: (job) => open(program, view, job) });
