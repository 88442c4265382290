// CPU time and memory of a process and all its descendants, read from Linux's /proc.
import { readdirSync, readFileSync } from "node:fs";

// /proc counts in USER_HZ, which is 100 on every architecture that Node.js supports.
const MS_PER_TICK = 10;

function readProcFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return "";
    throw error;
  }
}

function readStat(pid) {
  const stat = readProcFile(pid, "stat");
  // The command name may hold spaces, so fields are counted from the parenthesis that ends it.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  // User and system time, its own and that of the children it has waited for.
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  return { pid: Number(pid), parent: Number(fields[1]), ticks };
}

function processTree(rootPid) {
  const all = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map(readStat);
  const tree = all.filter(({ pid }) => pid === rootPid);
  if (tree.length === 0) throw new Error(`Process ${rootPid} is gone`);
  for (const { pid } of tree) tree.push(...all.filter(({ parent }) => parent === pid));
  return tree;
}

export const treeCpuMs = (pid) => processTree(pid).reduce((sum, { ticks }) => sum + ticks * MS_PER_TICK, 0);

export function treeRssMiB(pid) {
  const rssKiB = (member) => Number(/VmRSS:\s+(\d+)/.exec(readProcFile(member.pid, "status"))?.[1] ?? 0);
  return processTree(pid).reduce((sum, member) => sum + rssKiB(member), 0) / 1024;
}
